"""What the core can ask the runner to do. The runner records the outcome of each step as events."""

from msgspec import Struct

from orbit_loop.core import events as ev
from orbit_loop.core.values import Role


class Call(Struct, frozen=True):
    """Pay for one attempt by the agent or the critic."""

    role: Role
    iteration: int


class ReconcileCall(Struct, frozen=True):
    """Find out what became of a call that a dead Orbit left open."""


class Wait(Struct, frozen=True):
    """Wait out a backoff, a usage limit or an outage."""

    until: float
    why: str


class Save(Struct, frozen=True):
    """Commit the worktree as the agent left it."""


class RollBack(Struct, frozen=True):
    """Return to the last commit on which a command passed."""

    command: str
    commit: str


class Adopt(Struct, frozen=True):
    """Bring back work that was set aside, and that a person has approved."""

    commit: str


class Check(Struct, frozen=True):
    """Run the goal's commands in the worktree."""

    for_gate: bool = False  # the gate is next if they pass, so its fresh checkout is tried first


class Prove(Struct, frozen=True):
    """Run the gate's free steps: a fresh checkout, the original tests, fail-before, a reading of the diff."""


class ListTasks(Struct, frozen=True):
    """Ask the recipe which of its tasks are still open."""


class ChooseTask(Struct, frozen=True):
    """Ask the recipe what the next iteration is for."""


class StartChild(Struct, frozen=True):
    """Start a child loop in a process of its own."""

    name: str


class AwaitChild(Struct, frozen=True):
    """Wait until one of the running child loops ends."""


# An event stands for the step of recording it.
Conclusion = ev.Rejected | ev.IterationClosed | ev.FellBack | ev.Done | ev.Stopped
Step = (
    Call
    | ReconcileCall
    | Wait
    | Save
    | RollBack
    | Adopt
    | Check
    | Prove
    | ListTasks
    | ChooseTask
    | Conclusion
)
