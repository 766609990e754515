import os

import click

from orbit_loop.cli import options
from orbit_loop.cli.loops import select_loop
from orbit_loop.operations.cleaning import clean_loop
from orbit_loop.views.terminal import say


@click.command("clean")
@options.loop_argument
@click.option(
    "--force", is_flag=True, help="Even if it has work that is not merged, or the only copy of a file."
)
def command(name: str | None, force: bool) -> None:
    """Its folder and its journal stay, as the record."""
    loop = select_loop(name, started=True)
    if not (loop.goal_file.exists() or loop.journal_file.exists()):
        raise click.BadParameter(f"There is no loop {loop.name}.")
    has_run = loop.state().calls_started
    tip = ""
    if loop.journal_file.exists():
        tip = clean_loop(loop, force=force)
    if not has_run:
        say(f"{loop.name} never ran. To remove its goal too, delete {os.path.relpath(loop.goal_file)}")
    elif tip:
        say(f"Removed the worktrees and refs of {loop.name}. Its branch was at {tip[:12]}.")
    else:
        say(f"Removed the worktrees and refs of {loop.name}.")
