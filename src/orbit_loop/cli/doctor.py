import sys

import click

from orbit_loop.cli import options
from orbit_loop.core.errors import EXIT_REFUSED
from orbit_loop.engines.registry import names
from orbit_loop.operations.doctor import examine
from orbit_loop.views.terminal import print_json, say


@click.command("doctor")
@options.json_option
def command(as_json: bool) -> None:

    items = list(examine())
    if as_json:
        print_json({"checks": [item._asdict() for item in items]})
    else:
        tones = {"ok": "good", "absent": "quiet", "warning": "warning", "error": "bad"}
        for item in items:
            say(
                f"{item.result:<8}{item.name:<12}" + item.detail.replace("\n", "\n" + " " * 20),
                tones[item.result],
            )
        if not any(item.result == "ok" and item.name in names() for item in items):
            say(
                "\nNo agent is ready. Install one of those above, or give `orbit run` your own with --exec.",
                "warning",
            )
    sys.exit(EXIT_REFUSED if any(item.result == "error" for item in items) else 0)
