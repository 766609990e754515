import click

from orbit_loop.cli import options


@click.command("steer")
@click.argument("words", metavar="[LOOP] TEXT", nargs=-1, required=True)
def command(words: tuple[str, ...]) -> None:
    """Put advice into the agent's next prompt. It also unblocks."""
    from orbit_loop.journal.lock import is_running
    from orbit_loop.operations.steering import steer
    from orbit_loop.views.summary import next_command
    from orbit_loop.views.terminal import say

    if len(words) > 2:
        raise click.UsageError("Put the text in quotes.")
    loop = options.the_loop(words[0] if len(words) == 2 else None, started=True)
    if words == (loop.name,):
        raise click.UsageError("The text is missing.")
    state = steer(loop, words[-1])
    options.catch_up(loop)
    say("The agent gets this in its next prompt.")
    if not is_running(loop.records):
        say(f"Next: {next_command(state, loop.name)}")
