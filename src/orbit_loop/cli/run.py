import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import click

from orbit_loop.cli import options
from orbit_loop.cli.main import EXIT_BLOCKED, EXIT_LIMIT

if TYPE_CHECKING:
    from orbit_loop.core.state import State
    from orbit_loop.workspace.loops import Loop


class Switches(NamedTuple):
    """The flags that are no settings, and are not remembered."""

    merge: bool = False
    pull_request: bool = False
    detach: bool = False
    as_json: bool = False


def run_flags(function: options.Function) -> options.Function:
    """What every command that runs a loop takes."""
    flags = [
        options.setting_flags(),
        click.option("--merge", is_flag=True, help="Merge the result once it is DONE."),
        click.option(
            "--pr", "pull_request", is_flag=True, help="Push the result and open a pull request, with gh."
        ),
        click.option("--detach", is_flag=True, help="Go into the background once the loop is under way."),
        options.json_option,
    ]
    for flag in reversed(flags):
        function = flag(function)
    return function


def split_flags(flags: dict[str, Any]) -> tuple[Switches, dict[str, tuple[str, ...]]]:
    return Switches(*(flags.pop(name) for name in Switches._fields)), options.typed_settings(flags)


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
@run_flags
def command(name: str | None, statement: str, checks: tuple[str, ...], **flags: Any) -> None:
    """Start a loop, or resume it.

    LOOP is a name, a folder or a goal.md. The same command typed again resumes.
    """
    from orbit_loop.runner.job import write_goal

    loop = options.the_loop(name, statement)
    switches, typed = split_flags(flags)

    def prepare() -> None:
        if statement or checks:
            write_goal(loop, statement, checks, typed, Path.cwd())

    run_and_exit(loop, typed, switches, prepare)


def run_and_exit(
    loop: "Loop", typed: dict[str, tuple[str, ...]], switches: Switches, prepare: Callable[[], None]
) -> NoReturn:
    from orbit_loop.cli.detach import Detached
    from orbit_loop.contract import footer
    from orbit_loop.integrations import observers_for
    from orbit_loop.runner.start import run_loop
    from orbit_loop.views.progress import progress_view
    from orbit_loop.views.standing import standing
    from orbit_loop.views.terminal import say

    view = progress_view(live=not switches.detach)
    observers = [view, *observers_for(view.event, merge=switches.merge, pull_request=switches.pull_request)]
    if switches.detach:
        observers.append(
            Detached(f"\n{loop.name} goes on in the background.\nNext: orbit logs {loop.name} -f")
        )
    state = run_loop(loop, typed, observers, prepare)

    say(err=True)
    for text, tone in standing(loop, state):
        say(text, tone, err=True)
    if switches.as_json:
        options.print_json(footer.as_json(state, loop.folder, running=False))
    else:
        say(err=True)
        say(footer.footer(state))
    sys.exit(exit_code(state))


def exit_code(state: "State") -> int:
    if not state.stop:
        return 0
    if state.stop.signal:
        return 128 + state.stop.signal
    return EXIT_BLOCKED if state.status == "BLOCKED" else EXIT_LIMIT
