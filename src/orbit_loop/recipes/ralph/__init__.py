"""`orbit ralph`: the files that Ralph users already have, under Orbit's limits and gate."""
