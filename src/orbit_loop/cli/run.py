import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from orbit_loop.cli import options
from orbit_loop.cli.main import EXIT_BLOCKED, EXIT_LIMIT

if TYPE_CHECKING:
    from orbit_loop.core.state import State
    from orbit_loop.workspace.loops import Loop


@click.command("run")
@options.loop_argument
@click.option(
    "-g",
    "--goal",
    "statement",
    metavar="TEXT",
    default="",
    help="What to achieve. Writes goal.md, with limits of $10 and 8h unless you give others.",
)
@click.option(
    "-c", "--check", "checks", metavar="CMD", multiple=True, help="A command that must pass. Repeatable."
)
@options.setting_flags()
@click.option("--merge", is_flag=True, help="Merge the result once it is DONE.")
@options.json_option
def command(
    name: str | None,
    statement: str,
    checks: tuple[str, ...],
    merge: bool,
    as_json: bool,
    **flags: tuple[str, ...],
) -> None:
    """Start a loop, or resume it.

    LOOP is a name, a folder or a goal.md. The same command typed again resumes.
    """
    from orbit_loop.integrations import telemetry
    from orbit_loop.runner.job import write_goal
    from orbit_loop.runner.landing import MergeWhenDone
    from orbit_loop.runner.observer import Observer
    from orbit_loop.runner.start import run_loop
    from orbit_loop.views.progress import Progress

    loop, typed = options.the_loop(name, statement), options.typed_settings(flags)

    def prepare() -> None:
        if statement or checks:
            write_goal(loop, statement, checks, typed, Path.cwd())

    progress = Progress()
    observers: list[Observer] = [progress, *[MergeWhenDone()] * merge]
    observers += [telemetry.Telemetry(progress.event)] * telemetry.is_wanted()
    finish(loop, run_loop(loop, typed, observers, prepare), as_json=as_json)


def finish(loop: "Loop", state: "State", *, as_json: bool) -> None:
    from orbit_loop.contract import footer
    from orbit_loop.views.standing import standing
    from orbit_loop.views.terminal import say

    say(err=True)
    for text, tone in standing(loop, state):
        say(text, tone, err=True)
    if as_json:
        options.print_json(footer.as_json(state, loop.folder, running=False))
    else:
        say(err=True)
        say(footer.footer(state))
    sys.exit(exit_code(state))


def exit_code(state: "State") -> int:
    if not state.stop:
        return 0
    return (
        128 + state.stop.signal
        if state.stop.signal
        else EXIT_BLOCKED
        if state.status == "BLOCKED"
        else EXIT_LIMIT
    )
