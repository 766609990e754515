"""Arguments and flags that several commands share."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import click

if TYPE_CHECKING:
    from orbit_loop.workspace.loops import Loop

Function = TypeVar("Function", bound=Callable[..., Any])


def _loop_names(_context: click.Context, _parameter: click.Parameter, start: str) -> list[str]:
    from orbit_loop.core.errors import Refusal
    from orbit_loop.workspace.loops import all_loops
    from orbit_loop.workspace.repository import Repository

    try:
        return [loop.name for loop in all_loops(Repository(Path.cwd())) if loop.name.startswith(start)]
    except Refusal:
        return []


loop_argument = click.argument("name", metavar="[LOOP]", required=False, shell_complete=_loop_names)
loops_argument = click.argument("names", metavar="[LOOP]...", nargs=-1, shell_complete=_loop_names)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead.")


def goal_option(help: str) -> Callable[[Function], Function]:
    return click.option("-g", "--goal", "statement", metavar="TEXT", default="", help=help)


def check_option(help: str = "A command that must pass. Repeatable.") -> Callable[[Function], Function]:
    return click.option("-c", "--check", "checks", metavar="CMD", multiple=True, help=help)


def the_loop(name: str | None, statement: str = "", *, started: bool = False) -> "Loop":
    from orbit_loop.workspace.loops import find_loop

    loop = find_loop(name, Path.cwd(), statement=statement, started=started)
    catch_up(loop)
    return loop


def _repair(loop: "Loop") -> None:
    """After a merge that was killed, or a `git clean`."""
    if not loop.repository.merge_folder.exists() and (
        loop.goal_file.exists() or not loop.journal_file.exists()
    ):
        return
    from orbit_loop.views.terminal import say
    from orbit_loop.workspace.repair import finish_merge, restore_folder  # slow to import, and rarely needed

    restore_folder(loop)
    if outcome := finish_merge(loop.repository):
        say(outcome, "warning", err=True)


def catch_up(loop: "Loop") -> None:
    """Repair what needs it. With a loop on a worker: fetch its news, and post what a person has told it."""
    from orbit_loop.journal import outbox
    from orbit_loop.journal.migration import migrate_if_idle

    _repair(loop)
    migrate_if_idle(loop.journal_file)
    if outbox.marker(loop.records).exists():
        from orbit_loop.cli.remote import refresh

        refresh(loop)


def setting_flags(only: Iterable[str] = ()) -> Callable[[Function], Function]:
    """The flags of the settings. Each arrives as text, to be parsed with the settings from other sources."""
    from orbit_loop.config.settings import DECLARED

    def decorate(function: Function) -> Function:
        for attribute, declared in reversed(DECLARED.items()):
            if declared.flag and (not only or attribute in only):
                suffix = " Repeatable." if declared.repeats else ""
                if declared.default:
                    suffix = f" Default: {declared.shown_default}."
                metavar = declared.usage.partition(" ")[2]
                function = click.option(
                    declared.flag, attribute, metavar=metavar, multiple=True, help=declared.help + suffix
                )(function)
        return function

    return decorate


def overrides_from(flags: Mapping[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    overrides = {attribute: values for attribute, values in flags.items() if values}
    if "writable" in overrides:  # a flag's path is from here, and is remembered for runs from elsewhere
        overrides["writable"] = tuple(
            os.path.abspath(os.path.expanduser(path)) for path in overrides["writable"]
        )
    return overrides


def print_json(value: object) -> None:
    import json

    from orbit_loop.views.terminal import say

    say(json.dumps(value))


def dollars(text: str, flag: str) -> float:
    from orbit_loop.config import parsers

    try:
        return parsers.dollars(text)
    except ValueError as error:
        raise click.BadParameter(f"It must be {error}.", param_hint=flag) from error


class Switches(NamedTuple):
    """The flags that are no settings, and are not remembered."""

    merge: bool = False
    pull_request: bool = False
    detach: bool = False
    temporal: str | None = None
    step_complete: bool = False
    as_json: bool = False


def run_flags(function: Function) -> Function:
    """What every command that runs a loop takes."""
    flags = [
        setting_flags(),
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
        json_option,
    ]
    for flag in reversed(flags):
        function = flag(function)
    return function


def split_flags(flags: dict[str, Any]) -> tuple[Switches, dict[str, tuple[str, ...]]]:
    return Switches(*(flags.pop(name) for name in Switches._fields)), overrides_from(flags)
