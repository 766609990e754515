"""Each module turns one agent's output into the same events. `base.py` defines the interface."""
