"""Which child loop starts next, and how their parent ends."""

import pytest

from orbit_loop.core import events as ev
from orbit_loop.core import schedule
from orbit_loop.core.reasons import Reason
from orbit_loop.core.steps import AwaitChild, StartChild
from orbit_loop.core.values import ChildSpec
from tests.core.histories import agent, iteration, replay, start, stop, table

A, B, C = ChildSpec("a"), ChildSpec("b"), ChildSpec("c")
B_AFTER_A = ChildSpec("b", after=("a",))
B_OVERLAPS_A = ChildSpec("b", overlaps=("a",))
STOP_NOW = ev.StopRequested(now=True)


def queued(*children, jobs=2, **settings):
    return [start(**settings), ev.ChildrenQueued(children, jobs)]


def running(*names):
    return [ev.ChildStarted(name) for name in names]


def ran(name, exit_code=0, reason=None, usd=0):
    return [ev.ChildStarted(name), ev.Spent(name, usd), ev.ChildEnded(name, exit_code, reason)]


@table(
    {
        "children start in order": (queued(B, A), StartChild("b")),
        "side by side": ([queued(A, B, C), running("a")], StartChild("b")),
        "up to the number of jobs": ([queued(A, B, C), running("a", "b")], AwaitChild()),
        "an end frees a job": ([queued(A, B, C), running("b"), ran("a")], StartChild("c")),
        "so does a failure": ([queued(A, B, jobs=1), ran("a", 4)], StartChild("b")),
        "the last one is awaited": ([queued(A), running("a")], AwaitChild()),
        "then nothing is left": ([queued(A), ran("a")], None),
        "a child waits for its prerequisite": ([queued(A, B_AFTER_A), running("a")], AwaitChild()),
        "whatever their order": (queued(B_AFTER_A, A), StartChild("a")),
        "until it is DONE": ([queued(A, B_AFTER_A), ran("a")], StartChild("b")),
        "and never starts if it is not": ([queued(A, B_AFTER_A), ran("a", 3)], None),
        "a failed merge leaves it DONE": (
            [queued(A, B_AFTER_A), ran("a", 4, Reason.MERGE_FAILED)],
            StartChild("b"),
        ),
        "overlapping scopes take turns": ([queued(A, B_OVERLAPS_A), running("a")], AwaitChild()),
        "and hold up no other child": ([queued(A, B_OVERLAPS_A, C), running("a")], StartChild("c")),
        "the turn comes however the first ended": ([queued(A, B_OVERLAPS_A), ran("a", 4)], StartChild("b")),
        "none starts with the budget spent": ([queued(A, B, budget=1), ran("a", usd=1)], None),
        "or the round's cap": ([queued(A, B, iteration_budget=1), agent(), ran("a", usd=1)], None),
        "but one that is DONE needs no money": (
            [queued(A, ChildSpec("b", is_done=True), budget=1), ran("a", usd=1)],
            StartChild("b"),
        ),
        "none starts past the time limit": (queued(A, timeout=10), None),
        "or after a stop, which awaits the rest": ([queued(A, B), running("a"), STOP_NOW], AwaitChild()),
        "a new batch replaces the last": (
            [queued(A, B), ran("a"), ev.ChildrenQueued((C, A), 1)],
            StartChild("c"),
        ),
    }
)
def test_the_next_step(history, expected):
    assert schedule.next_step(replay(history), elapsed=10) == expected


@table(
    {
        "nothing": ([ran("a"), ran("b")], ""),
        "its prerequisites": ([], "it needs a, b to be DONE"),
        "the budget": ([ran("a"), ran("b", usd=1)], "the shared budget is used up"),
        "a stop": ([STOP_NOW], "the run was stopped"),
    }
)
def test_a_child_that_did_not_start_says_why(history, expected):
    state = replay(queued(A, B, ChildSpec("c", after=("a", "b")), budget=1), history)

    assert schedule.obstacle(state, state.children.by_name["c"], elapsed=0) == expected


@table(
    {
        "all are DONE": ([queued(A, B), ran("a"), ran("b")], (ev.Done("commit base"), 0)),
        "one is blocked": (
            [queued(A, B), ran("a"), ran("b", 4, Reason.AGENT_BLOCKED)],
            (ev.Stopped(Reason.AGENT_BLOCKED, "b exited with 4."), 4),
        ),
        "one was refused": (
            [queued(A), ran("a", 2)],
            (ev.Stopped(Reason.TOOL_FAILURE, "a exited with 2."), 2),
        ),
        "one had no money to start": (
            [queued(A, B, budget=1), ran("a", usd=1)],
            (ev.Stopped(Reason.USD_PER_RUN_CAP, "The shared budget is used up."), 3),
        ),
        "the time is up": (queued(A, timeout=10), (stop(Reason.LOOP_TIMEOUT), 3)),
        "the parent got a signal": (
            [queued(A), ran("a", 4), ev.StopRequested(now=True, signal=15)],
            (stop(Reason.STOPPED), 143),
        ),
    }
)
def test_the_parents_end_and_its_exit_code(history, expected):
    conclusion = schedule.conclusion(replay(history), elapsed=10)

    assert (conclusion, schedule.exit_code(replay(history, conclusion))) == expected


@pytest.mark.parametrize(("worse", "better"), [(1, 4), (4, 130), (143, 2), (2, 3), (3, 0), (127, 4)])
def test_the_exit_code_is_the_worst_of_the_childrens(worse, better):
    for first, second in [(worse, better), (better, worse)]:
        assert schedule.exit_code(replay(queued(A, B), ran("a", first), ran("b", second))) == worse


@table(
    {
        "no cap": (queued(A), None),
        "the whole budget, whatever is spent": ([queued(A, budget=0.3), ran("a", usd=0.1)], 0.3),
        "less the critic's share": (queued(A, budget=4, critic="haiku", critic_reserve=0.5), 3.5),
        "what is spent, and this round's cap": (
            [queued(A, budget=9, iteration_budget=2), iteration(1, "a", usd=1), agent(2)],
            3,
        ),
    }
)
def test_the_cap_that_the_children_share(history, expected):
    assert schedule.shared_budget(replay(history)) == expected


def test_a_child_is_remembered_with_its_round_and_its_commit():
    history = [start(), ev.ChildrenQueued((A,), 1, iteration=2), ran("a"), ev.ChildIntegrated("a", "abc")]

    children = replay(history, ev.ChildIntegrated("unknown", "def"), ev.ChildrenQueued((B,), 1)).children

    assert (children.by_name["a"].iteration, children.by_name["a"].integrated_as) == (2, "abc")


@table(
    {
        "not while all is well": (queued(A), False),
        "on a stop": ([queued(A), STOP_NOW], True),
        "at the time limit": (queued(A, timeout=10), True),
        "on a burst of spend": (
            [queued(A), agent(), ev.Spent("a", 0.1, elapsed=300), ev.Spent("a", 5, elapsed=600)],
            True,
        ),
        "not at a cap, where each stops by itself": ([queued(A, budget=1), ev.Spent("a", 1)], False),
    }
)
def test_when_the_parent_stops_its_children(history, expected):
    assert schedule.must_stop_children(replay(history), elapsed=10) is expected
