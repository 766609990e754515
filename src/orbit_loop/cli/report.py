from pathlib import Path

import click

from orbit_loop.cli import options
from orbit_loop.cli.loops import select_loop
from orbit_loop.core.errors import Refusal
from orbit_loop.process.optional import require_extra
from orbit_loop.views.terminal import say
from orbit_loop.workspace.loop_secrets import learn_secrets


@click.command("report")
@options.loop_argument
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="The file to write. By default NAME.html.",
)
def command(name: str | None, output: Path | None) -> None:

    require_extra("ui", "jinja2", "The report")
    from orbit_loop.views.web.report import report  # needs the extra

    loop = select_loop(name, started=True)
    learn_secrets(loop)
    page = report(loop)
    if output is None:
        output = Path(f"{loop.name}.html")
    try:
        output.write_text(page, encoding="utf-8")
    except FileNotFoundError as error:
        raise Refusal(f"There is no folder {output.parent}.", "Make it, or choose another file.") from error
    say(f"Wrote {output}")
