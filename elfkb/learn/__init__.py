"""Lessons and the two methods that learn from them. Nothing here does I/O."""
