"""The part of `fold` that follows a paid call: its start, its cost, its end, and when to try again."""

from zlib import crc32

from msgspec.structs import replace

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
        state.spend.key = event.key
        state.spend.requests = {}
    if event.role == "critic":
        state.spend.critic_usd = 0
        return
    if state.iteration.number != event.iteration:
        state.iteration = Iteration(event.iteration, "working", parent=state.tip, start_tree=state.tree)
        convergence.begin(state)
    state.iteration.pins = event.pins
    state.iteration.attempts += 1
    state.iteration.unsaved = True
    state.inbox.has_set_aside_news = False
    state.inbox.steering_sent = len(state.inbox.steering)


def spent(state: State, event: ev.Spent) -> None:
    added = state.spend.add(event)
    if not state.call:
        return
    state.spend.sample(added)
    if state.call.role == "critic":
        state.spend.critic_usd += added
        return
    state.iteration.usd = round(state.iteration.usd + added, 9)
    is_answer = event.tokens.output or (event.calls and event.certainty == "exact")
    if is_answer:
        state.inbox.steering_seen = state.inbox.steering_sent
    if event.tokens.output and event.certainty != "partial":
        state.retry = RetryState()  # the service answered, so the next failure is a first one


def ended(state: State, event: ev.CallEnded) -> None:
    call = state.call
    state.call = None
    state.activity = ""
    is_partial = any(request.certainty == "partial" for request in state.spend.requests.values())
    if is_partial or not event.metered:
        state.spend.complete = False
    if event.fault:
        _failed(state, event.fault, event.at)
    elif event.ending != "interrupted":
        state.retry = RetryState()
    if call:
        state.spend.next_request[call.role] = event.needs
    if call and call.role == "critic":
        state.gate.verdict = event.verdict
        state.gate.earlier_verdict = event.verdict or state.gate.earlier_verdict
    else:
        _agent_ended(state, event)


def service_down(state: State, event: ev.ServiceDown) -> None:
    """From here on the breaker's probes count, in place of this loop's own failures."""
    probes_before = event.failed_probes
    if state.retry.outage:
        probes_before = state.retry.probes_before
    state.retry = RetryState(
        state.retry.fault, retry_at=event.retry_at, since=event.at, outage=event, probes_before=probes_before
    )


def _agent_ended(state: State, event: ev.CallEnded) -> None:
    iteration, inbox = state.iteration, state.inbox
    iteration.ending = event.ending
    iteration.report = event.report
    iteration.denied = event.denied
    if event.fault and event.fault.kind == "crash" and state.retry.failures > 1:
        iteration.session = ""  # the stored session may be what crashes it
    if event.ending not in ("failed", "interrupted"):
        iteration.phase = "worked"
        inbox.notices = []
        inbox.notes = event.report.notes or inbox.notes
    state.gate.declaration = event.report.review or state.gate.declaration
    if event.ending == "completed":
        inbox.steering_seen = inbox.steering_sent
    if state.goal.delegates:
        state.tasks = replace(state.tasks, tree="")  # children can settle a task without changing a file
    if event.report.blocked:
        detail = f"The agent asks for a person: {event.report.blocked}"
        state.pending_stop = Finding(Reason.AGENT_BLOCKED, detail)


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
