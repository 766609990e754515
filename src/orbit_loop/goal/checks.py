"""Turn a goal as it is written into the commands that will run."""

import os
import re
import shlex
from pathlib import Path
from typing import NamedTuple

from orbit_loop.core.values import Criterion
from orbit_loop.goal.reader import Goal

VERIFY_SCRIPT = "verify.sh"

_BARE_SCRIPT = re.compile(
    r"(?P<before>(?:^|[;&|(!]\s*)(?:\w+=\S*\s+)*)(?P<shell>(?:ba|z)?sh\s+)?(?:\./)?verify\.sh\b"
)


class Checks(NamedTuple):
    criteria: tuple[Criterion, ...]
    commands: tuple[str, ...]


def checks_of(goal: Goal, folder: Path, folder_from_checks: str) -> Checks:
    """`folder` holds goal.md; `folder_from_checks` leads from where checks run to the worktree's copy."""
    script = folder / VERIFY_SCRIPT
    has_script = script.is_file()
    path = shlex.quote(os.path.join(".", os.path.normpath(os.path.join(folder_from_checks, VERIFY_SCRIPT))))

    def resolve(command: str) -> str:
        if not has_script:
            return command
        return _BARE_SCRIPT.sub(
            lambda use: use["before"] + (use["shell"] or _interpreter(script)) + path, command
        )

    general = tuple(map(resolve, goal.general))
    uncovered = not goal.entries or any(not entry.commands for entry in goal.entries)
    if uncovered and has_script and not any(VERIFY_SCRIPT in command for command in general):
        general += (resolve(VERIFY_SCRIPT),)
    criteria = tuple(
        Criterion(entry.id, entry.text, tuple(dict.fromkeys(map(resolve, entry.commands))) or general)
        for entry in goal.entries
    )
    own = [command for entry in goal.entries for command in map(resolve, entry.commands)]
    covered = set(own)
    if uncovered and goal.entries:
        covered.update(general)  # the criteria without a command of their own have taken these
    extra = [command for command in general if command not in covered]
    for number, command in enumerate(extra, start=1):
        criteria += (Criterion(f"V{number}", f"`{command}` passes.", (command,)),)
    return Checks(criteria, tuple(dict.fromkeys([*own, *general])))


def _interpreter(script: Path) -> str:
    with script.open(errors="replace") as file:
        first = file.readline(200)
    if first.startswith("#!") and os.access(script, os.X_OK):
        return ""
    if "bash" in first:
        return "bash "
    return "sh "
