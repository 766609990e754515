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
    """Pay for one attempt by the agent or the critic."""

    role: Role
    iteration: int


class ReconcileCall(Struct, frozen=True):
    """Find out what became of a call that a dead Orbit left open."""


class Save(Struct, frozen=True):
    """Commit the worktree as the agent left it."""


class Check(Struct, frozen=True):
    """Run the goal's commands in the worktree."""


class Prove(Struct, frozen=True):
    """Run the gate's free steps: placeholders, a fresh checkout, the user's original tests."""


class ListTasks(Struct, frozen=True):
    """Ask the recipe which of its items are still open."""


class ChooseTask(Struct, frozen=True):
    """Ask the recipe what the next iteration is for."""


class RollBack(Struct, frozen=True):
    """Return to the last commit on which a command passed."""

    command: str
    commit: str


class Adopt(Struct, frozen=True):
    """Bring back work that was set aside, and that a person has approved."""

    commit: str


class Wait(Struct, frozen=True):
    """Sit out a backoff, a usage limit or an outage."""

    until: float
    why: str


# An event stands for the step of recording it.
Conclusion = ev.Rejected | ev.IterationClosed | ev.Done | ev.Stopped
Step = (
    Call
    | ReconcileCall
    | Save
    | Check
    | ListTasks
    | ChooseTask
    | Prove
    | RollBack
    | Adopt
    | Wait
    | Conclusion
)


def decide(state: State, now: float, elapsed: float) -> Step | None:
    """The next step, or None when this run is over."""
    iteration = state.iteration
    if state.stop or state.done:
        return None

    # Secure what has already happened.
    if state.call:
        return ReconcileCall()
    if iteration.unsaved:
        return Save()
    if state.adopt:
        return Adopt(state.adopt)
    if stop := interruption(state, elapsed):
        return stop

    # Finish this iteration.
    if iteration.phase == "working":
        step = _call(state, Call("agent", iteration.number), now, elapsed)
        if not _failed_but_left_work(state, step):
            return step
    if state.results is None:
        return Check()
    if state.plan.steered and state.tasks.tree != state.tree:
        return _survey(state)
    if _gate_is_open(state):
        return _gate(state, now, elapsed)
    if iteration.phase != "closed":
        return ev.IterationClosed(iteration.number)

    # Start the next one, unless something speaks against it.
    if pending_stop := state.pending_stop:
        return ev.Stopped(
            pending_stop.reason, pending_stop.detail, pending_stop if pending_stop.fingerprint else None
        )
    if regression := convergence.lasting_regression(state):
        return RollBack(*regression)
    if state.plan.steered and state.direction.iteration <= iteration.number:
        return ChooseTask()
    if stop := convergence.going_nowhere(state) or limits.no_iteration_left(state):
        return stop
    return _call(state, Call("agent", iteration.number + 1), now, elapsed)


def interruption(state: State, elapsed: float) -> ev.Stopped | None:
    """A stop that waits for nothing."""
    if stop := limits.out_of_time(state, elapsed):
        return stop
    if state.stop_request and state.stop_request.now:
        return _stop_as_asked(state.stop_request)
    return None


def _failed_but_left_work(state: State, step: Step) -> bool:
    """What an agent wrote before it used up its retries is checked like any other work."""
    gave_up = isinstance(step, ev.Stopped) and step.reason is Reason.TOOL_FAILURE
    return gave_up and state.changed and not state.retry.is_permanent


def _survey(state: State) -> ListTasks | ev.IterationClosed:
    iteration = state.iteration
    if iteration.phase != "closed" and iteration.corrected_tree == state.tree:
        # The recipe's correction could not be saved, and asking again would only repeat it.
        return ev.IterationClosed(iteration.number)
    return ListTasks()


def _gate_is_open(state: State) -> bool:
    iteration = state.iteration
    has_unseen_steering = iteration.steering_seen < state.steered
    if state.pending_stop or state.tasks.open or has_unseen_steering:
        return False
    if state.gate_requested:
        return state.green
    if iteration.rejected or not iteration.attempts:
        return False
    if iteration.has_news and not limits.no_iteration_left(state):
        return False  # the agent took its work for complete with a file that the commit lacks
    if not state.green:
        # The red result is from an earlier iteration, and the agent disputes it.
        return iteration.report.done and not state.changed and state.second_look != state.tree
    if iteration.report.done:
        return True
    if state.green_from_start:
        return False  # such checks prove nothing new, so it takes the agent's word

    # The agent has not said DONE, but another iteration is pointless or impossible.
    green_iterations = state.trend.green if iteration.phase == "closed" else state.trend.green + 1
    return (
        not state.changed
        or green_iterations >= state.limits.window
        or limits.no_iteration_left(state) is not None
    )


def _gate(state: State, now: float, elapsed: float) -> Step:
    if state.proof is None:
        return Prove()
    if state.proof.finding:
        return ev.Rejected(state.proof.finding)
    if not state.plan.critic and _passed_before_any_work(state):
        detail = "Every check passed before any work, and with --critic none nothing else judges the work."
        return ev.Stopped(Reason.TOOL_FAILURE, f"{detail}\nAdd a check that fails without it, or a critic.")
    if state.plan.critic:
        if state.verdict is None:
            return _call(state, Call("critic", state.iteration.number), now, elapsed)
        fingerprint = f"critic {state.tree}"
        if state.verdict.verdict != "approve" and fingerprint not in state.approved:
            detail = f"The critic rejected the work: {state.verdict.reason}"
            return ev.Rejected(Finding(Reason.CRITIC_REJECTED, detail, fingerprint))
    return ev.Done(state.tip)


def _passed_before_any_work(state: State) -> bool:
    """The gate also tries checks that were added later on the commit that the loop started from."""
    passed = {result.command for result in state.baseline or () if result.passed}
    return state.reference == state.base and passed.issuperset(state.plan.commands)


def _call(state: State, call: Call, now: float, elapsed: float) -> Call | Wait | ev.Stopped:
    if stop := limits.out_of_money(state, call.role):
        return stop
    retry = state.retry
    delay = retry.delay(now)
    # A plain `orbit stop` lets the iteration have its review, but does not wait for one.
    if state.stop_request and (call.role == "agent" or delay > 0):
        return _stop_as_asked(state.stop_request)
    if stop := _give_up(state, call.role):
        return stop
    if delay <= 0:
        return call
    if limits.out_of_time(state, elapsed + delay):
        due = f"The next attempt is due at {utc(retry.retry_at)}, past the time limit. Resume then."
        return ev.Stopped(Reason.LOOP_TIMEOUT, f"{retry.cause}\n{due}")
    why = f"{retry.outage.service} is down: {retry.cause}" if retry.outage else retry.cause
    return Wait(now + delay, why)


def _give_up(state: State, role: Role) -> ev.Stopped | None:
    retry, cause = state.retry, state.retry.cause
    if retry.is_permanent:
        return ev.Stopped(Reason.TOOL_FAILURE, f"The {role} cannot run: {cause}")
    if retry.outage and retry.outage.failed_probes - retry.probes_before >= PROBES:
        return ev.Stopped(Reason.CIRCUIT_OPEN, f"{retry.outage.service} failed {PROBES} probes: {cause}")
    if retry.failures > state.limits.retry_limit:
        times = count(retry.failures, "time")
        return ev.Stopped(Reason.TOOL_FAILURE, f"The {role} failed {times}: {cause}")
    return None


def _stop_as_asked(request: ev.StopRequested) -> ev.Stopped:
    causes = {0: "on request", 2: "by Ctrl-C"}
    detail = f"Stopped {causes.get(request.signal, f'by signal {request.signal}')}."
    return ev.Stopped(Reason.STOPPED, detail, signal=request.signal)
