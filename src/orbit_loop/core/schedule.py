"""What a parent does next about its child loops. This is `decide` for many loops.

A queued child starts, in the order of the queue, once all of these hold:

- fewer than `jobs` children are running;
- each child that it comes after is DONE;
- no child whose scope overlaps its own is running;
- the parent has not been told to stop, and has money left. A child that is DONE already needs none.
"""

from orbit_loop.core import events as ev
from orbit_loop.core import limits, stops
from orbit_loop.core.errors import EXIT_BLOCKED, EXIT_BUG, EXIT_LIMIT, EXIT_REFUSED, EXIT_SIGNAL
from orbit_loop.core.reasons import Reason
from orbit_loop.core.state import Child, State
from orbit_loop.core.steps import AwaitChild, StartChild


def next_step(state: State, elapsed: float) -> StartChild | AwaitChild | None:
    """None when no child is running and none can start."""
    running = {child.spec.name for child in state.children.in_phase("running")}
    if len(running) < state.children.jobs:
        for child in state.children.in_phase("queued"):
            if running.isdisjoint(child.spec.overlaps) and not obstacle(state, child, elapsed):
                return StartChild(child.spec.name)
    if running:
        return AwaitChild()
    return None


def obstacle(state: State, child: Child, elapsed: float) -> str:
    """Why a queued child may not start, even with nothing else running. Empty if it may."""
    if stops.interruption(state, elapsed):
        return "the run was stopped"
    unfinished = [name for name in child.spec.after if not _is_done(state.children.by_name[name])]
    if unfinished:
        return f"it needs {', '.join(unfinished)} to be DONE"
    if not child.spec.is_done and limits.out_of_money(state, "agent"):
        return "the shared budget is used up"
    return ""


def must_stop_children(state: State, elapsed: float) -> bool:
    """Not at a cap. Each child stops at that by itself, and can then say why."""
    if stops.interruption(state, elapsed):
        return True
    stop = limits.out_of_money(state, "agent")
    return stop is not None and stop.reason is Reason.BURN_RATE_ANOMALY


def shared_budget(state: State) -> float | None:
    """The most that the parent's spend may come to. Each child holds itself to it while it runs."""
    allowance = limits.allowance(state, "agent")
    if allowance is None:
        return None
    return round(state.spend.usd + allowance, 9)


def exit_code(state: State) -> int:
    """For a parent that has concluded: that of its own signal, or else the worst of its children's."""
    if state.stop and state.stop.signal:
        return EXIT_SIGNAL + state.stop.signal
    worst = _worst_ending(state)
    if worst:
        return worst.exit_code
    if state.stop:
        return EXIT_LIMIT
    return 0


def _worst_ending(state: State) -> ev.ChildEnded | None:
    """A bug is the worst, then a block, a signal, a refusal and a limit. None if no child ended badly."""
    endings = [child.ending for child in state.children.in_phase("ended") if child.ending]
    failures = [ending for ending in endings if ending.exit_code]
    return min(failures, key=_rank, default=None)


def conclusion(state: State, elapsed: float) -> ev.Done | ev.Stopped:
    """The end of a run of a parent that has no work but its children."""
    stop = stops.interruption(state, elapsed)
    if stop:
        return stop
    worst = _worst_ending(state)
    if worst:
        return ev.Stopped(worst.reason or Reason.TOOL_FAILURE, f"{worst.name} exited with {worst.exit_code}.")
    if state.children.in_phase("queued"):
        return ev.Stopped(Reason.USD_PER_RUN_CAP, "The shared budget is used up.")
    return ev.Done(state.tip)


def _is_done(child: Child) -> bool:
    return child.ending is not None and (
        child.ending.exit_code == 0 or child.ending.reason is Reason.MERGE_FAILED
    )


def _rank(ending: ev.ChildEnded) -> int:
    worst_first = (EXIT_BUG, EXIT_BLOCKED, EXIT_SIGNAL, EXIT_REFUSED, EXIT_LIMIT)
    code = min(ending.exit_code, EXIT_SIGNAL)
    if code not in worst_first:
        return 0
    return worst_first.index(code)
