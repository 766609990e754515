"""What a loop does next. This file is the loop; the runner only carries out its steps.

An iteration is: the agent, a snapshot, the checks, the gate if it opens, a decision. The rules:

- Whatever happened is reconciled and saved first, so no stop can lose money or work.
- Every paid step passes through `_call`, and so through the limits and the one retry layer.
- The gate stays shut until the agent has seen all steering, and only `_gate` says `Done`.
- A finding that a person could accept goes back to the agent once at most. Then the work is finished.
"""

from msgspec.structs import replace

from orbit_loop.core import convergence, limits, review, stops
from orbit_loop.core import events as ev
from orbit_loop.core.reasons import Reason
from orbit_loop.core.state import State
from orbit_loop.core.steps import (
    Adopt,
    Call,
    Check,
    ChooseTask,
    ListTasks,
    Prove,
    ReconcileCall,
    RollBack,
    Save,
    Step,
    Wait,
)
from orbit_loop.core.text import one_line, utc
from orbit_loop.core.values import Finding


def decide(state: State, now: float, elapsed: float) -> Step | None:
    """The next step, or None when this run is over."""
    if state.failure:
        return stops.after_failure(state, elapsed)
    if not state.status.is_active:
        return None
    unfinished = unfinished_step(state)
    if unfinished:
        return unfinished
    if state.gate.adopt:
        return Adopt(state.gate.adopt)
    return (
        stops.interruption(state, elapsed)
        or _finish_iteration(state, now, elapsed)
        or _start_iteration(state, now, elapsed)
    )


def after_approval(state: State) -> ev.Done | None:
    """DONE, if the approval was all that the work lacked. Nothing has to run for that."""
    if state.stop or state.results is None or not _gate_is_open(state):
        return None
    step = _gate(state, state.at, state.elapsed)
    if isinstance(step, ev.Done):
        return step
    return None


def unfinished_step(state: State) -> ReconcileCall | Save | None:
    """What secures the money and the work of a call. It comes before all else, a new run's settings too."""
    if state.call:
        return ReconcileCall()
    if state.iteration.unsaved:
        return Save()
    return None


def _finish_iteration(state: State, now: float, elapsed: float) -> Step | None:
    iteration = state.iteration
    if iteration.phase == "working":
        step = _call(state, Call("agent", iteration.number), now, elapsed)
        if not _failed_but_left_work(state, step):
            return _or_fall_back(state, step)
    if state.results is None:
        return Check(for_gate=_is_claimed(state))
    if state.goal.has_tasks and state.tasks.tree != state.tree:
        if iteration.phase != "closed" and iteration.corrected_tree == state.tree:
            # The recipe's correction could not be saved, and asking again would only repeat it.
            return ev.IterationClosed(iteration.number)
        return ListTasks()
    if _gate_is_open(state):
        return _gate(state, now, elapsed)
    if iteration.phase != "closed":
        return ev.IterationClosed(iteration.number)
    return None


def _start_iteration(state: State, now: float, elapsed: float) -> Step:
    number = state.iteration.number + 1
    if state.pending_stop:
        return stops.for_finding(state.pending_stop)
    regression = convergence.lasting_regression(state)
    if regression:
        return RollBack(*regression)
    if state.goal.has_tasks and state.task.iteration < number:
        return ChooseTask()
    stop = convergence.going_nowhere(state) or limits.no_iteration_left(state) or limits.task_too_dear(state)
    if stop:
        return replace(stop, detail=stop.detail + state.task.unresolved)
    return _or_fall_back(state, _call(state, Call("agent", number), now, elapsed))


def _failed_but_left_work(state: State, step: Step) -> bool:
    """What an agent wrote before it used up its retries is checked like any other work."""
    gave_up = isinstance(step, ev.Stopped) and step.reason is Reason.TOOL_FAILURE
    return gave_up and state.changed and not state.retry.is_permanent


def _or_fall_back(state: State, step: Step) -> Step:
    """In place of a stop for the agent's engine, the run goes on with its standby, if it has one."""
    if not (isinstance(step, ev.Stopped) and step.error == "engine" and state.run.standby):
        return step
    return ev.FellBack(takes_over(state.run.standby, state.run.premises.engine, step.detail))


def takes_over(standby: str, engine: str, cause: str) -> str:
    return f"{standby} takes over from {engine}. {one_line(cause, 300)}"


def _is_claimed(state: State) -> bool:
    if state.gate.admission == "earned":
        return state.iteration.report.done
    return state.gate.admission == "now"


def _gate_is_open(state: State) -> bool:
    if state.pending_stop or state.tasks.open or state.inbox.has_unseen_steering:
        return False
    if state.gate.admission == "now":
        return state.green
    if state.gate.admission == "never" or not state.iteration.attempts:
        return False
    return _has_earned_the_gate(state)


def _has_earned_the_gate(state: State) -> bool:
    iteration = state.iteration
    is_last_iteration = limits.no_iteration_left(state) is not None
    if state.inbox.has_set_aside_news and not is_last_iteration:
        return False  # the agent took its work for complete with a file that the commit lacks
    if not state.green:
        # The red result is from an earlier iteration, and the agent disputes it.
        return iteration.report.done and not state.changed and state.gate.confirmed_red != state.tree
    if iteration.report.done:
        return True
    if state.gate.finding and state.gate.finding.parts:
        return True  # it was told what a person will be asked to accept, and has left the work as it is
    if state.checks.green_from_start:
        return False  # such checks prove nothing new, so it takes the agent's word

    # The agent has not said DONE, but another iteration is pointless or impossible.
    green_iterations = state.trend.green
    if iteration.phase != "closed":
        green_iterations += 1
    return not state.changed or green_iterations >= state.limits.window or is_last_iteration


def _gate(state: State, now: float, elapsed: float) -> Step:
    gate = state.gate
    if gate.run is None:
        return Prove()
    if gate.run.finding:
        return ev.Rejected(gate.run.finding)
    findings = review.open_findings(state)
    if findings and review.goes_back(state, findings):
        return ev.Rejected(findings)
    if state.goal.critic:
        if gate.verdict is None:
            return _call(state, Call("critic", state.iteration.number), now, elapsed)
        fingerprint = f"critic {state.tree}"
        if gate.verdict.verdict == "reject" and not gate.is_approved(fingerprint):
            detail = f"The critic rejected the work: {gate.verdict.reason}"
            return ev.Rejected(Finding(Reason.CRITIC_REJECTED, detail, fingerprint))
    elif state.reference == state.base and state.checks.passed_at_start(state.goal.commands):
        # The gate also tries checks that were added later on the commit that the loop started from.
        return stops.NOTHING_JUDGES
    if findings:
        return ev.Stopped(findings.reason, findings.detail, findings, finished=True)
    return ev.Done(state.tip)


def _call(state: State, call: Call, now: float, elapsed: float) -> Call | Wait | ev.Stopped:
    retry = state.retry
    delay = retry.delay(now)
    stop = limits.out_of_money(state, call.role)
    # A plain `orbit stop` lets the iteration have its review, but does not wait for one.
    if not stop and state.stop_request and (call.role == "agent" or delay > 0):
        stop = stops.as_asked(state.stop_request)
    if not stop:
        stop = stops.out_of_retries(state, call.role)
    if stop:
        return stop
    if delay <= 0:
        return call
    if limits.out_of_time(state, elapsed + delay):
        due = f"The next attempt is due at {utc(retry.retry_at)}, past the time limit. Resume then."
        return ev.Stopped(Reason.LOOP_TIMEOUT, f"{retry.cause}\n{due}")
    if retry.outage:
        return Wait(now + delay, f"{retry.outage.service} is down: {retry.cause}")
    return Wait(now + delay, retry.cause)
