"""The built-in plug-ins. They use only the public API."""
