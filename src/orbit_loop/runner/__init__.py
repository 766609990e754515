"""Carry out the steps that the core decides on, and record them. Start with `driver.py`."""
