"""The knowledge base: its schema, and writing and reading frames."""
