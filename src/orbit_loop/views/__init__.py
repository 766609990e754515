"""What the user sees: the terminal output, the dashboard and the report."""
