import asyncio
import os

import click

from orbit_loop.core.values import AUTONOMY_LEVELS
from orbit_loop.fleet.worker_input import Ceiling
from orbit_loop.process.optional import require_extra
from orbit_loop.process.probe import find_sandbox
from orbit_loop.views.terminal import say


@click.command("worker")
@click.option("--temporal", "address", metavar="HOST:PORT", required=True, help="The Temporal server.")
@click.option(
    "--concurrency",
    type=click.IntRange(1),
    metavar="N",
    default=2,
    help="How many loops to run at once. Default: 2.",
)
@click.option(
    "--autonomy",
    type=click.Choice(AUTONOMY_LEVELS),
    default="gated",
    help="The most that a loop may ask for. Default: gated.",
)
@click.option(
    "--writable", metavar="PATH", multiple=True, help="A path that a loop may ask to write to. Repeatable."
)
def command(address: str, concurrency: int, autonomy: str, writable: tuple[str, ...]) -> None:

    require_extra("temporal", "temporalio", "orbit worker")
    from orbit_loop.fleet.worker import work  # needs the extra

    if autonomy != "full":
        find_sandbox()
    ceiling = Ceiling(autonomy, [os.path.realpath(path) for path in writable])
    asyncio.run(work(address, concurrency, ceiling, lambda line: say(line, err=True)))
