"""Lineage formats, model code and reports."""
