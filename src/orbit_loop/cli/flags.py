"""The flags that set a loop's settings, and the other flags of the commands that run a loop."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import click

from orbit_loop.cli.options import Function, json_option
from orbit_loop.config import parsers
from orbit_loop.config.resolve import CliOverrides, read_toml, resolve
from orbit_loop.config.settings import DECLARED, Declaration, Settings
from orbit_loop.runner.job import CONFIG_FILE
from orbit_loop.workspace.repository import Repository


def setting_flags(only: Iterable[str] = ()) -> Callable[[Function], Function]:
    """Add a flag for each setting. Its values stay text, to be parsed with those from other sources."""

    def decorate(function: Function) -> Function:
        for attribute, declared in reversed(DECLARED.items()):
            if not declared.flag or (only and attribute not in only):
                continue
            function = _option(attribute, declared)(function)
        return function

    return decorate


def _option(attribute: str, declared: Declaration) -> Callable[[Function], Function]:
    metavar = declared.usage.partition(" ")[2]
    if metavar:
        return click.option(declared.flag, attribute, metavar=metavar, multiple=True, help=_help(declared))
    # A flag is remembered, so a switch needs its opposite.
    names = f"{declared.flag}/--no-{declared.flag[2:]}"
    return click.option(names, attribute, default=None, callback=_as_text, help=declared.help)


def _as_text(context: click.Context, parameter: click.Parameter, value: bool | None) -> tuple[str, ...]:
    if value is None:
        return ()
    return (str(value),)


def _help(declared: Declaration) -> str:
    if declared.default:
        return f"{declared.help} Default: {declared.shown_default}."
    if declared.repeats:
        return f"{declared.help} Repeatable."
    return declared.help


def overrides_from(flags: Mapping[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    overrides = {attribute: values for attribute, values in flags.items() if values}
    if "writable" in overrides:
        # The paths are made absolute because the flag is remembered for runs from other folders.
        paths = [os.path.abspath(os.path.expanduser(path)) for path in overrides["writable"]]
        overrides["writable"] = tuple(paths)
    return overrides


def repository_settings(repository: Repository, overrides: CliOverrides) -> Settings:
    """Resolve the settings where there is no goal.md: from flags, the environment and orbit.toml."""
    config = read_toml(repository.root / CONFIG_FILE)
    return resolve(overrides, {}, os.environ, [], config).settings


def parse_dollars(text: str, flag: str) -> float:

    try:
        return parsers.dollars(text)
    except ValueError as error:
        raise click.BadParameter(f"It must be {error}.", param_hint=flag) from error


class Switches(NamedTuple):
    """The flags that apply to one run only. Unlike settings, they are not remembered."""

    merge: bool = False
    pull_request: bool = False
    detach: bool = False
    temporal: str | None = None
    step_complete: bool = False
    as_json: bool = False


def run_flags(function: Function) -> Function:
    """Add the flags of every command that runs a loop."""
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
    switches = {name: flags[name] for name in Switches._fields}
    settings = {name: values for name, values in flags.items() if name not in switches}
    return Switches(**switches), overrides_from(settings)
