"""`orbit run A B C`: run several loops at once, and summarise how they ended."""

import math
import shlex
import sys
from collections.abc import Sequence
from typing import NoReturn

from orbit_loop.artifacts import footer
from orbit_loop.cli.flags import Switches
from orbit_loop.cli.loops import select_loop
from orbit_loop.config.resolve import CliOverrides
from orbit_loop.config.settings import DECLARED
from orbit_loop.core import limits, schedule
from orbit_loop.core.errors import Refusal
from orbit_loop.core.reasons import Reason
from orbit_loop.core.state import State
from orbit_loop.core.status import observed
from orbit_loop.process.secrets import mask
from orbit_loop.recipes.several import run_several
from orbit_loop.views.loop_state import state_of
from orbit_loop.views.summary import headline, next_command
from orbit_loop.views.terminal import print_json, say, table
from orbit_loop.workspace.loops import Loop


def run_several_and_exit(
    names: Sequence[str], jobs: int | None, overrides: CliOverrides, switches: Switches
) -> NoReturn:
    if switches.detach or switches.merge or switches.temporal:
        raise Refusal(
            "--detach, --merge and --temporal are for one loop at a time.", "Run each loop by itself."
        )
    loops = _select_loops(names)
    width = max(len(loop.name) for loop in loops)

    def show(name: str, line: str) -> None:
        say(f"{name:<{width}} | {line}", err=True)

    parent = run_several(loops, overrides, jobs or len(loops), show, pull_request=switches.pull_request)
    states = {loop: state_of(loop) for loop in loops}
    resume = _resume_command(loops, jobs, overrides, switches, parent)
    if resume:
        say(f"\nNext: {resume}", "heading", err=True)
    if switches.as_json:
        print_json([footer.as_json(state, loop.folder, running=False) for loop, state in states.items()])
    else:
        _summarise(states, parent, step_complete=switches.step_complete)
    sys.exit(schedule.exit_code(parent))


def _select_loops(names: Sequence[str]) -> list[Loop]:
    by_goal_file = {}  # so that a loop that is named twice runs once
    for name in names:
        loop = select_loop(name)
        by_goal_file[loop.goal_file] = loop
    loops = list(by_goal_file.values())
    if len({loop.name for loop in loops}) < len(loops):
        raise Refusal("Two of these loops have the same name.", "Rename one of their folders.")
    return loops


def _waits_for_parent(parent: State, name: str) -> bool:
    """Run by itself, such a loop would lack the flags that were given, or the shared cap."""
    ending = parent.children.by_name[name].ending
    return ending is None or (ending.reason is Reason.USD_PER_RUN_CAP and _is_at_cap(parent))


def _is_at_cap(parent: State) -> bool:
    return limits.out_of_money(parent, "agent") is not None


def _resume_command(
    loops: Sequence[Loop], jobs: int | None, overrides: CliOverrides, switches: Switches, parent: State
) -> str:
    """Empty if each loop can go on by itself."""
    if not any(_waits_for_parent(parent, loop.name) for loop in loops):
        return ""
    settings = dict(overrides)
    settings.pop("notify", None)  # its URL holds a token
    if _is_at_cap(parent):
        settings["budget"] = (str(math.ceil(parent.spend.usd * 2)),)
    words = ["orbit", "run", *(loop.argument for loop in loops)]
    for name, texts in settings.items():
        words += [shlex.quote(f"{DECLARED[name].flag}={text}") for text in texts]
    if jobs:
        words.append(f"--jobs={jobs}")
    if switches.pull_request:
        words.append("--pr")
    return mask(" ".join(words))


def _summarise(states: dict[Loop, State], parent: State, *, step_complete: bool) -> None:
    rows = []
    for loop, state in states.items():
        title = headline(state, observed(state, has_process=False))
        command = next_command(state, loop.argument)
        if _waits_for_parent(parent, loop.name):
            command = "the command above"
        rows.append((state.name, title, footer.cost(state), command))
    say()
    table(("LOOP", "STATUS", "COST", "NEXT"), rows)
    say()
    if step_complete:
        for state in states.values():
            say(footer.step_complete(state))
    say(footer.footer_of_several(list(states.values())))
