"""One revision for each format of the knowledge base."""
