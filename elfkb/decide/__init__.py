"""Decision domains: value and preference backups, search and matches."""
