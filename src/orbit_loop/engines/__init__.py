"""One module an engine, each turning its agent's stream into the same events. `base.py` is the interface."""
