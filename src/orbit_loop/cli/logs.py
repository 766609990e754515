import time

import click

from orbit_loop.artifacts import files
from orbit_loop.cli import options
from orbit_loop.cli.loops import refresh, select_loop
from orbit_loop.core.errors import Refusal
from orbit_loop.core.text import plain
from orbit_loop.journal import outbox
from orbit_loop.journal.lock import is_running
from orbit_loop.process.disk import read_regular

_POLL_SECONDS = 0.2
_REMOTE_POLL_SECONDS = 2  # each poll is a git fetch


@click.command("logs")
@options.loop_argument
@click.option("-f", "--follow", is_flag=True, help="Keep printing until the loop stops.")
def command(name: str | None, follow: bool) -> None:

    loop = select_loop(name, started=True)
    path = loop.folder / files.LOG
    if not path.exists() and not is_running(loop.records):
        raise Refusal(f"{loop.name} has no log yet.", f"Start it: orbit run {loop.argument}")
    offset = 0
    while True:
        more_to_come = follow and is_running(loop.records)
        if path.exists() and path.stat().st_size < offset:
            offset = 0  # the log was rotated
        chunk = read_regular(path, offset=offset)
        offset += len(chunk)
        click.echo(plain(chunk.decode(errors="replace")), nl=False)
        if not more_to_come:
            return
        if outbox.is_remote(loop.records):
            time.sleep(_REMOTE_POLL_SECONDS)
        else:
            time.sleep(_POLL_SECONDS)
        refresh(loop)
