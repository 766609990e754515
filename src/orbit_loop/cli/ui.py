import threading
import time
from pathlib import Path

import click

from orbit_loop.cli.loops import refresh
from orbit_loop.process.optional import require_extra
from orbit_loop.views.terminal import say
from orbit_loop.workspace.loop_secrets import learn_secrets
from orbit_loop.workspace.loops import all_loops
from orbit_loop.workspace.repository import Repository


@click.command("ui")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="PORT", help="Default: any free one."
)
def command(port: int) -> None:
    """It listens on loopback only. The address that it prints holds its token."""
    for module in ("jinja2", "starlette", "uvicorn"):
        require_extra("ui", module, "The dashboard")
    from orbit_loop.views.web.server import serve  # needs the extra

    repository = Repository(Path.cwd())
    for loop in all_loops(repository):
        learn_secrets(loop)
    threading.Thread(target=_keep_refreshing, args=(repository,), daemon=True).start()
    serve(repository, port, _announce)


def _announce(address: str) -> None:
    say(address)
    say("Open that address. Ctrl-C ends the dashboard; the loops carry on.", "quiet", err=True)


def _keep_refreshing(repository: Repository) -> None:
    """The journal of a loop on a worker changes only when its events are fetched."""
    while True:
        for loop in all_loops(repository):
            refresh(loop)
        time.sleep(3)
