import click

from orbit_loop.cli import options
from orbit_loop.cli.loops import refresh, select_loop
from orbit_loop.operations.steering import describe_stop, stop
from orbit_loop.views.terminal import say


@click.command("stop")
@options.loop_argument
@click.option("--now", is_flag=True, help="End the agent at once. Its edits are kept.")
def command(name: str | None, now: bool) -> None:

    loop = select_loop(name, started=True)
    if not stop(loop, now=now):
        say(f"{loop.name} is not running.")
        return
    refresh(loop)  # which sends the request, if a worker has the loop
    say(f"{describe_stop(loop, now=now)} To resume: orbit run {loop.name}")
