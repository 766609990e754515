"""Where a command runs: its dependencies, caches and confinement."""
