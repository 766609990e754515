"""`orbit run A B C`."""

import sys
from collections.abc import Sequence
from typing import NoReturn

from orbit_loop.artifacts import footer
from orbit_loop.cli import options
from orbit_loop.cli.run import Switches
from orbit_loop.config.resolve import CliOverrides
from orbit_loop.core.errors import Refusal
from orbit_loop.core.state import State
from orbit_loop.core.text import usd
from orbit_loop.orchestration.several import Several
from orbit_loop.runner.job import state_of
from orbit_loop.views.summary import headline, next_command
from orbit_loop.views.terminal import say, table
from orbit_loop.workspace.loops import Loop


def run_several(
    names: Sequence[str], at_once: int | None, overrides: CliOverrides, switches: Switches, *, rivals: bool
) -> NoReturn:
    if switches.detach or switches.merge or switches.temporal:
        raise Refusal(
            "--detach, --merge and --temporal are for one loop at a time.", "Run each loop by itself."
        )
    loops = list({loop.goal_file: loop for loop in map(options.the_loop, names)}.values())
    if len({loop.name for loop in loops}) < len(loops):
        raise Refusal("Two of these loops have the same name.", "Rename one of their folders.")
    several = Several(loops, overrides, pull_request=switches.pull_request, rivals=rivals)
    width = max(len(loop.name) for loop in loops)
    several.run(at_once or len(loops), lambda name, line: say(f"{name:<{width}} | {line}", err=True))

    states = [state_of(loop) for loop in loops]
    if switches.as_json:
        options.print_json(
            [
                footer.as_json(state, loop.folder, running=False)
                for loop, state in zip(loops, states, strict=True)
            ]
        )
    else:
        _summarise(loops, states, step_complete=switches.step_complete)
    sys.exit(several.exit_code)


def _summarise(loops: Sequence[Loop], states: Sequence[State], *, step_complete: bool) -> None:
    rows = [
        (state.name, headline(state, running=False), footer.cost(state), next_command(state, loop.argument))
        for loop, state in zip(loops, states, strict=True)
    ]
    say()
    table(("LOOP", "STATUS", "COST", "NEXT"), rows)
    say()
    done = sum(state.status == "DONE" for state in states)
    spent = sum(state.spend.usd for state in states)
    status = "DONE" if done == len(states) else "CONTINUE"
    blocks = "".join(map(footer.step_complete, states)) if step_complete else ""
    say(blocks + footer.lines(status, f"{done} of {len(states)} loops are DONE; {usd(spent)}"))
