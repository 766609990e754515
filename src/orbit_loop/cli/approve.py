import click

from orbit_loop.cli import options
from orbit_loop.cli.loops import select_loop
from orbit_loop.operations.steering import approve
from orbit_loop.views.terminal import say


@click.command("approve")
@options.loop_argument
def command(name: str | None) -> None:
    """done.md records it. A failing check cannot be approved."""
    loop = select_loop(name, started=True)
    finding = approve(loop)
    say(f"Approved {finding.reason}:", "good")
    say(finding.detail)
    say(f"\nNext: orbit run {loop.name}")
