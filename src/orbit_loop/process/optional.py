"""Optional dependencies."""

import shlex
import sys
from importlib.util import find_spec

from orbit_loop.core.errors import MachineError


def require_extra(extra: str, module: str, feature: str) -> None:
    try:
        found = find_spec(module)
    except ModuleNotFoundError:  # of a parent package
        found = None
    if not found:
        install = f"{shlex.quote(sys.executable)} -m pip install '.[{extra}]'"
        if not find_spec("pip"):  # as under pipx or uv
            install = f"pipx install --force '.[{extra}]', or uv tool install --force '.[{extra}]'"
        raise MachineError(f"{feature} needs the extra “{extra}”.", f"In your clone of Orbit, run: {install}")
