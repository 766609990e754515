import click

from orbit_loop.artifacts import footer
from orbit_loop.cli import options
from orbit_loop.cli.loops import select_loop
from orbit_loop.core.status import observed
from orbit_loop.journal.lock import is_running
from orbit_loop.views.loop_state import state_of
from orbit_loop.views.summary import summary
from orbit_loop.views.terminal import print_json, say


@click.command("status")
@options.loop_argument
@options.json_option
def command(name: str | None, as_json: bool) -> None:

    loop = select_loop(name, started=True)
    running = is_running(loop.records)
    state = state_of(loop)
    if as_json:
        print_json(footer.as_json(state, loop.folder, running=running))
        return
    for text, tone in summary(loop, state, observed(state, has_process=running)):
        say(text, tone)
    say(f"\n{footer.footer(state)}")
