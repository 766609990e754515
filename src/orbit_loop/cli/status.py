from typing import TYPE_CHECKING

import click

from orbit_loop.cli import options

if TYPE_CHECKING:
    from orbit_loop.core.state import State
    from orbit_loop.workspace.loops import Loop


@click.command("status")
@options.loop_argument
@options.json_option
def command(name: str | None, as_json: bool) -> None:
    """Show where a loop stands and what to do next."""
    from orbit_loop.artifacts import footer
    from orbit_loop.core.status import observed
    from orbit_loop.journal.lock import is_running
    from orbit_loop.views.summary import summary
    from orbit_loop.views.terminal import say

    loop = options.the_loop(name, started=True)
    running, state = is_running(loop.records), state_of(loop)
    if as_json:
        return options.print_json(footer.as_json(state, loop.folder, running=running))
    for text, tone in summary(loop, state, observed(state, has_process=running)):
        say(text, tone)
    return say(f"\n{footer.footer(state)}")


def state_of(loop: "Loop") -> "State":
    if (state := loop.state()).goal.commands:
        return state
    from orbit_loop.runner import job  # which reads Markdown, and is slow to import

    return job.state_of(loop)
