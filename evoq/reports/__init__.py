"""Markdown reports, with their tables, figures and data."""
