"""Reading tables, encoding their columns and splitting their rows."""
