"""Code that runs in the check's Python, from 3.7 on, as the package `_orbit_hooks`. Orbit never imports it."""
