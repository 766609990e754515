"""The state to show for a loop. A loop that has never run has no journal, so its goal comes from goal.md."""

from msgspec.structs import replace

from orbit_loop.core.state import State
from orbit_loop.core.values import GoalSpec
from orbit_loop.workspace.loops import Loop


def state_of(loop: Loop) -> State:
    state = loop.state()
    if not state.goal.commands:
        state.loop = replace(state.loop, name=loop.name)
        state.run = replace(state.run, plan=goal_from_file(loop))
    return state


def goal_from_file(loop: Loop) -> GoalSpec:
    # Importing the Markdown parser would slow down `orbit status` for every loop that has run.
    from orbit_loop.runner.job import load_job

    return load_job(loop, {}).goal_spec("")
