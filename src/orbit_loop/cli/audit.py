import sys

import click

from orbit_loop.cli import options
from orbit_loop.cli.loops import select_loop
from orbit_loop.core.errors import EXIT_BLOCKED
from orbit_loop.operations.audit import audit
from orbit_loop.views.summary import next_command
from orbit_loop.views.terminal import print_json, say


@click.command("audit")
@options.loop_argument
@options.json_option
def command(name: str | None, as_json: bool) -> None:
    """Exits with 4 if it finds anything worse than low."""
    loop = select_loop(name)
    problems = [
        each._replace(repair=each.repair or next_command(loop.state(), loop.argument)) for each in audit(loop)
    ]
    is_sound = all(problem.severity == "low" for problem in problems)
    if as_json:
        keys = ("class", "severity", "evidence", "message", "repair")
        print_json({"loop": loop.name, "findings": [dict(zip(keys, each, strict=True)) for each in problems]})
    else:
        for problem in problems:
            tone = {"low": "quiet", "medium": "warning"}.get(problem.severity, "bad")
            say(f"{problem.severity:<9}{problem.kind}  {problem.evidence}", tone)
            say(f"{'':<9}{problem.message}")
            if problem.severity != "low":
                say(f"{'':<9}Repair: {problem.repair}")
        if is_sound:
            say(f"{loop.name} is sound.", "good")
    sys.exit(0 if is_sound else EXIT_BLOCKED)
