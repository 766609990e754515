"""Optional dependencies."""

from importlib.util import find_spec

from orbit_loop.core.errors import Refusal


def require_extra(extra: str, module: str, feature: str) -> None:
    try:
        found = find_spec(module)
    except ModuleNotFoundError:  # of a parent package
        found = None
    if not found:
        raise Refusal(
            f"{feature} needs the extra “{extra}”.",
            f"Install it from Orbit's folder: pip install '.[{extra}]'",
        )
