"""Stop, steer or approve a loop, which may be running."""

from collections.abc import Callable

from orbit_loop.artifacts.folder import LoopFolder
from orbit_loop.core.decide import after_approval
from orbit_loop.core.errors import Refusal
from orbit_loop.core.events import Approved, Event, Steered, StopRequested
from orbit_loop.core.fold import fold
from orbit_loop.core.reasons import Status
from orbit_loop.core.state import State
from orbit_loop.core.text import plain
from orbit_loop.core.values import Finding
from orbit_loop.journal import lock, outbox
from orbit_loop.process.secrets import mask
from orbit_loop.runner.job import is_as_judged, load_job
from orbit_loop.workspace.loops import Loop

STEERING_LIMIT = 4000
ALL_STEERING_LIMIT = 100_000


def stop(loop: Loop, *, now: bool) -> bool:
    """Ask the loop to stop. Return False if it is not running."""
    if not lock.is_running(loop.records):
        return False
    _append(loop, StopRequested(now))
    return True


def describe_stop(loop: Loop, *, now: bool) -> str:
    if now:
        return f"{loop.name} stops now."
    return f"{loop.name} stops after this iteration."


def steer(loop: Loop, text: str) -> State:
    text = plain(text).strip()
    if not 0 < len(text) <= STEERING_LIMIT:
        raise Refusal(
            f"Steering must be 1 to {STEERING_LIMIT} characters long.", "Put longer guidance in goal.md."
        )
    return _append(loop, Steered(mask(text)), _require_steerable)


def _require_steerable(loop: Loop, state: State) -> None:
    if state.done and (state.is_merged or state.cleaned):
        raise Refusal(
            f"{loop.name} is DONE, and its branch is closed.",
            f"To ask for more, edit {loop.goal_file} and run the loop again.",
        )
    if sum(map(len, state.inbox.steering)) > ALL_STEERING_LIMIT:
        raise Refusal(
            f"{loop.name} has over {ALL_STEERING_LIMIT:,} characters of steering, all of it in each prompt.",
            "Put further guidance in goal.md.",
        )


def approve(loop: Loop, was_shown: Callable[[Finding], bool] = lambda _: True) -> Finding:
    state = loop.state()
    if lock.is_running(loop.records):
        raise Refusal(
            f"{loop.name} is still running, so its finding may change.",
            f"Stop it first: orbit stop {loop.name}",
        )
    finding = state.approvable
    if not finding:
        if state.gate.finding:
            cause = "A failing check cannot be approved, nor a failing test that was weakened or removed."
        else:
            cause = f"{loop.name} has no finding to approve."
        raise Refusal(cause, f"See its status: orbit status {loop.name}")
    if not was_shown(finding):
        raise Refusal("The finding has changed since it was shown.", "Read the new one first.")
    needs_only_this = state.status is Status.NEEDS_REVIEW and is_as_judged(load_job(loop, {}), state)
    approved = Approved(finding)
    _append(loop, approved)
    fold(state, approved)
    done = after_approval(state)
    if needs_only_this and done:
        _append(loop, done, _require_no_news)
    return finding


def _require_no_news(loop: Loop, state: State) -> None:
    if state.inbox.has_unseen_steering:
        raise Refusal(f"{loop.name} is approved, but has just been steered.", f"Go on: orbit run {loop.name}")


def _append(loop: Loop, event: Event, validate: Callable[[Loop, State], None] = lambda *_: None) -> State:
    if outbox.is_remote(loop.records):
        validate(loop, loop.state())
        outbox.post(loop.records, event)
        return loop.state()
    with loop.open_journal() as journal:
        if not lock.is_running(loop.records):  # a running loop writes its own files
            journal.listeners.append(LoopFolder(loop.folder, load_job(loop, {}).settings).project)
        validate(loop, journal.state)
        while not journal.append(event, journal.state.elapsed, if_current=True):
            validate(loop, journal.state)
        return journal.state
