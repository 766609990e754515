"""A loop's status. Only this module writes `State.status` and `State.stop`.

    ready ──► running ◄──► waiting
      ▲          ├──► stopped, blocked ──► ready or running, by an action that `STOPS` lists
      │          ├──► needs review ──► the same, or done by `orbit approve`
      │          └──► done ──► merged
      └── discarded ◄── any, by `orbit clean`

No event says that a process has died, so a loop is interrupted only in `observed`.
"""

from orbit_loop.core import events as ev
from orbit_loop.core.reasons import STOPS, Action, Status
from orbit_loop.core.state import State

# For a loop that has neither stopped nor finished. Other events leave it active, or else ready.
_TRANSITIONS: dict[type[ev.Event], Status] = {
    ev.LoopCreated: Status.READY,
    ev.RunStarted: Status.RUNNING,
    ev.Waiting: Status.WAITING,
    ev.Waited: Status.RUNNING,
    ev.FellBack: Status.READY,
    ev.Recovered: Status.READY,
}


def lifts_stop(state: State, event: ev.Event) -> bool:
    """`state` is from before the event."""
    if not state.stop:
        return False
    return bool(_action(state, event) & STOPS[state.stop.reason].lifted_by)


def advance(state: State, event: ev.Event, *, lifted: bool) -> None:
    """`state` has all the other effects of the event."""
    if isinstance(event, ev.Stopped):
        state.stop = event
    elif lifted:
        state.stop = None
    state.status = _status_after(state, event)


def observed(state: State, *, has_process: bool) -> Status:
    """The status that every view shows. `has_process` says whether an Orbit holds the loop's lock."""
    if has_process and state.status is Status.WAITING:
        return Status.WAITING
    if has_process:
        return Status.RUNNING
    if not state.status.is_active:
        return state.status
    if state.has_started:
        return Status.INTERRUPTED
    return Status.READY


def _action(state: State, event: ev.Event) -> Action:
    match event:
        case ev.RunStarted() if event.plan.gate_digest != state.goal.gate_digest:
            return Action.RUN | Action.REVISE
        case ev.RunStarted():
            return Action.RUN
        case ev.Steered():
            return Action.STEER
        case ev.Approved():
            return Action.APPROVE
        case ev.TipMoved() if event.why != "rollback":
            return Action.REVISE
        case ev.Merged() | ev.EffectDone(kind="pull request") if state.done:
            return Action.CLOSE
        case ev.Cleaned() if state.has_unmerged_work:
            return Action.CLOSE
    return Action(0)


def _status_after(state: State, event: ev.Event) -> Status:
    if state.cleaned and not state.done and not state.is_merged:
        return Status.DISCARDED
    if state.stop and state.stop.finished:
        return Status.NEEDS_REVIEW
    if state.stop:
        return STOPS[state.stop.reason].status
    if state.is_merged and (state.done or state.cleaned):
        return Status.MERGED
    if state.done:
        return Status.DONE
    if type(event) in _TRANSITIONS:
        return _TRANSITIONS[type(event)]
    if state.status.is_active:
        return state.status
    return Status.READY
