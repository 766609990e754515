import os
import sys

import click

from orbit_loop.cli import options
from orbit_loop.cli.loops import select_loop
from orbit_loop.core.errors import Refusal
from orbit_loop.core.events import Saved
from orbit_loop.core.text import plain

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
        span = (journal.state.base, journal.state.tip)
        if iteration:
            saves = (
                (event, state.iteration) for event, state in journal.replay() if isinstance(event, Saved)
            )
            spans = [(made.parent, event.commit) for event, made in saves if made.number == iteration]
            if not spans:
                raise Refusal(
                    f"{loop.name} has no iteration {iteration}.",
                    f"Its last is {journal.state.iteration.number}.",
                )
            span = spans[-1]
    on_screen = sys.stdout.isatty()
    form = ["--stat"] if stat else [] if on_screen else ["--binary"]
    patch = loop.repository.git.start(
        "diff", "--no-color", "--no-ext-diff", "--no-textconv", *form, *span, "--"
    ).output()
    if not on_screen:
        return click.echo(patch, nl=False)
    # Shown, not dropped: a reviewer must see that a file holds an escape code.
    lines = plain(patch.decode(errors="replace").replace("\x1b", "␛")).splitlines(keepends=True)
    return click.echo_via_pager(
        (click.style(line, _COLOURS.get(line[0])) for line in lines), not os.environ.get("NO_COLOR")
    )
