import click

from orbit_loop.cli.loops import refresh, select_loop
from orbit_loop.journal.lock import is_running
from orbit_loop.operations.steering import steer
from orbit_loop.views.summary import next_command
from orbit_loop.views.terminal import say


@click.command("steer")
@click.argument("words", metavar="[LOOP] TEXT", nargs=-1, required=True)
def command(words: tuple[str, ...]) -> None:

    if len(words) > 2:
        raise click.UsageError("Put the text in quotes.")
    name = words[0] if len(words) == 2 else None
    loop = select_loop(name, started=True)
    if words == (loop.name,):
        raise click.UsageError("The text is missing.")
    state = steer(loop, words[-1])
    refresh(loop)
    say("The agent gets this in its next prompt.")
    if not is_running(loop.records):
        say(f"Next: {next_command(state, loop.name)}")
