"""Print to a terminal that may have gone away."""

import os
from collections.abc import Sequence
from contextlib import suppress

import click

from orbit_loop.core.text import plain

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
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2 if err else 1)


def print_json(value: object) -> None:
    import json  # which would add 2 ms to every `orbit status`

    say(json.dumps(value))


def table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
    first, *rest = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in (headings, *rows))
    say(first, "heading")
    say("\n".join(rest))
