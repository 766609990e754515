"""Carry out the steps that the core decides on, and record them. The loop is in `driver.py`."""
