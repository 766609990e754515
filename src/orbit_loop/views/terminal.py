"""Print to a terminal or a pipe, which may have been closed."""

import os
from collections.abc import Sequence
from contextlib import suppress

import click

from orbit_loop.core.text import plain

# The colour, and whether the text is bold and dim.
_STYLES: dict[str, tuple[str | None, bool, bool]] = {
    "heading": (None, True, False),
    "quiet": (None, False, True),
    "good": ("green", False, False),
    "bad": ("red", False, False),
    "warning": ("yellow", False, False),
}


def say(text: str = "", tone: str = "plain", *, err: bool = False) -> None:
    text = plain(text)
    if tone in _STYLES and not os.environ.get("NO_COLOR"):
        colour, bold, dim = _STYLES[tone]
        text = click.style(text, fg=colour, bold=bold, dim=dim)
    try:
        click.echo(text, err=err)
    except OSError:
        # A closed pipe or terminal is no reason to stop a paid run, nor to fail at exit.
        descriptor = 2 if err else 1
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def print_json(value: object) -> None:
    import json  # which would add 2 ms to every `orbit status`

    say(json.dumps(value))


def table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    widths = [0] * len(headings)
    for row in (headings, *rows):
        widths = [max(width, len(cell)) for width, cell in zip(widths, row, strict=True)]
    say(_aligned(headings, widths), "heading")
    say("\n".join(_aligned(row, widths) for row in rows))


def _aligned(row: Sequence[str], widths: Sequence[int]) -> str:
    cells = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
    return "  ".join(cells).rstrip()
