"""Events, state, and the decision of what comes next. No I/O and no clock: start at `decide.py`."""
