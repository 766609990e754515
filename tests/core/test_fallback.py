"""A standby takes over when the agent's engine fails, and for no other stop."""

from unittest.mock import ANY

from orbit_loop.core import events as ev
from orbit_loop.core.reasons import Reason
from orbit_loop.core.steps import (
    Call,
    Check,
)
from orbit_loop.core.values import Fault
from tests.core.histories import (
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

START = start(standby="codex")
FELL_BACK = ev.FellBack("codex takes over from claude. The agent cannot run: It broke.")
OUTAGE = [ev.ServiceDown("anthropic", 60, failed_probes) for failed_probes in (0, 3)]


@table(
    {
        "after a permanent error": ([START, failed_attempts(1, "permanent")], FELL_BACK),
        "after the last retry": (
            [START, failed_attempts(4)],
            ev.FellBack("codex takes over from claude. The agent failed 4 times: It broke."),
        ),
        "after an outage between iterations": ([START, iterations("a"), OUTAGE], ev.FellBack(ANY)),
        "not while retries are left": ([START, failed_attempts(3), ev.Waited()], Call("agent", 1)),
        "not while the agent gets somewhere": ([START, failed_attempts(4, tree="a")], Check()),
        "not at a limit": (
            [
                start(standby="codex", budget=1),
                agent(),
                ev.Spent("request", 1),
                failure("permanent"),
                saved("base"),
            ],
            stop(Reason.USD_PER_RUN_CAP),
        ),
        "not for the critic": (
            [start(standby="codex", critic="haiku"), claim(), proof(), critic(), failure("permanent")],
            ev.Stopped(Reason.TOOL_FAILURE, "The critic cannot run: It broke.", error="engine"),
        ),
        "the run ends there": ([START, failed_attempts(1, "permanent"), FELL_BACK], None),
        "and the standby continues the iteration": (
            [START, failed_attempts(4), FELL_BACK, run(engine="codex")],
            Call("agent", 1),
        ),
    }
)
def test_the_next_step(history, expected):
    assert step_after(history) == expected


def test_the_reason_is_kept_for_the_next_run_as_one_short_line():
    verbose = ev.CallEnded("failed", fault=Fault("permanent", "word\n" * 500))
    history = [START, agent(), verbose, saved("base")]

    why = replay(history, step_after(history)).run.fallback

    assert why.startswith("codex takes over from claude. The agent cannot run: word word")
    assert len(why) == len("codex takes over from claude. ") + 300
