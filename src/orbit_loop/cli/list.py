from collections.abc import Iterator
from pathlib import Path

import click

from orbit_loop.artifacts import footer
from orbit_loop.cli.loops import refresh
from orbit_loop.core.errors import Refusal
from orbit_loop.core.state import State
from orbit_loop.core.status import observed
from orbit_loop.core.text import one_line
from orbit_loop.journal.lock import is_running
from orbit_loop.views.loop_state import state_of
from orbit_loop.views.summary import headline
from orbit_loop.views.terminal import print_json, say, table
from orbit_loop.workspace.loops import Loop, all_loops
from orbit_loop.workspace.repository import Repository


@click.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON array instead.")
def command(as_json: bool) -> None:
    loops = _readable_loops()
    if as_json:
        print_json([footer.as_json(state, loop.folder, running=running) for loop, state, running in loops])
        return
    rows = [_row(loop, state, running) for loop, state, running in loops]
    if rows:
        table(("LOOP", "STATUS", "PASSING", "ITERATIONS", "COST"), rows)
    else:
        say('No loops yet. Start one: orbit run -g "your goal" -c "your test command"')


def _readable_loops() -> Iterator[tuple[Loop, State, bool]]:
    """Yield each loop with its state and whether it is running. Warn of a loop that cannot be read."""
    for loop in all_loops(Repository(Path.cwd())):
        refresh(loop)
        try:
            running = is_running(loop.records)
            state = state_of(loop)
        except Refusal as refusal:
            say(f"{loop.name}: {one_line(str(refusal), 400)}", "warning", err=True)
        else:
            yield loop, state, running


def _row(loop: Loop, state: State, running: bool) -> list[str]:
    criteria = state.goal.criteria
    passing = sum(state.result_of(criterion) == "PASS" for criterion in criteria)
    return [
        loop.name,
        headline(state, observed(state, has_process=running)),
        f"{passing}/{len(criteria)}",
        str(state.iteration.number),
        footer.cost(state),
    ]
