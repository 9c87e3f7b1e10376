"""Questions about stored runs, answered as plain data."""
