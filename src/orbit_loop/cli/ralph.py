from pathlib import Path
from typing import Any

import click

from orbit_loop.cli import options
from orbit_loop.cli.flags import run_flags, split_flags
from orbit_loop.cli.loops import select_loop
from orbit_loop.cli.running import run_and_exit
from orbit_loop.core.errors import Refusal
from orbit_loop.goal.proposals import propose_checks
from orbit_loop.recipes.ralph.layout import find_layout, write_starter_set
from orbit_loop.runner.job import write_goal
from orbit_loop.views.terminal import say


@click.command("ralph")
@options.loop_argument
@click.option(
    "--init", is_flag=True, help="Write a starter PROMPT.md, fix_plan.md and AGENTS.md here, and stop."
)
@options.check_option("A command that must pass. By default those that the project suggests.")
@run_flags
def command(name: str | None, init: bool, checks: tuple[str, ...], **flags: Any) -> None:
    loop = select_loop(name or "ralph")
    cwd = Path.cwd().resolve()
    if init:
        _write_starter_files(cwd)
        return
    switches, overrides = split_flags(flags)
    layout = find_layout(loop.repository.root, loop.stored(cwd))
    overrides |= {"recipe": ("ralph",), "recipe_input": (layout.folder,)}

    def prepare() -> None:
        if checks or not loop.goal_file.exists():
            statement = f"Carry out {layout.build_prompt or layout.plan}"
            write_goal(loop, statement, checks or _proposed_checks(cwd), overrides, cwd)

    run_and_exit(loop, overrides, switches, prepare)


def _write_starter_files(folder: Path) -> None:
    written = [path.name for path in write_starter_set(folder)]
    if written:
        say(f"Wrote {', '.join(written)}", "good")
    else:
        say("The starter files are here already.", "good")
    say('Next: say what to build in PROMPT.md, then: orbit ralph -c "your test command"')


def _proposed_checks(folder: Path) -> tuple[str, ...]:
    checks = tuple(check for _, check in propose_checks(folder))
    if not checks:
        raise Refusal(
            "A promise is not believed, so Ralph needs a check.",
            'Give one: orbit ralph -c "your test command"',
        )
    return checks
