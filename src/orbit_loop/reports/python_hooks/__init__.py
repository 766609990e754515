"""Code that the check's Python, from 3.7 on, imports as `_orbit_hooks`. Orbit itself never does."""
