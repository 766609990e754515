"""What `-g` and `-c` do to goal.md. Typed again, they resume; an edited file is never replaced."""

import os
from collections.abc import Mapping

from orbit_loop.config.settings import DECLARED
from orbit_loop.core.errors import Refusal
from orbit_loop.goal.reader import Goal, load_goal, read_goal
from orbit_loop.goal.template import render_goal
from orbit_loop.workspace.loops import Loop

_LONGEST_GOAL = 1 << 20
_DIRECTORY = DECLARED["directory"].name


def goal_to_write(loop: Loop, statement: str, commands: tuple[str, ...], lines: dict[str, str]) -> str | None:
    """The new text of goal.md, or None if it stays as it is. `lines` are its settings."""
    existing = None
    if loop.goal_file.exists():
        existing = load_goal(loop.goal_file)
        statement = statement or existing.statement
        commands = commands or commands_of(existing)
    if not statement.strip() or not commands:
        raise Refusal(
            "A new loop needs both a goal and a check.",
            'For example: orbit run -g "Fix the parser" -c "pytest -q"',
        )
    text = _render(statement, commands, lines)
    if len(text) > _LONGEST_GOAL:
        raise Refusal(
            "The goal is over 1 MB.", "Keep it short, and put long material in files that it names."
        )
    if not existing:
        return text
    if not _replaces(loop, existing, read_goal(text), lines.get(_DIRECTORY)):
        return None
    kept = {name: value for name, value in _setting_lines(existing).items() if name != _DIRECTORY}
    return _render(statement, commands, lines | kept)


def commands_of(goal: Goal) -> tuple[str, ...]:
    return (*(command for entry in goal.entries for command in entry.commands), *goal.general)


def _replaces(loop: Loop, existing: Goal, wanted: Goal, directory: str | None) -> bool:
    written = _setting_lines(existing)
    same_statement = wanted.statement.split() == existing.statement.split()
    is_edited = existing.source != _render(existing.statement, commands_of(existing), written)
    if is_edited:
        if same_statement and set(commands_of(wanted)) <= set(commands_of(existing)):
            return False
        raise Refusal(
            f"{os.path.relpath(loop.goal_file)} has been edited, and differs from this -g and -c.",
            f"To go on with that file: orbit run {loop.argument}\n"
            "For a new loop, give it a name: orbit run NAME -g ...",
        )
    if not same_statement:
        if loop.state().has_started:
            raise Refusal(
                f"The loop {loop.name} has another goal.",
                "Give this one a name of its own: orbit run NAME -g ...",
            )
        return True
    if commands_of(wanted) != commands_of(existing):
        return True
    # Until it has spent anything, a loop follows the folder from which it is typed.
    return written.get(_DIRECTORY) != directory and not loop.state().has_started


def _setting_lines(goal: Goal) -> dict[str, str]:
    return {DECLARED[line.attribute].name: line.value for line in goal.settings}


def _render(statement: str, commands: tuple[str, ...], lines: Mapping[str, str]) -> str:
    return render_goal(statement, [("", command) for command in commands], lines)
