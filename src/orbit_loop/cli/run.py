from functools import partial
from typing import Any

import click

from orbit_loop.cli import options
from orbit_loop.cli.flags import run_flags, split_flags
from orbit_loop.cli.loops import select_loop
from orbit_loop.cli.running import run_and_exit, write_inline_goal
from orbit_loop.cli.several import run_several_and_exit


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
@run_flags
def command(
    names: tuple[str, ...], statement: str, checks: tuple[str, ...], jobs: int | None, **flags: Any
) -> None:
    """LOOP is a name, a folder or a goal.md. The same command typed again resumes. With several loops,
    --budget is one cap over all of them.
    """
    switches, overrides = split_flags(flags)
    if len(names) > 1:
        if statement or checks:
            raise click.UsageError("-g and -c are for one loop. Put a goal of several words in quotes.")
        run_several_and_exit(names, jobs, overrides, switches)
    name = names[0] if names else None
    loop = select_loop(name, statement)
    prepare = partial(write_inline_goal, loop, statement, checks, overrides)
    run_and_exit(loop, overrides, switches, prepare)
