"""The part of `fold` that follows a paid call: its start, its cost, its end, and when to try again."""

from zlib import crc32

from orbit_loop.core import convergence
from orbit_loop.core import events as ev
from orbit_loop.core.reasons import Reason
from orbit_loop.core.state import Iteration, RetryState, State
from orbit_loop.core.values import Fault, Finding

_MOST_DOUBLINGS = 6
_MOST_JITTER = 0.25


def started(state: State, event: ev.CallStarted) -> None:
    state.call = event
    state.calls_started += 1
    if state.spend.key != event.key:
        state.spend.key, state.spend.requests = event.key, {}
    if event.role == "critic":
        state.critic_usd = 0
        return
    if state.iteration.number != event.iteration:
        state.iteration = Iteration(event.iteration, "working", parent=state.tip, start_tree=state.tree)
        state.gate_requested = False
        convergence.begin(state)
    state.iteration.pins = event.pins
    state.iteration.attempts += 1
    state.iteration.unsaved, state.iteration.rejected = True, False
    state.iteration.has_news = False
    state.iteration.steering_seen = state.steered


def spent(state: State, event: ev.Spent) -> None:
    added = state.spend.add(event)
    if not state.call:
        return
    state.spend.sample(added)
    if state.call.role == "critic":
        state.critic_usd += added
        return
    state.iteration.usd = round(state.iteration.usd + added, 9)
    if event.tokens.output and event.certainty != "partial":
        state.retry = RetryState()  # the service answered, so the next failure is a first one


def ended(state: State, event: ev.CallEnded) -> None:
    call, state.call, state.activity = state.call, None, ""
    partial = any(request.certainty == "partial" for request in state.spend.requests.values())
    state.spend.complete &= event.metered and not partial
    if event.fault:
        _failed(state, event.fault, event.at)
    elif event.ending != "interrupted":
        state.retry = RetryState()
    if call:
        state.needs[call.role] = event.needs
    if call and call.role == "critic":
        state.verdict = event.verdict
    else:
        _agent_ended(state, event)


def service_down(state: State, event: ev.ServiceDown) -> None:
    """From here on the breaker's probes count, in place of this loop's own failures."""
    retry = state.retry
    probes_before = retry.probes_before if retry.outage else event.failed_probes
    state.retry = RetryState(
        retry.fault, retry_at=event.retry_at, since=event.at, outage=event, probes_before=probes_before
    )


def _agent_ended(state: State, event: ev.CallEnded) -> None:
    iteration = state.iteration
    iteration.ending, iteration.report, iteration.denied = event.ending, event.report, event.denied
    if event.fault and event.fault.kind == "crash" and state.retry.failures > 1:
        iteration.session = ""  # the stored session may be what crashes it
    if event.ending not in ("failed", "interrupted"):
        iteration.phase = "worked"
        state.notices = []
        state.notes = event.report.notes or state.notes
    if event.report.blocked:
        state.pending_stop = Finding(
            Reason.AGENT_BLOCKED, f"The agent asks for a person: {event.report.blocked}"
        )


def _failed(state: State, fault: Fault, at: float) -> None:
    retry = state.retry
    retry.fault = fault
    if fault.kind != "service":
        retry.outage = None
    if fault.kind != "usage_limit":
        retry.failures += 1
    retry.since = at
    retry.retry_at = max(fault.retry_at, at + _backoff(state))


def _backoff(state: State) -> float:
    doublings = min(max(state.retry.failures - 1, 0), _MOST_DOUBLINGS)
    # A hash in place of a random number, so that a replay gives the same state.
    jitter = crc32(f"{state.spend.key}{state.calls_started}".encode()) / 2**32 * _MOST_JITTER
    return state.limits.retry_backoff * 2.0**doublings * (1 + jitter)
