"""Money, time and iterations: no call starts past a limit, and a running one is cut off."""

import pytest
from msgspec.structs import replace

from orbit_loop.core import events as ev
from orbit_loop.core import limits
from orbit_loop.core.reasons import Reason
from orbit_loop.core.steps import Call, Check, Save
from tests.core.histories import (
    CREATED,
    GREEN,
    RED,
    SAYS_NOTHING,
    agent,
    critic,
    failure,
    iteration,
    iterations,
    proof,
    replay,
    run,
    saved,
    start,
    step_after,
    stop,
    table,
    work,
)


def spent(usd, **settings):
    return [start(**settings), iteration(1, "a", usd=usd)]


def held_a_request(**settings):
    """The engine did not send a request of $0.50, with $0.50 spent."""
    return [start(**settings), iteration(1, "a", ended=ev.CallEnded("capped", needs=0.5), usd=0.5)]


def over_budget(detail):
    return ev.Stopped(Reason.USD_PER_RUN_CAP, detail)


def reviewed_for(usd, budget):
    cost = [ev.Spent("first", usd / 2), ev.Spent("second", usd / 2)]
    return [start(budget=budget, critic="haiku", critic_reserve=0.25), critic(), cost, SAYS_NOTHING]


WITH_CRITIC = {"critic": "haiku", "budget": 2, "critic_reserve": 0.25}
ITERATION_CAP = ev.Stopped(Reason.USD_PER_ITER_CAP, "Iteration 1 spent $1.00; its cap is $1.00.")


@table(
    {
        "under the budget": (spent(0.99, budget=1), Call("agent", 2)),
        "at the budget": (spent(1, budget=1), over_budget("Spent $1.00 of the $1.00 budget.")),
        "it stays spent on a resume": ([spent(1, budget=1), run(budget=1)], stop(Reason.USD_PER_RUN_CAP)),
        "and after a clean": (
            [spent(1, budget=1), ev.Cleaned(), start(budget=1)],
            stop(Reason.USD_PER_RUN_CAP),
        ),
        "until it is raised": ([spent(1, budget=1), run(budget=2)], Call("agent", 2)),
        "spend from outside a call counts": (
            [start(budget=1), ev.Spent("file", 1.25)],
            over_budget("Spent $1.25 of the $1.00 budget."),
        ),
        "a retry needs money too": (
            [start(budget=1), agent(), ev.Spent("request", 1), failure("service"), saved("a")],
            stop(Reason.USD_PER_RUN_CAP),
        ),
        "the agent leaves the critic its share": (
            spent(1.75, **WITH_CRITIC),
            over_budget("Spent $1.75 of the $2.00 budget. The rest is kept for the critic."),
        ),
        "which the critic may spend": (
            [start(**WITH_CRITIC), work(1, "a", GREEN, usd=1.75), proof()],
            Call("critic", 1),
        ),
        "but no more": (
            [start(**WITH_CRITIC), work(1, "a", GREEN, usd=2), proof()],
            stop(Reason.USD_PER_RUN_CAP),
        ),
        "with no critic nothing is kept": (spent(1.75, budget=2, critic_reserve=0.25), Call("agent", 2)),
        "a request that could pass the budget": (
            held_a_request(budget=1),
            over_budget("Spent $0.50 of the $1.00 budget. The next request could cost $0.50."),
        ),
        "is tried again on a resume": ([held_a_request(budget=1), run(budget=1)], Call("agent", 2)),
        "under the shared budget": ([spent(1, shared_budget=3), ev.PoolRead(1.99)], Call("agent", 2)),
        "at the shared budget": (
            [spent(1, shared_budget=3), ev.PoolRead(2)],
            over_budget("The loops have spent $3.00 of their shared $3.00."),
        ),
        "a request that could pass it": (
            held_a_request(shared_budget=1),
            over_budget(
                "The loops have spent $0.50 of their shared $1.00. The next request could cost $0.50."
            ),
        ),
        "each iteration has its own cap": (
            [spent(0.75, iteration_budget=1), iteration(2, "b", usd=0.75)],
            Call("agent", 3),
        ),
        "reaching it stops the loop": (spent(1, iteration_budget=1), ITERATION_CAP),
        "a resume gets a new one": (
            [spent(1, iteration_budget=1), ITERATION_CAP, run(iteration_budget=1), ev.Checked("a", RED)],
            Call("agent", 2),
        ),
        "a request that could pass that cap": (
            held_a_request(iteration_budget=1),
            ev.Stopped(
                Reason.USD_PER_ITER_CAP,
                "Iteration 1 spent $0.50; its cap is $1.00. The next request could cost $0.50.",
            ),
        ),
        "the critic is not under it": (
            [start(critic="haiku", iteration_budget=1), work(1, "a", GREEN, usd=1), proof()],
            Call("critic", 1),
        ),
        "at the soft budget": (spent(1, soft_budget=1), Call("agent", 2)),
        "above the soft budget": (
            spent(1.5, soft_budget=1),
            ev.Stopped(Reason.TOKEN_BUDGET, "Spent $1.50, above the soft budget of $1.00."),
        ),
        "one iteration is left": ([start(max_iterations=2), iterations("a")], Call("agent", 2)),
        "none is left": (
            [start(max_iterations=2), iterations("a", "b")],
            ev.Stopped(Reason.MAX_ITERATIONS, "Reached the limit of 2 iterations."),
        ),
    }
)
def test_the_next_step(history, expected):
    assert step_after(history) == expected


def test_the_time_limit_stops_the_loop_once_the_work_is_saved():
    history = [start(timeout=90), agent(), SAYS_NOTHING]

    assert step_after(history, elapsed=90) == Save()
    assert step_after(history, saved("a"), elapsed=89) == Check()
    assert step_after(history, saved("a"), elapsed=90) == ev.Stopped(
        Reason.LOOP_TIMEOUT, "The time limit of 1m30s is used up."
    )


def test_running_time_never_falls_and_outlives_a_clean():
    state = replay(
        start(), ev.Heartbeat(elapsed=50), ev.Heartbeat(elapsed=70), ev.Cleaned(), replace(CREATED, at=900)
    )

    assert (state.elapsed, state.at) == (70, 900)


@table(
    {
        "with no limit": ([start(), agent()], None),
        "a call under its budget": ([start(budget=1), agent(), ev.Spent("request", 0.5)], None),
        "a call at its budget": ([start(budget=1), agent(), ev.Spent("request", 1)], "capped"),
        "a call at the iteration's cap": (
            [start(iteration_budget=1), agent(), ev.Spent("one", 0.5), ev.Spent("two", 0.5)],
            "capped",
        ),
        "a request that is read twice": (
            [start(iteration_budget=1), agent(), ev.Spent("one", 0.5), ev.Spent("one", 0.5)],
            None,
        ),
        "a check, which costs nothing": (spent(1, budget=1, iteration_timeout=1), None),
        "a check at the time limit": (start(timeout=100), "interrupted"),
        "after a plain stop": ([start(), agent(), ev.StopRequested()], None),
        "after stop --now": ([start(), agent(), ev.StopRequested(now=True)], "interrupted"),
        "an agent with time left": (
            [start(iteration_timeout=60), agent(elapsed=41), ev.Heartbeat(elapsed=70)],
            None,
        ),
        "an agent with none": (
            [
                start(iteration_timeout=60),
                agent(elapsed=40),
                ev.Heartbeat(elapsed=50),
                ev.Heartbeat(elapsed=70),
            ],
            "timeout",
        ),
        "its attempts share the time": (
            [
                start(iteration_timeout=60),
                agent(),
                ev.CallEnded("interrupted", elapsed=30),
                agent(elapsed=70),
            ],
            "timeout",
        ),
        "which a wait does not use up": (
            [
                start(iteration_timeout=60),
                agent(),
                ev.CallEnded("interrupted", elapsed=30),
                agent(elapsed=71),
            ],
            None,
        ),
        "a critic has its own time": (
            [start(iteration_timeout=60), agent(), ev.CallEnded("completed", elapsed=40), critic(elapsed=41)],
            None,
        ),
        "and no more": ([start(iteration_timeout=60), critic(elapsed=40)], "timeout"),
        "a round of child loops has no such limit": (
            [start(iteration_timeout=60, delegates=True), agent()],
            None,
        ),
    }
)
def test_what_is_cut_off_after_100_seconds(history, expected):
    assert limits.cut_off(replay(history), elapsed=100) == expected


@table(
    {
        "no cap": (spent(1), (None, None)),
        "the budget": (spent(1, budget=4), (3, 3)),
        "less the critic's share": (spent(1, **WITH_CRITIC), (0.75, 1)),
        "or what the last review cost": (reviewed_for(1, budget=8), (6, 7)),
        "not the one before": ([reviewed_for(1, budget=8), critic(2), ev.Spent("third", 0.5)], (6, 6.5)),
        "up to a quarter of the budget": (reviewed_for(3, budget=8), (3, 5)),
        "the shared budget": ([spent(1, shared_budget=5, critic="haiku"), ev.PoolRead(2.5)], (1.5, 1.5)),
        "the iteration's cap": (spent(1, budget=9, iteration_budget=1.5), (0.5, 8)),
        "with no rounding error": (spent(0.1, budget=0.3), (0.2, 0.2)),
    }
)
def test_what_the_agent_and_the_critic_may_spend(history, expected):
    state = replay(history)

    assert (limits.allowance(state, "agent"), limits.allowance(state, "critic")) == expected


@pytest.mark.parametrize(("budget", "reserve"), [(2, 0.1), (10, 0.5), (100, 0.5)])
def test_the_critics_share_is_five_percent_and_at_most_fifty_cents(budget, reserve):
    assert limits.critic_reserve(budget) == reserve


@pytest.mark.parametrize(
    ("before", "now", "warning"),
    [(0, 7.9, ""), (7.9, 8, "$8.00 of the soft budget of $10.00 is spent."), (8, 9, "")],
)
def test_the_soft_budget_warns_once_at_four_fifths(before, now, warning):
    assert limits.soft_budget_warning(replay(spent(now, soft_budget=10)), before) == warning
    assert limits.soft_budget_warning(replay(spent(now)), before) == ""
