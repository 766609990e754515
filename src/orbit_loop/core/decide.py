"""What a loop does next. This file is the loop; the runner only carries out its steps.

An iteration is: the agent, a snapshot, the checks, the gate if it opens, a decision. The rules:

- Whatever happened is settled and saved first, so no stop can lose money or work.
- Every paid step passes through `_call`, and so through the limits and the one retry layer.
- `Done` is recorded in `_gate` and nowhere else.
"""

from msgspec import Struct

from orbit_loop.core import convergence, limits
from orbit_loop.core import events as ev
from orbit_loop.core.breaker import PROBES
from orbit_loop.core.reasons import Reason
from orbit_loop.core.state import State
from orbit_loop.core.text import count, utc
from orbit_loop.core.values import Finding, Role


class Call(Struct, frozen=True):
    role: Role
    iteration: int


class Settle(Struct, frozen=True):
    """Find out what became of a call that a dead Orbit left open."""


class Save(Struct, frozen=True):
    pass


class Check(Struct, frozen=True):
    pass


class Prove(Struct, frozen=True):
    pass


class Survey(Struct, frozen=True):
    pass


class Direct(Struct, frozen=True):
    pass


class RollBack(Struct, frozen=True):
    command: str
    commit: str


class Adopt(Struct, frozen=True):
    commit: str


class Wait(Struct, frozen=True):
    until: float
    why: str


# An event stands for the step of recording it.
Conclusion = ev.Rejected | ev.IterationClosed | ev.Done | ev.Stopped
Step = Call | Settle | Save | Check | Survey | Direct | Prove | RollBack | Adopt | Wait | Conclusion


def decide(state: State, now: float, elapsed: float) -> Step | None:
    """The next step, or None when this run is over."""
    iteration = state.iteration
    if state.stop or state.done:
        return None
    if state.call:
        return Settle()
    if iteration.unsaved:
        return Save()
    if state.adopt:
        return Adopt(state.adopt)
    if stop := limits.out_of_time(state, elapsed) or _asked_to_stop(state, at_once=True):
        return stop

    if iteration.phase == "working":
        step = _call(state, Call("agent", iteration.number), now, elapsed)
        # What an agent wrote before it failed for good is checked like any other work.
        if not (isinstance(step, ev.Stopped) and step.reason is Reason.TOOL_FAILURE and state.changed):
            return step
        if state.trouble.fault and state.trouble.fault.kind == "permanent":
            return step
    if state.results is None:
        return Check()
    if state.plan.steered and state.agenda.tree != state.tree:
        return Survey()
    if _gate_is_open(state):
        return _gate(state, now, elapsed)
    if iteration.phase != "closed":
        return ev.IterationClosed(iteration.number)

    if state.alarm:
        return ev.Stopped(
            state.alarm.reason, state.alarm.detail, state.alarm if state.alarm.fingerprint else None
        )
    if regression := convergence.lasting_regression(state):
        return RollBack(*regression)
    if state.plan.steered and state.direction.iteration <= iteration.number:
        return Direct()
    stop = convergence.going_nowhere(state) or limits.no_iteration_left(state)
    return stop or _call(state, Call("agent", iteration.number + 1), now, elapsed)


def _gate_is_open(state: State) -> bool:
    iteration = state.iteration
    if state.alarm or state.agenda.open:
        return False
    if state.gate_requested:
        return state.green
    if iteration.rejected or iteration.steering_seen < state.steered or not iteration.attempts:
        return False
    if not state.green:
        # The red result is from an earlier iteration, and the agent disputes it.
        return iteration.report.done and not state.changed and state.second_look != state.tree
    if iteration.report.done:
        return True
    return not state.green_from_start and (
        not state.changed
        or state.trend.green + (iteration.phase != "closed") >= state.limits.window
        or limits.no_iteration_left(state) is not None
    )


def _gate(state: State, now: float, elapsed: float) -> Step:
    if state.proof is None:
        return Prove()
    if state.proof.finding:
        return ev.Rejected(state.proof.finding)
    if state.plan.critic:
        if state.verdict is None:
            return _call(state, Call("critic", state.iteration.number), now, elapsed)
        fingerprint = f"critic {state.tree}"
        if state.verdict.verdict != "approve" and fingerprint not in state.approved:
            detail = f"The critic rejected the work: {state.verdict.reason}"
            return ev.Rejected(Finding(Reason.CRITIC_REJECTED, detail, fingerprint))
    return ev.Done(state.tip)


def _call(state: State, call: Call, now: float, elapsed: float) -> Call | Wait | ev.Stopped:
    if stop := limits.out_of_money(state, call.role):
        return stop
    if call.role == "agent" and (stop := _asked_to_stop(state, at_once=False)):
        return stop
    trouble = state.trouble
    message = trouble.fault.message if trouble.fault else "other loops found it down"
    if trouble.fault and trouble.fault.kind == "permanent":
        return ev.Stopped(Reason.TOOL_FAILURE, f"The {call.role} cannot run: {message}")
    if trouble.outage and trouble.outage.failed_probes - trouble.probes_before >= PROBES:
        return ev.Stopped(Reason.CIRCUIT_OPEN, f"{trouble.outage.service} failed {PROBES} probes: {message}")
    if trouble.failures > state.limits.retry_limit:
        return ev.Stopped(
            Reason.TOOL_FAILURE, f"The {call.role} failed {count(trouble.failures, 'time')}: {message}"
        )
    if trouble.retry_at <= now:
        return call
    if limits.out_of_time(state, elapsed + trouble.retry_at - now):
        detail = (
            f"{message}\nThe next attempt is due at {utc(trouble.retry_at)}, past the time limit. "
            "Resume then."
        )
        return ev.Stopped(Reason.LOOP_TIMEOUT, detail)
    return Wait(
        trouble.retry_at, f"{trouble.outage.service} is down: {message}" if trouble.outage else message
    )


def _asked_to_stop(state: State, *, at_once: bool) -> ev.Stopped | None:
    if state.stop_request and (state.stop_request.now or not at_once):
        signal = state.stop_request.signal
        return ev.Stopped(
            Reason.STOPPED, f"Stopped by signal {signal}." if signal else "Stopped on request.", signal=signal
        )
    return None
