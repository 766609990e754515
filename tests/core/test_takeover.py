"""Going on after a loss: of the machine that ran a call, or of the journal."""

import pytest

from orbit_loop.core import events as ev
from orbit_loop.core import takeover
from orbit_loop.core.steps import Call, Prove
from tests.core.histories import (
    CREATED,
    GREEN,
    RED,
    STEERED,
    agent,
    claim,
    critic,
    failure,
    finished,
    iteration,
    proof,
    replay,
    run,
    saved,
    start,
    step_after,
    table,
)

RECOVERED = ev.Recovered()
BRANCH_ONLY = [CREATED, saved("a"), RECOVERED]


@pytest.mark.parametrize(("budget", "usd"), [(None, 1), (5, 0.5), (100, 1)])
def test_a_lost_call_costs_a_tenth_of_the_budget_and_at_most_a_dollar(budget, usd):
    history = [start(budget=budget), agent()]

    events = takeover.write_off(replay(history))

    spend = replay(history, events).spend
    assert (spend.usd, spend.calls, spend.complete) == (usd, 0, False)
    assert "The worker was lost" in events[0].text


def test_each_loss_is_paid_for():
    history = [start(), agent()]
    history += [takeover.write_off(replay(history)), agent()]

    assert replay(history, takeover.write_off(replay(history))).spend.usd == 2


def test_the_iteration_continues_from_its_last_snapshot():
    snapshot = saved("a", changed=("calc.py",), changed_count=1)
    history = [start(), agent(), failure("crash"), snapshot, ev.Waited(), STEERED, agent()]
    history.append(takeover.write_off(replay(history)))

    state = replay(history)

    assert step_after(history) == Call("agent", 1)
    assert (state.tip, state.tree, state.iteration.changed, state.iteration.changed_count) == (
        "commit a",
        "a",
        ("calc.py",),
        1,
    )
    assert state.inbox.has_unseen_steering


def test_a_lost_review_is_made_again():
    history = [start(critic="haiku"), claim(), proof(), critic()]

    assert step_after(history, takeover.write_off(replay(history))) == Call("critic", 1)


def test_with_no_open_call_nothing_is_written_off():
    assert takeover.write_off(replay(start(), claim())) == []


@table(
    {
        "a DONE that was read from a file is proved again": (
            [start(), saved("a"), proof(), ev.Done("commit a"), RECOVERED, run(), ev.Checked("a", GREEN)],
            Prove(),
        ),
        "unless it is merged": ([finished(), ev.Merged("commit a", "merge", "main"), RECOVERED, run()], None),
        "a branch that is all that was left may be finished": (
            [BRANCH_ONLY, run(), ev.Checked("a", GREEN)],
            Prove(),
        ),
        "and its green checks are not taken for the baseline": (
            [BRANCH_ONLY, run(), ev.Checked("a", GREEN), proof()],
            ev.Done("commit a"),
        ),
        "if they are red, the agent goes on": ([BRANCH_ONLY, run(), ev.Checked("a", RED)], Call("agent", 1)),
        "work that is known to be unfinished goes on": (
            [start(), iteration(1, "a", GREEN), RECOVERED, run()],
            Call("agent", 2),
        ),
        "with no work, the loop starts": (
            [CREATED, RECOVERED, run(), ev.Checked("base", GREEN)],
            Call("agent", 1),
        ),
    }
)
def test_the_next_step_after_a_recovery(history, expected):
    assert step_after(history) == expected


def test_a_recovered_loop_has_started_only_if_it_has_work():
    assert (replay(BRANCH_ONLY).has_started, replay(CREATED, RECOVERED).has_started) == (True, False)
