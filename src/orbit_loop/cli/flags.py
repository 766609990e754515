"""The flags that set a loop's settings, and the other flags of the commands that run a loop."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import click

from orbit_loop.cli.options import Function, json_option
from orbit_loop.config import parsers
from orbit_loop.config.settings import DECLARED


def setting_flags(only: Iterable[str] = ()) -> Callable[[Function], Function]:
    """The flags of the settings. Each arrives as text, to be parsed with the settings from other sources."""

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


def parse_dollars(text: str, flag: str) -> float:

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
