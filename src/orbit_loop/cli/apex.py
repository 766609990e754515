from typing import Any

import click

from orbit_loop.cli import options
from orbit_loop.cli.flags import run_flags, split_flags
from orbit_loop.cli.loops import select_loop
from orbit_loop.cli.running import run_and_exit, write_inline_goal
from orbit_loop.recipes.apex import require_runner


@click.command("apex")
@options.loop_argument
@options.goal_option("What to achieve, as for `run`.")
@options.check_option()
@run_flags
def command(name: str | None, statement: str, checks: tuple[str, ...], **flags: Any) -> None:

    switches, overrides = split_flags(flags)
    overrides |= {"recipe": ("apex",)}
    loop = select_loop(name, statement)

    def prepare() -> None:
        if not loop.state().done:  # a result can be shown without Codex
            require_runner(loop, overrides)
        write_inline_goal(loop, statement, checks, overrides)

    run_and_exit(loop, overrides, switches, prepare)
