import os

import click

from orbit_loop.cli import options
from orbit_loop.cli.loops import select_loop
from orbit_loop.operations.recover import recover
from orbit_loop.views.terminal import say


@click.command("recover")
@options.loop_argument
@click.option("--migrate", is_flag=True, help="Also take a folder of an older major version of the contract.")
def command(name: str | None, migrate: bool) -> None:

    loop = select_loop(name)
    recovery = recover(loop, migrate=migrate)
    for action in recovery.actions:
        say(action)
    if not recovery.actions:
        say(f"{loop.name} needs no repair.")
    if recovery.backup:
        say(f"What was there before is in {os.path.relpath(recovery.backup)}")
    if recovery.actions:
        say(f"Next: orbit run {loop.argument}")
