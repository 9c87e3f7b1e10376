"""Alpha-beta search of two-player domains, compiled or interpreted from one source."""
