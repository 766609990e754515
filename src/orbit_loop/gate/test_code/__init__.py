"""Read the source of tests: which ones the work changed, and what the new ones assert."""
