"""Matches between players of a two-player domain."""
