"""A call that was left open on a machine that is gone. Its output, transcript and edits went with it."""

from orbit_loop.core import events as ev
from orbit_loop.core.state import State

_LARGEST_RESERVATION = 1.0


def reservation(state: State) -> float:
    """The most that a worker may have spent without having published it.

    Small, so a loss leaves room to finish.
    """
    return min((state.limits.budget or float("inf")) / 10, _LARGEST_RESERVATION)


def write_off(state: State) -> list[ev.Event]:
    if not state.call:
        return []
    events: list[ev.Event] = [
        ev.Noted("The worker was lost during a call, so its reservation is counted as spent."),
        ev.Spent(f"reservation {state.calls_started}", reservation(state), certainty="guessed", calls=0),
        ev.CallEnded("interrupted", metered=False),
    ]
    iteration = state.iteration
    if iteration.unsaved:
        events.append(ev.Saved(state.tip, state.tree, iteration.changed, iteration.changed_count))
    return events
