from pathlib import Path

import click

from orbit_loop.artifacts import footer
from orbit_loop.cli.loops import refresh
from orbit_loop.core.errors import Refusal
from orbit_loop.core.status import observed
from orbit_loop.core.text import one_line
from orbit_loop.journal.lock import is_running
from orbit_loop.views.loop_state import state_of
from orbit_loop.views.summary import headline
from orbit_loop.views.terminal import print_json, say, table
from orbit_loop.workspace.loops import all_loops
from orbit_loop.workspace.repository import Repository


@click.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON array instead.")
def command(as_json: bool) -> None:

    rows, objects = [], []
    for loop in all_loops(Repository(Path.cwd())):
        refresh(loop)
        try:
            running, state = is_running(loop.records), state_of(loop)
        except Refusal as refusal:
            say(f"{loop.name}: {one_line(str(refusal), 400)}", "warning", err=True)
            continue
        if as_json:
            objects.append(footer.as_json(state, loop.folder, running=running))
            continue
        passing = sum(state.result_of(criterion) == "PASS" for criterion in state.goal.criteria)
        progress = f"{passing}/{len(state.goal.criteria)}", str(state.iteration.number)
        rows.append(
            (loop.name, headline(state, observed(state, has_process=running)), *progress, footer.cost(state))
        )
    if as_json:
        print_json(objects)
    elif rows:
        table(("LOOP", "STATUS", "PASSING", "ITERATIONS", "COST"), rows)
    else:
        say('No loops yet. Start one: orbit run -g "your goal" -c "your test command"')
