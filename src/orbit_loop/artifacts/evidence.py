"""What a loop folder says of itself with no journal: progress.md first, then runner.log, then state.env."""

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
    """The last line of a file that matches, as `name:line`."""
    lines = files.read(folder / name).splitlines()
    return next((f"{name}:{n}" for n in range(len(lines), 0, -1) if re.search(pattern, lines[n - 1])), name)


def position(folder: Path) -> Position:
    if entries := progress.read_entries(files.read(folder / files.PROGRESS)):
        last = max(reversed(entries), key=lambda entry: entry.number)
        return Position(last.number, last.status, f"{files.PROGRESS}:{last.line}")
    found = Position()
    for number, line in enumerate(files.read(folder / files.LOG).splitlines(), start=1):
        iteration, status = _LOGGED.search(line), _LOGGED_STATUS.search(line)
        if status and (iteration or found.iteration):
            found = Position(
                int(iteration[1]) if iteration else found.iteration, status[1], f"{files.LOG}:{number}"
            )
        elif iteration and int(iteration[1]) > found.iteration:
            found = found._replace(iteration=int(iteration[1]), status="")
    if found.where:
        # With no status, the last iteration never ended.
        return found if found.status else found._replace(iteration=found.iteration - 1)
    values = state_env.read(folder / files.STATE)
    upcoming = values.get("NEXT_ITERATION", "")
    last_made = max(int(upcoming) - 1, 0) if re.fullmatch(r"\d{1,7}", upcoming) else 0
    return Position(
        last_made, values.get("LAST_STATUS", "").upper(), line_of(folder, files.STATE, "NEXT_ITERATION")
    )


def known_cost(folder: Path) -> float:
    """The larger of what `.cost-usd` and `state.env` say, passing over lines that cannot be read."""
    listed = cost_file.readable_total(folder / files.COST)
    stated = cost_file.amount(state_env.read(folder / files.STATE).get("ESTIMATED_COST_USD", "")) or 0
    return round(stated if stated > listed + 1e-5 else listed, 9)


def done_lacks(folder: Path) -> str:
    """What keeps another runner's DONE from being evidence. Empty if nothing does."""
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
    last = "\n".join(text.splitlines()[entries[-1].line - 1 :]).partition("\n## ")[0] if entries else ""
    return "the last iteration's verification failed" if re.search(r"\b(VERIFY_)?FAIL(ED)?\b", last) else ""
