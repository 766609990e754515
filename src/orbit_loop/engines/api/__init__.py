"""The built-in agent. `engine.py` is Orbit's side; the rest runs as a child, confined like any CLI."""
