"""What a completed task costs, and when more autonomy is advised."""

from orbit_loop.core import events as ev
from orbit_loop.core.reasons import Reason
from orbit_loop.core.stats import PerTask, Stats, stats_of
from orbit_loop.core.values import Tokens
from tests.core.histories import GREEN, PAUSED, STEERED, agent, claim, finished, replay, run, start, table

BLOCKED = ev.Stopped(Reason.AGENT_BLOCKED, "")


def stats(*histories):
    return stats_of([replay(history) for history in histories], 0.2, tool_usd=0.25, escalation_usd=10)


def test_a_completed_task_bears_the_cost_of_the_loops_that_failed():
    cost = ev.Spent("request", 3, Tokens(input=10, cache_read=60, cache_write=10, output=500))
    tools = [ev.Acted("Read", "calc.py"), ev.Acted("Edit", "calc.py")]
    failed = [start(), agent(), cost, tools, ev.CallEnded("completed", metered=False), BLOCKED]

    assert stats(finished(), finished(), failed, [start(), PAUSED]) == Stats(
        engine="claude",
        loops=4,
        completed=2,
        completion_rate=0.5,
        intervention_rate=0.25,
        cache_hit_rate=0.75,
        cost_complete=False,
        # Three checks for each finished loop, one for each other loop, and the two tool calls.
        per_completed_task=PerTask(
            model_usd=1.5, model_calls=0.5, tool_executions=5, escalations=0.5, usd=7.75
        ),
        autonomy="sandbox",
        advised_autonomy="sandbox",
    )


def test_with_nothing_completed_and_no_tokens_there_are_no_such_figures():
    figures = stats([start(), PAUSED])

    assert (figures.per_completed_task, figures.cache_hit_rate, figures.cost_complete) == (None, None, True)


def test_the_runs_with_the_original_tests_are_tool_executions():
    assert (
        replay(start(), claim(), ev.GateRan("commit a", results=GREEN, originals=GREEN)).tool_executions == 4
    )


@table(
    {
        "a limit": ([PAUSED], 0),
        "each block": ([BLOCKED, run(), BLOCKED], 2),
        "each piece of steering": ([STEERED, STEERED], 2),
        "a block and its answer": ([BLOCKED, STEERED], 1),
    }
)
def test_the_escalations_for(history, expected):
    assert replay(start(), history).escalations == expected


@table(
    {
        "four quiet loops": ([finished()] * 4, "sandbox"),
        "five": ([finished()] * 5, "gated"),
        "one in five needed a person": ([finished()] * 4 + [[start(), BLOCKED]], "sandbox"),
        "one in six": ([finished()] * 5 + [[start(), BLOCKED]], "gated"),
        "five at the next level": ([finished(autonomy="gated")] * 5, "full"),
        "five at the highest": ([finished(autonomy="full")] * 5, "full"),
        "only those at the latest loop's level count": (
            [finished()] * 5 + [[finished(autonomy="gated"), ev.Heartbeat(at=9)]],
            "gated",
        ),
    }
)
def test_the_autonomy_that_is_advised_after(history, expected):
    assert stats(*history).advised_autonomy == expected
