"""Orbit runs a coding agent unattended until a goal's own commands pass or a limit stops it."""

__version__ = "0.1.0"
