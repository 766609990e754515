import os
import sys

import click

from orbit_loop.cli import options
from orbit_loop.cli.loops import select_loop
from orbit_loop.core.errors import Refusal
from orbit_loop.core.events import Saved
from orbit_loop.core.text import plain
from orbit_loop.journal.store import Journal
from orbit_loop.workspace.loops import Loop

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@click.command("diff")
@options.loop_argument
@click.option("--stat", is_flag=True, help="Only list the files.")
@click.option("--iteration", type=click.IntRange(1), metavar="N", help="Only what that iteration changed.")
def command(name: str | None, stat: bool, iteration: int | None) -> None:
    """Into a pipe or a file it writes the exact patch."""
    loop = select_loop(name, started=True)
    with loop.open_journal() as journal:
        if not journal.state.calls_started:
            raise Refusal(f"{loop.name} has no work yet.", f"Run it: orbit run {loop.argument}")
        if iteration:
            old, new = _commits_of_iteration(loop, journal, iteration)
        else:
            old, new = journal.state.base, journal.state.tip
    is_terminal = sys.stdout.isatty()
    arguments = ["--no-color", "--no-ext-diff", "--no-textconv"]
    if stat:
        arguments.append("--stat")
    elif not is_terminal:
        arguments.append("--binary")
    patch = loop.repository.git.start("diff", *arguments, old, new, "--").output()
    if is_terminal:
        _show_in_pager(patch)
    else:
        click.echo(patch, nl=False)


def _commits_of_iteration(loop: Loop, journal: Journal, number: int) -> tuple[str, str]:
    """Return the commit that the iteration started from, and the last one that it saved."""
    commits = None
    for event, state in journal.replay():
        if isinstance(event, Saved) and state.iteration.number == number:
            commits = (state.iteration.parent, event.commit)
    if not commits:
        last = journal.state.iteration.number
        raise Refusal(f"{loop.name} has no iteration {number}.", f"Its last is {last}.")
    return commits


def _show_in_pager(patch: bytes) -> None:
    # Escape codes are shown, not dropped, because a reviewer must see that a file holds one.
    text = plain(patch.decode(errors="replace").replace("\x1b", "␛"))
    lines = (click.style(line, _COLOURS.get(line[0])) for line in text.splitlines(keepends=True))
    click.echo_via_pager(lines, color=not os.environ.get("NO_COLOR"))
