"""Arguments and flags that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from orbit_loop.core.errors import Refusal
from orbit_loop.workspace.loops import all_loops
from orbit_loop.workspace.repository import Repository

Function = TypeVar("Function", bound=Callable[..., Any])


def _complete_loop_name(_context: click.Context, _parameter: click.Parameter, prefix: str) -> list[str]:

    try:
        loops = all_loops(Repository(Path.cwd()))
    except Refusal:
        return []
    return [loop.name for loop in loops if loop.name.startswith(prefix)]


loop_argument = click.argument("name", metavar="[LOOP]", required=False, shell_complete=_complete_loop_name)
loops_argument = click.argument("names", metavar="[LOOP]...", nargs=-1, shell_complete=_complete_loop_name)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead.")


def goal_option(help: str) -> Callable[[Function], Function]:
    return click.option("-g", "--goal", "statement", metavar="TEXT", default="", help=help)


def check_option(help: str = "A command that must pass. Repeatable.") -> Callable[[Function], Function]:
    return click.option("-c", "--check", "checks", metavar="CMD", multiple=True, help=help)
