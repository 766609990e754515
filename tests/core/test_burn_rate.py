from orbit_loop.core import events as ev
from orbit_loop.core.decide import decide
from orbit_loop.core.fold import fold
from orbit_loop.core.limits import cut_off
from orbit_loop.core.state import State
from orbit_loop.core.steps import Call
from orbit_loop.core.values import CheckResult, GoalSpec, Limits, Premises


def test_a_burst_ends_the_call_and_blocks_until_it_is_approved():
    state, started = (
        State(),
        ev.RunStarted(GoalSpec(commands=("check",)), Limits(max_iterations=9, window=3), Premises()),
    )
    red = ev.Checked("tree", (CheckResult("check", 1),))
    for event in (ev.LoopCreated("loop", "id", "", "", "", "", "base", "tree"), started, red):
        fold(state, event)
    fold(state, ev.CallStarted("agent", "key", 1, "engine"))
    second = 0
    while not cut_off(state, second):
        second += 10
        fold(state, ev.Spent(str(second), 0.01 if second <= 900 else 0.5, elapsed=second))
    for event in (ev.CallEnded("capped"), ev.Saved("base", "tree"), ev.IterationClosed(1)):
        fold(state, event)

    stop = decide(state, second, second)
    assert (second, stop.reason) == (920, "BURN_RATE_ANOMALY")
    for event in (stop, started):
        fold(state, event)
    assert decide(state, second, second) is None
    for event in (ev.Approved(stop.finding), started, red):
        fold(state, event)
    assert decide(state, second, second) == Call("agent", 2)
