"""Before any spend, refuse checks that cannot work on this machine, or under these settings."""

import os
import re
import shlex
from collections.abc import Iterable
from pathlib import Path

from orbit_loop.core.errors import MachineError, Refusal, RepositoryError
from orbit_loop.core.text import one_line, some
from orbit_loop.core.values import CheckResult
from orbit_loop.environment.environment import Environment
from orbit_loop.gate.checks import output_of
from orbit_loop.gate.outcomes import was_cut_short
from orbit_loop.gate.runs import CheckRun
from orbit_loop.gate.steps import steps_after_the_tests
from orbit_loop.goal.shell import programs
from orbit_loop.workspace import extras

_UNWRITABLE = re.compile(
    r"(?i)(?:read-only file system|permission denied)[^/\n]{0,20}(/[^\s'\"’:]+)"
    r"|(/[^\s'\"’:]+)\W{1,4}(?:read-only file system|permission denied)"
)
_BASH_ONLY = ("source", "pushd", "popd", "shopt", "declare")
_NOT_FOUND = re.compile(
    r"(?m)^(?:\S*sh|\S+\.sh): (?:line )?(?:\d+: )?([\w.+-]+): (?:command )?not found$"
    r"|^g?make\S*: ([\w.+-]+): (?:No such file or directory|Command not found)$"
    r"|^\S*python[\d.]*: No module named (pytest|mypy|ruff|tox|nox|coverage|flake8|black|pylint)$"
    r"|^pyenv: ([\w.+-]+): command not found$"
)


def require_ignorable(starts: Iterable[CheckRun]) -> None:
    """For --ignore-failing. A failure that keeps other tests or steps from running would hide theirs."""
    for start in starts:
        result = start.result
        command = one_line(result.command)
        unreached = steps_after_the_tests(result.command)
        if result.ignored and unreached:
            raise Refusal(
                f"With --ignore-failing, the check `{command}` would never come to `{one_line(unreached)}`.",
                "Make that a check of its own.",
            )
        if result.failing and start.having("passed", "failed") and was_cut_short(start):
            raise Refusal(
                f"--ignore-failing cannot help `{command}`, which ends before it has run every test:\n"
                f"{result.excerpt}",
                "Leave the test that ends it out of the command, or make it part of the job.",
            )


def require_runnable(environment: Environment, results: Iterable[CheckResult]) -> None:
    """Refuse checks that fail for a reason that no agent can fix."""
    worktree = environment.worktree
    left_behind = None
    for result in results:
        output = output_of(result)
        command = one_line(result.command)
        _require_programs(result, output)
        if result.passed:
            continue
        if result.exit_code == 2 and re.match(r"\S*sh: .*[Ss]yntax error", output):
            raise Refusal(
                f"sh cannot read the check `{command}`: {one_line(output)}",
                "Correct it, or use: bash -c '...'",
            )
        unwritable = _UNWRITABLE.search("\n".join(output.splitlines()[-3:]))
        if unwritable:
            _require_writable(environment, command, Path(unwritable[1] or unwritable[2]))
        if result.exit_code is None:
            raise Refusal(
                f"The check `{command}` timed out before any work.",
                "Raise --check-timeout, or make it end by itself.",
            )
        missing = [
            path for path in worktree.missing_submodules if path.rpartition("/")[2] in output + command
        ]
        if missing:
            raise RepositoryError(
                f"The check `{command}` needs the submodule {some(missing)}.",
                "Run: git submodule update --init --recursive",
            )
        if left_behind is None:
            left_behind = extras.left_behind(worktree.repository, worktree.path)
        needed = list(extras.needed_by(left_behind, worktree.repository.root, result.command, output))
        if needed:
            raise RepositoryError(
                f"The check `{command}` seems to need {some(needed)}, which git ignores, "
                "so the worktree lacks it.",
                f"Add the line `{needed[0]}` to {extras.INCLUDE_FILE} to have it copied, "
                f"or `!{needed[0]}` if it is not needed.",
            )


def _require_programs(result: CheckResult, output: str) -> None:
    command = one_line(result.command)
    for groups in _NOT_FOUND.findall(output):
        program = "".join(groups)  # only one group has matched
        if program in _BASH_ONLY:
            raise Refusal(
                f"The check `{command}` is run by sh, which has no `{program}`.",
                "Write `.` in place of `source`, or use: bash -c '...'",
            )
        if not result.passed or program in programs(result.command):
            raise MachineError(
                f"The check `{command}` needs {program}, which is not installed or not on PATH.",
                "Install it, activate its environment, or have Orbit install it with --setup CMD.",
            )


def _require_writable(environment: Environment, command: str, path: Path) -> None:
    """Refuse a check that writes to a path in the user's home which only the sandbox makes read-only."""
    home = Path.home()
    if not environment.shell.sandbox.tool or not path.is_relative_to(home):
        return
    known = (*environment.access.writable, environment.worktree.repository.root)
    if any(path.is_relative_to(folder) for folder in known):
        return
    existing = next(each for each in (path, *path.parents) if os.path.exists(each))
    if not os.access(existing, os.W_OK):
        return
    folder = existing
    if home in (existing, existing.parent):
        folder = path  # the existing folder would open up too much
    flag = f"--writable {shlex.quote(str(folder))}"
    cause = f"The check `{command}` writes to {path}, which is read-only in the sandbox."
    if folder.exists():
        raise MachineError(cause, f"Add: {flag}")
    raise MachineError(cause, f"Create {folder}, and add: {flag}")
