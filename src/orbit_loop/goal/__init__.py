"""Read, lint and write goal.md."""
