"""Read the state of a loop that has no journal from the files in its folder."""

import re
from pathlib import Path
from typing import NamedTuple

from orbit_loop.artifacts import cost_file, files, progress, state_env

_LOGGED = re.compile(r"(?i)\biter(?:ation)?[ =:#]*(\d{1,7})\b")
_LOGGED_STATUS = re.compile(r"(?i:status)[=: ]+(DONE|CONTINUE|BLOCKED|FAILED|VERIFY_FAIL)\b")


class Position(NamedTuple):
    iteration: int = 0  # the last that was made
    status: str = ""
    where: str = ""  # file and line


def line_of(folder: Path, name: str, pattern: str) -> str:
    """Return the last line of a file that matches, as `name:line`, or just the name if none does."""
    lines = files.read(folder / name).splitlines()
    for number in range(len(lines), 0, -1):
        if re.search(pattern, lines[number - 1]):
            return f"{name}:{number}"
    return name


def position(folder: Path) -> Position:
    """Find the last iteration that was made: in progress.md, else in runner.log, else in state.env."""
    return _position_in_progress(folder) or _position_in_log(folder) or _position_in_state_env(folder)


def _position_in_progress(folder: Path) -> Position | None:
    entries = progress.read_entries(files.read(folder / files.PROGRESS))
    if not entries:
        return None
    last = max(reversed(entries), key=lambda entry: entry.number)
    return Position(last.number, last.status, f"{files.PROGRESS}:{last.line}")


def _position_in_log(folder: Path) -> Position | None:
    found = Position()
    for number, line in enumerate(files.read(folder / files.LOG).splitlines(), start=1):
        iteration = _LOGGED.search(line)
        status = _LOGGED_STATUS.search(line)
        if status and iteration:
            found = Position(int(iteration[1]), status[1], f"{files.LOG}:{number}")
        elif status and found.iteration:
            found = Position(found.iteration, status[1], f"{files.LOG}:{number}")
        elif iteration and int(iteration[1]) > found.iteration:
            found = found._replace(iteration=int(iteration[1]), status="")
    if not found.where:
        return None
    if not found.status:  # the last iteration never ended
        return found._replace(iteration=found.iteration - 1)
    return found


def _position_in_state_env(folder: Path) -> Position:
    values = state_env.read(folder / files.STATE)
    upcoming = values.get("NEXT_ITERATION", "")
    last_made = 0
    if re.fullmatch(r"\d{1,7}", upcoming):
        last_made = max(int(upcoming) - 1, 0)
    status = values.get("LAST_STATUS", "").upper()
    return Position(last_made, status, line_of(folder, files.STATE, "NEXT_ITERATION"))


def known_cost(folder: Path) -> float:
    """Return the larger of the costs in `.cost-usd` and `state.env`, skipping lines that cannot be read."""
    listed = cost_file.readable_total(folder / files.COST)
    stated = cost_file.amount(state_env.read(folder / files.STATE).get("ESTIMATED_COST_USD", "")) or 0
    if stated > listed + 1e-5:  # state.env rounds its amount
        return round(stated, 9)
    return listed


def done_lacks(folder: Path) -> str:
    """Say why another runner's DONE is no evidence. The result is empty if it is."""
    report = files.read(folder / files.DONE)
    if not report.strip():
        return "there is no done.md"
    if re.search(
        r"(?m)^\s*[-*] \[ \](?!.*(\n.*)?SKIP)|\bFAIL(ED)?\b", report.partition("## Protected files")[0]
    ):
        return "done.md has a criterion that is open or failed"
    if not re.search(r"(?i)\bpass(ed|es)?\b", report):
        return "done.md shows no command that passed"
    text = files.read(folder / files.PROGRESS)
    entries = progress.read_entries(text)
    if not entries:
        return ""
    from_last_entry = "\n".join(text.splitlines()[entries[-1].line - 1 :])
    last_entry = from_last_entry.partition("\n## ")[0]
    if re.search(r"\b(VERIFY_)?FAIL(ED)?\b", last_entry):
        return "the last iteration's verification failed"
    return ""
