"""`state.env`: the contract's resume fields, safe to `source`."""

import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from orbit_loop.artifacts import files
from orbit_loop.artifacts.footer import contract_status
from orbit_loop.core.errors import Refusal
from orbit_loop.core.state import State
from orbit_loop.core.text import one_line, utc

Version = tuple[int, ...]
CURRENT: Version = tuple(map(int, files.CONTRACT_VERSION.split(".")))

_ASSIGNMENT = re.compile(r"\s*(?:export\s+)?([A-Za-z_]\w*)\s*=(?:\$(?='))?(.*)", re.ASCII)


def fields(state: State) -> dict[str, str]:
    iteration = state.iteration
    if iteration.phase == "working":  # a resume carries on with this iteration
        next_iteration, session = iteration.number, iteration.session
    else:
        next_iteration, session = iteration.number + 1, ""
    return {
        "CONTRACT_VERSION": files.CONTRACT_VERSION,
        "NEXT_ITERATION": str(next_iteration),
        "LAST_STATUS": contract_status(state),
        "LAST_REASON": state.stop.reason if state.stop else "",
        "LAST_UPDATED_AT": utc(state.at),
        "ORIGIN_BRANCH": state.loop.origin_branch,
        "ITER_BRANCH": state.branch,
        "LOOP_BASE": state.base,
        "SESSION_ID": session,
        "TOTAL_TOKENS": str(state.spend.tokens.total),
        "TOTAL_API_CALLS": str(state.spend.calls),
        "ESTIMATED_COST_USD": f"{state.spend.usd:.6f}",
        "COST_COMPLETE": str(state.spend.complete).lower(),
        "ELAPSED_SECONDS": str(round(state.elapsed)),
    }


def write(path: Path, values: Mapping[str, str]) -> None:
    files.replace(
        path, "".join(f"{key}={shlex.quote(one_line(value, 4000))}\n" for key, value in values.items())
    )


def read(path: Path) -> dict[str, str]:
    """Parse the file and never source it, since another runner or an agent may have written it."""
    values = {}
    for match in filter(None, map(_ASSIGNMENT.fullmatch, files.read(path).splitlines())):
        with suppress(ValueError):  # an unclosed quote
            values[match[1]] = " ".join(shlex.split(match[2], comments=True))
    return values


def version(values: Mapping[str, str]) -> Version:
    text = values.get("CONTRACT_VERSION") or "1.0.0"
    match = re.fullmatch(r"v?(\d{1,4})(?:\.(\d{1,4}))?(?:\.(\d{1,4}))?", text)
    if not match:
        raise Refusal(
            f"state.env has CONTRACT_VERSION={one_line(text)}.", "Correct it to a version such as 1.2.0."
        )
    return tuple(int(part or 0) for part in match.groups())


def require_writable(values: Mapping[str, str], loop: str, *, migrate: bool = False) -> None:
    found = version(values)
    text = ".".join(map(str, found))
    if found[:2] > CURRENT[:2]:
        raise Refusal(
            f"This loop folder follows contract {text}, newer than {files.CONTRACT_VERSION},"
            " so it is read-only.",
            "Upgrade Orbit, or use the runner that wrote it.",
        )
    if found[0] < CURRENT[0] and not migrate:
        raise Refusal(
            f"This loop folder follows the older contract {text}.",
            f"Migrate it: orbit recover {loop} --migrate",
        )
