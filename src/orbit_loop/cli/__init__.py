"""The command line. Each command has a module of its own, which `main.py` imports when it is used."""
