"""Orbit from Python: `run`, `status` and `events`. A refusal before any spend raises `Refusal`."""

from collections.abc import Callable, Iterator, Sequence
from os import PathLike
from pathlib import Path

from orbit_loop.artifacts.footer import CriterionResult, FindingResult, Result, result_of
from orbit_loop.config.resolve import attribute_named
from orbit_loop.core.errors import Refusal
from orbit_loop.core.events import Event
from orbit_loop.core.state import State
from orbit_loop.integrations import observers_for
from orbit_loop.journal.lock import is_running
from orbit_loop.recipes import recipe_for
from orbit_loop.runner.job import write_goal
from orbit_loop.runner.observer import Observer
from orbit_loop.runner.start import run_loop
from orbit_loop.views.loop_state import state_of
from orbit_loop.workspace.loops import find_loop

__all__ = ["CriterionResult", "Event", "FindingResult", "Refusal", "Result", "events", "run", "status"]

Setting = str | float | bool | Sequence[str]


class _Callback(Observer):
    def __init__(self, on_event: Callable[[Event], None]) -> None:
        self._on_event = on_event

    def event(self, event: Event, state: State) -> None:
        self._on_event(event)


def run(
    loop: str | None = None,
    *,
    goal: str = "",
    checks: Sequence[str] = (),
    cwd: str | PathLike[str] = ".",
    merge: bool = False,
    on_event: Callable[[Event], None] = lambda _: None,
    **settings: Setting,
) -> Result:
    """Start or resume a loop, as `orbit run` does, and return when it stops.

    `settings` are named like the flags (`budget=5`, `max_iterations=10`) or the contract (`retry_limit=1`).
    """
    folder = Path(cwd).resolve()
    found = find_loop(loop, folder, statement=goal)
    callback = _Callback(on_event)
    overrides = {attribute_named(name): _texts(value) for name, value in settings.items()}

    def prepare() -> None:
        if goal or checks:
            write_goal(found, goal, _texts(checks), overrides, folder)

    observers = [callback, *observers_for(callback.event, merge=merge)]
    state = run_loop(found, overrides, recipe_for, observers, prepare)
    return result_of(state, found.folder, running=False)


def status(loop: str | None = None, *, cwd: str | PathLike[str] = ".") -> Result:
    found = find_loop(loop, Path(cwd).resolve())
    return result_of(state_of(found), found.folder, running=is_running(found.records))


def events(loop: str | None = None, *, cwd: str | PathLike[str] = ".") -> Iterator[Event]:
    """Yield every event of a loop so far. The kinds are in `orbit_loop.core.events`."""
    with find_loop(loop, Path(cwd).resolve()).open_journal() as journal:
        for event, _ in journal.replay():
            yield event


def _texts(value: Setting) -> tuple[str, ...]:
    if isinstance(value, str | float | int):
        return (str(value),)
    return tuple(value)
