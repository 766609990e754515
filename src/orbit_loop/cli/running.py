"""What every command that runs one loop does: run it, show how it ended, and exit."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from orbit_loop.artifacts import footer
from orbit_loop.cli.detach import Detached
from orbit_loop.cli.flags import Switches
from orbit_loop.config.resolve import CliOverrides
from orbit_loop.core.errors import EXIT_BLOCKED, EXIT_LIMIT, EXIT_SIGNAL
from orbit_loop.core.state import State
from orbit_loop.core.status import observed
from orbit_loop.integrations import observers_for
from orbit_loop.orchestration.child import ParentLink
from orbit_loop.process.optional import require_extra
from orbit_loop.recipes import recipe_for
from orbit_loop.runner.job import write_goal
from orbit_loop.runner.start import run_loop
from orbit_loop.views.progress import Progress
from orbit_loop.views.summary import summary
from orbit_loop.views.terminal import print_json, say
from orbit_loop.workspace.loops import Loop


def write_inline_goal(loop: Loop, statement: str, checks: tuple[str, ...], overrides: CliOverrides) -> None:
    """Write goal.md if the user gave -g or -c."""
    if statement or checks:
        write_goal(loop, statement, checks, overrides, Path.cwd())


def run_and_exit(
    loop: Loop,
    overrides: CliOverrides,
    switches: Switches,
    prepare: Callable[[], None] = lambda: None,
    parent: ParentLink | None = None,
) -> NoReturn:
    view = _progress_view(switches)
    observers = [view, *observers_for(view.event, merge=switches.merge, pull_request=switches.pull_request)]
    if switches.temporal:
        require_extra("temporal", "temporalio", "--temporal")
        from orbit_loop.cli.remote import run_remotely  # needs the extra

        state = run_remotely(loop, overrides, switches.temporal, observers, prepare, detach=switches.detach)
    else:
        if switches.detach:
            exit_message = f"\n{loop.name} goes on in the background.\nNext: orbit logs {loop.name} -f"
            observers.append(Detached(exit_message))
        state = run_loop(loop, overrides, recipe_for, observers, prepare, parent=parent)
    report_and_exit(loop, state, switches)


def report_and_exit(loop: Loop, state: State, switches: Switches) -> NoReturn:
    say(err=True)
    for text, tone in summary(loop, state, observed(state, has_process=False)):
        say(text, tone, err=True)
    if switches.as_json:
        print_json(footer.as_json(state, loop.folder, running=False))
    else:
        say(err=True)
        if switches.step_complete:
            say(footer.step_complete(state))
        say(footer.footer(state))
    sys.exit(_exit_code(state))


def _progress_view(switches: Switches) -> Progress:
    is_terminal = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    if switches.detach or switches.temporal or not is_terminal:
        return Progress()
    from orbit_loop.views.live import LiveView  # rich adds 30 ms to each run, and to each child loop

    return LiveView()


def _exit_code(state: State) -> int:
    if state.stop and state.stop.signal:
        return EXIT_SIGNAL + state.stop.signal
    if state.status.needs_a_person:
        return EXIT_BLOCKED
    if state.status.is_done:
        return 0
    return EXIT_LIMIT
