import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import click

from orbit_loop.cli import options
from orbit_loop.cli.main import EXIT_BLOCKED, EXIT_LIMIT

if TYPE_CHECKING:
    from orbit_loop.core.state import State
    from orbit_loop.runner.job import Membership
    from orbit_loop.workspace.loops import Loop


class Switches(NamedTuple):
    """The flags that are no settings, and are not remembered."""

    merge: bool = False
    pull_request: bool = False
    detach: bool = False
    temporal: str | None = None
    step_complete: bool = False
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
        click.option(
            "--step-complete", is_flag=True, help="Print the block for an outer loop before the footer."
        ),
        click.option(
            "--temporal",
            metavar="HOST:PORT",
            help="Run it on a worker of this Temporal server, and follow it.",
        ),
        options.json_option,
    ]
    for flag in reversed(flags):
        function = flag(function)
    return function


def split_flags(flags: dict[str, Any]) -> tuple[Switches, dict[str, tuple[str, ...]]]:
    return Switches(*(flags.pop(name) for name in Switches._fields)), options.overrides_from(flags)


@click.command("run")
@options.loops_argument
@options.goal_option("What to achieve. Writes goal.md, with limits of $10 and 8h unless you give others.")
@options.check_option()
@click.option(
    "--jobs",
    type=click.IntRange(1),
    metavar="N",
    help="With several loops, how many run at once. By default all.",
)
# These three are how `orbit run A B` tells each loop's process about the others.
@click.option("--member", is_flag=True, hidden=True)
@click.option("--pool", hidden=True)
@click.option("--rivals", is_flag=True, hidden=True)
@run_flags
def command(
    names: tuple[str, ...],
    statement: str,
    checks: tuple[str, ...],
    jobs: int | None,
    member: bool,
    pool: str | None,
    rivals: bool,
    **flags: Any,
) -> None:
    """Start a loop, or resume it.

    LOOP is a name, a folder or a goal.md. The same command typed again resumes. With several loops, --budget
    is one cap over all of them.
    """
    from orbit_loop.journal.pools import Pool
    from orbit_loop.orchestration.several import stop_with_parent
    from orbit_loop.runner.job import Membership, write_goal

    switches, overrides = split_flags(flags)
    if len(names) > 1:
        from orbit_loop.cli.several import run_several

        if statement or checks:
            raise click.UsageError("-g and -c are for one loop. Put a goal of several words in quotes.")
        run_several(names, jobs, overrides, switches, rivals=rivals)
    if member:
        stop_with_parent()
    pool_id, _, shared_budget = (pool or "").partition(":")
    membership = Membership(Pool(pool_id, float(shared_budget)) if pool else None, rivals)
    loop = options.the_loop(names[0] if names else None, statement)

    def prepare() -> None:
        if statement or checks:
            write_goal(loop, statement, checks, overrides, Path.cwd())

    run_and_exit(loop, overrides, switches, prepare, membership)


def run_and_exit(
    loop: "Loop",
    overrides: dict[str, tuple[str, ...]],
    switches: Switches,
    prepare: Callable[[], None],
    membership: "Membership | None" = None,
) -> NoReturn:
    from orbit_loop.cli.detach import Detached
    from orbit_loop.integrations import observers_for
    from orbit_loop.recipes import recipe_for
    from orbit_loop.runner.job import Membership
    from orbit_loop.runner.start import run_loop
    from orbit_loop.views.progress import progress_view

    view = progress_view(live=not (switches.detach or switches.temporal))
    observers = [view, *observers_for(view.event, merge=switches.merge, pull_request=switches.pull_request)]
    if switches.temporal:
        from orbit_loop.cli.remote import run_remotely

        state = run_remotely(loop, overrides, switches.temporal, observers, prepare, detach=switches.detach)
    else:
        if switches.detach:
            observers.append(
                Detached(f"\n{loop.name} goes on in the background.\nNext: orbit logs {loop.name} -f")
            )
        state = run_loop(loop, overrides, recipe_for, observers, prepare, membership or Membership())
    report_and_exit(loop, state, switches)


def report_and_exit(loop: "Loop", state: "State", switches: Switches) -> NoReturn:
    from orbit_loop.artifacts import footer
    from orbit_loop.views.summary import standing
    from orbit_loop.views.terminal import say

    say(err=True)
    for text, tone in standing(loop, state):
        say(text, tone, err=True)
    if switches.as_json:
        options.print_json(footer.as_json(state, loop.folder, running=False))
    else:
        say(err=True)
        block = footer.step_complete(state) if switches.step_complete else ""
        say(block + footer.footer(state))
    sys.exit(exit_code(state))


def exit_code(state: "State") -> int:
    if not state.stop:
        return 0 if state.done else EXIT_LIMIT
    if state.stop.signal:
        return 128 + state.stop.signal
    return EXIT_BLOCKED if state.status == "BLOCKED" else EXIT_LIMIT
