"""Python imports this as it starts. Every version must be able to parse it, Python 2 included."""

import os
import sys

try:  # noqa: SIM105 (contextlib could be a module of the project's)
    __import__("_orbit_hooks.imports").imports.watch()
except Exception:
    pass

# Step aside for the sitecustomize that Python would have imported. Python ignores a missing one.
_here = os.path.dirname(__file__)
sys.path[:] = [path for path in sys.path if path != _here]
_this_module = sys.modules.pop("sitecustomize")  # Python 2 empties a module that nothing refers to
__import__("sitecustomize")
