"""One retry layer, one breaker for each service, and a standby for an engine that fails."""

from unittest.mock import ANY

import pytest

from orbit_loop.core import events as ev
from orbit_loop.core.reasons import Reason
from orbit_loop.core.steps import (
    Call,
    Check,
    Wait,
)
from orbit_loop.core.values import Tokens
from tests.core.histories import (
    GREEN,
    RED,
    agent,
    claim,
    critic,
    failed_attempts,
    failure,
    iterations,
    proof,
    replay,
    run,
    saved,
    start,
    step_after,
    stop,
    table,
)

WAITED = ev.Waited()
GAVE_UP = ev.Stopped(Reason.TOOL_FAILURE, "The agent failed 4 times: It broke.", error="engine")
CANNOT_RUN = ev.Stopped(Reason.TOOL_FAILURE, "The agent cannot run: It broke.", error="engine")
UNDER_REVIEW = [start(critic="haiku", standby="codex"), claim(), proof()]
LIMITED = [agent(), failure("usage_limit", retry_at=3600), saved("base")]


def down(failed_probes):
    return ev.ServiceDown("anthropic", retry_at=60, failed_probes=failed_probes)


def fails_after(spent):
    return [start(), failed_attempts(3), agent(), spent, failure("service"), saved("base"), WAITED]


@table(
    {
        "a failure is waited out": ([start(), failed_attempts(1)], Wait(ANY, "It broke.")),
        "and retried in the same iteration": ([start(), failed_attempts(1), WAITED], Call("agent", 1)),
        "three times": ([start(), failed_attempts(3), WAITED], Call("agent", 1)),
        "and no more": ([start(), failed_attempts(4)], GAVE_UP),
        "a kill between them gives no more": (
            [start(), failed_attempts(3), agent(), ev.CallEnded("interrupted"), run(), failed_attempts(1)],
            GAVE_UP,
        ),
        "a resume after the block does": ([start(), failed_attempts(4), GAVE_UP, run()], Call("agent", 1)),
        "so does a new model": ([start(), failed_attempts(4), run(model="other")], Call("agent", 1)),
        "a call that ends well starts the count again": (
            [start(), failed_attempts(3), iterations("base")],
            Call("agent", 2),
        ),
        "so does an answer in mid-call": (
            fails_after(ev.Spent("request", 1, Tokens(output=5))),
            Call("agent", 1),
        ),
        "half an answer does not": (
            fails_after(ev.Spent("request", 1, Tokens(output=5), certainty="partial")),
            GAVE_UP,
        ),
        "nor does a cost with no output": (fails_after(ev.Spent("request", 1)), GAVE_UP),
        "what a failing agent wrote is checked": ([start(), failed_attempts(4, tree="a")], Check()),
        "and the loop goes on from it": (
            [start(), failed_attempts(4, tree="a"), ev.Checked("a", RED), ev.IterationClosed(1)],
            Call("agent", 2),
        ),
        "the agent's failures are not held against the critic": (
            [
                start(critic="haiku", max_iterations=1),
                failed_attempts(4, tree="a"),
                ev.Checked("a", GREEN),
                proof(),
            ],
            Call("critic", 1),
        ),
        "a permanent error is not retried": ([start(), failed_attempts(1, "permanent")], CANNOT_RUN),
        "even with work to show": ([start(), failed_attempts(1, "permanent", "a")], CANNOT_RUN),
        "a new run is the word that it is fixed": (
            [start(), failed_attempts(1, "permanent"), run()],
            Call("agent", 1),
        ),
        "the critic is retried too": (
            [UNDER_REVIEW, critic(), failure("service"), WAITED],
            Call("critic", 1),
        ),
        "a usage limit is waited out": ([start(), LIMITED], Wait(3600, "It broke.")),
        "at the cost of no retry": ([start(), [LIMITED] * 9, WAITED], Call("agent", 1)),
        "unless it lifts past the time limit": (
            [start(timeout=3600), LIMITED],
            ev.Stopped(
                Reason.LOOP_TIMEOUT,
                "It broke.\n"
                "The next attempt is due at 1970-01-01T01:00:00Z, past the time limit. Resume then.",
            ),
        ),
        "an open breaker is waited out": (
            [start(), failed_attempts(3, "service"), down(0)],
            Wait(60, "anthropic is down: It broke."),
        ),
        "also if others opened it": (
            [start(), down(0)],
            Wait(60, "anthropic is down: other loops found it down"),
        ),
        "two probes may fail": ([start(), down(0), down(2), WAITED], Call("agent", 1)),
        "the third blocks": (
            [start(), down(0), failed_attempts(1, "service"), down(3)],
            ev.Stopped(Reason.CIRCUIT_OPEN, "anthropic failed 3 probes: It broke.", error="engine"),
        ),
        "probes from before this loop came do not count": (
            [start(), down(5), down(7), WAITED],
            Call("agent", 1),
        ),
        "those since do": ([start(), down(5), down(7), down(8)], stop(Reason.CIRCUIT_OPEN)),
        "a crash is not blamed on the outage": (
            [start(), down(0), failed_attempts(1)],
            Wait(ANY, "It broke."),
        ),
    }
)
def test_the_next_step(history, expected):
    assert step_after(history) == expected


@pytest.mark.parametrize(("failures", "seconds"), [(1, 2), (2, 4), (3, 8), (7, 128), (12, 128)])
def test_the_wait_doubles_up_to_a_limit_with_a_quarter_of_jitter(failures, seconds):
    history = [start(retry_limit=20), [[agent(), failure("service", at=1000), saved("base")]] * failures]

    assert seconds < step_after(history, now=1000).until - 1000 <= seconds * 1.25


def test_steps_that_fail_together_do_not_retry_together():
    waits = [
        step_after(start(), agent(number), failure("service"), saved("base")).until for number in range(1, 40)
    ]

    assert 2 <= min(waits) < 2.1 < 2.4 < max(waits) <= 2.5


@pytest.mark.parametrize(
    "cause",
    [
        [agent(), failure("usage_limit", at=1000, retry_at=1060), saved("base")],
        ev.ServiceDown("anthropic", 1060, 0, at=1000),
    ],
    ids=["a usage limit", "an outage"],
)
def test_a_wait_follows_the_clock_but_never_grows(cause):
    assert step_after(start(), cause, now=1059.5) == Wait(1060, ANY)
    assert step_after(start(), cause, now=1060) == Call("agent", 1)
    assert step_after(start(), cause, now=400) == Wait(460, ANY)


def test_the_critic_waits_by_the_same_clock():
    history = [
        start(critic="haiku", timeout=100),
        claim(),
        proof(),
        critic(),
        failure("usage_limit", retry_at=60),
    ]

    assert step_after(history, now=10, elapsed=49) == Wait(60, "It broke.")
    assert step_after(history, now=10, elapsed=50) == stop(Reason.LOOP_TIMEOUT)


@table(
    {
        "after a failure of the service": (failed_attempts(2, "service"), "session"),
        "after one crash": (failed_attempts(1), "session"),
        "not after two, which it may have caused": (failed_attempts(2), ""),
        "after a resume": ([run(engine_version="3.0", model="other")], "session"),
        "not with another engine": ([run(engine="codex")], ""),
        "not with other tools": ([run(tools="other")], ""),
        "not with another goal": ([run(goal_digest="new")], ""),
        "never the critic's": ([critic(), ev.SessionOpened("review")], "session"),
        "not in the next iteration": ([agent(2)], ""),
    }
)
def test_the_agents_session_is_continued(history, expected):
    assert replay(start(), agent(), ev.SessionOpened("session"), history).iteration.session == expected
