from functools import partial
from typing import Any

import click

from orbit_loop.cli import options
from orbit_loop.cli.flags import run_flags, split_flags
from orbit_loop.cli.loops import select_loop
from orbit_loop.cli.running import run_and_exit, write_inline_goal


@click.command("summit")
@options.loop_argument
@options.goal_option("What to review and improve. Writes goal.md.")
@options.check_option()
@run_flags
def command(name: str | None, statement: str, checks: tuple[str, ...], **flags: Any) -> None:
    """It is DONE when the checks pass and no two engines report the same critical finding. An iteration is
    one round, and there are at most 3 unless mission_charter.yaml or --max-iterations says otherwise.
    """
    switches, overrides = split_flags(flags)
    overrides["recipe"] = ("summit",)
    loop = select_loop(name, statement)
    prepare = partial(write_inline_goal, loop, statement, checks, overrides)
    run_and_exit(loop, overrides, switches, prepare)
