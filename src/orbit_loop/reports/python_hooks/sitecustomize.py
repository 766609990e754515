"""Python imports this as it starts. Every version must be able to parse it, Python 2 included."""

import os
import sys

try:  # noqa: SIM105 (contextlib could be a module of the project's)
    __import__("_orbit_hooks.imports").imports.watch()
except Exception:
    pass

_here = os.path.dirname(__file__)
# With the variable unset, PYTHONPATH=src:$PYTHONPATH ends in an empty entry, which means the current folder.
if os.environ.get("PYTHONPATH", _here) != _here and os.path.exists(os.path.join(_here, "was-unset")):
    sys.path[:] = [os.getcwd() if path == _here else path for path in sys.path]

# Step aside for the sitecustomize that Python would have imported. Python ignores a missing one.
sys.path[:] = [path for path in sys.path if path != _here]
_this_module = sys.modules.pop("sitecustomize")  # Python 2 empties a module that nothing refers to
__import__("sitecustomize")
