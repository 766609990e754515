"""Feed events, and compare the step that follows."""

from orbit_loop.core import events as ev
from orbit_loop.core.decide import decide
from orbit_loop.core.fold import fold
from orbit_loop.core.reasons import Reason
from orbit_loop.core.state import State
from orbit_loop.core.steps import Call, ListTasks, Prove, Wait
from orbit_loop.core.values import CheckResult, Fault, Finding, GoalSpec, Limits, Premises, Report

RED, GREEN = (CheckResult("check", 1),), (CheckResult("check", 0),)


def feed(state, *events):
    for event in events:
        fold(state, event)
    return decide(state, now=0, elapsed=0)


def after_one_attempt(ended, *, steered=False):
    """The agent has used the only iteration, and made the check pass."""
    state = State()
    plan = GoalSpec(commands=("check",), critic="haiku", steered=steered)
    feed(
        state,
        ev.LoopCreated("loop", "id", "", "", "main", "base", "base", "old"),
        ev.RunStarted(plan, Limits(max_iterations=1, window=3), Premises()),
        ev.Checked("old", RED),
        ev.CallStarted("agent", "key", 1, "engine"),
        ended,
        ev.Saved("commit", "new"),
        ev.Checked("new", GREEN),
    )
    return state


def test_a_stop_ends_the_wait_for_a_critic():
    state = after_one_attempt(ev.CallEnded("completed", Report(done=True)))
    limited = ev.CallEnded("failed", fault=Fault("usage_limit", "Come back later", retry_at=3600))
    step = feed(
        state, ev.GateRan("commit", results=GREEN), ev.CallStarted("critic", "review", 1, "x"), limited
    )
    assert step == Wait(3600, "Come back later")

    assert feed(state, ev.StopRequested()).reason is Reason.STOPPED


def test_a_plain_stop_lets_a_critic_that_is_ready_review():
    state = after_one_attempt(ev.CallEnded("completed", Report(done=True)))

    assert feed(state, ev.GateRan("commit", results=GREEN), ev.StopRequested()) == Call("critic", 1)


def test_the_failures_of_the_agent_are_not_held_against_the_critic():
    state = after_one_attempt(ev.CallEnded("failed", fault=Fault("crash", "Exit 1")))
    assert feed(state) == Prove()

    assert feed(state, ev.GateRan("commit", results=GREEN)) == Call("critic", 1)


def test_a_correction_that_cannot_be_saved_is_not_made_again():
    state = after_one_attempt(ev.CallEnded("completed", Report(done=True)), steered=True)
    assert feed(state) == ListTasks()

    assert feed(state, ev.Corrected("Unticked"), ev.Saved("commit", "new")) == ev.IterationClosed(1)


def test_a_finding_that_was_approved_during_another_stop_does_not_block_again():
    state = after_one_attempt(ev.CallEnded("completed", Report(done=True)))
    finding = Finding(Reason.PROTECTED_CHANGED, "A test changed.", fingerprint="tests")
    feed(state, ev.Rejected(finding), ev.Rejected(finding), ev.Stopped(Reason.STOPPED, "Stopped on request."))

    assert feed(state, ev.Approved(state.approvable), state.run) == Prove()
