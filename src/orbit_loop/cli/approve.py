import click

from orbit_loop.cli import options


@click.command("approve")
@options.loop_argument
def command(name: str | None) -> None:
    """Accept the one finding that blocks a loop.

    done.md records it. A failing check cannot be approved.
    """
    from orbit_loop.operations.steering import approve
    from orbit_loop.views.terminal import say

    loop = options.the_loop(name, started=True)
    finding = approve(loop)
    say(f"Approved {finding.reason}:", "good")
    say(finding.detail)
    say(f"\nNext: orbit run {loop.name}")
