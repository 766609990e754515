"""The dashboard and the report: the same pages, served live or written as one file."""
