import click

from orbit_loop.cli import options
from orbit_loop.cli.loops import refresh, select_loop
from orbit_loop.operations.steering import stop
from orbit_loop.views.terminal import say


@click.command("stop")
@options.loop_argument
@click.option("--now", is_flag=True, help="End the agent at once. Its edits are kept.")
def command(name: str | None, now: bool) -> None:

    loop = select_loop(name, started=True)
    if not stop(loop, now=now):
        return say(f"{loop.name} is not running.")
    refresh(loop)
    return say(
        f"{loop.name} stops {'now' if now else 'after this iteration'}. To resume: orbit run {loop.name}"
    )
