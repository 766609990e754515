"""A loop's status, and what lifts each stop. The table of stops is that of docs/stops.md."""

import pytest
from msgspec.structs import replace

from orbit_loop.core import events as ev
from orbit_loop.core.reasons import Reason, Status
from orbit_loop.core.status import observed
from tests.core.histories import (
    CREATED,
    PAUSED,
    PLACEHOLDER,
    STEERED,
    USERS_COMMIT,
    agent,
    finished,
    iterations,
    replay,
    run,
    start,
    table,
)

MERGED = ev.Merged("commit a", "merge commit", "main")
MERGE_FAILED = ev.Stopped(Reason.MERGE_FAILED, "A conflict.")
NOT_PUBLISHED = ev.Stopped(Reason.TOOL_FAILURE, "No network.")
PULL_REQUEST = ev.EffectDone("pull request", "key", "url")
WAITING = ev.Waiting(60, "Overloaded")
WORKED = [start(), iterations("a")]

ACTIONS = {
    "run": run(),
    "steer": STEERED,
    "approve": ev.Approved(PLACEHOLDER),
    "commit": USERS_COMMIT,
}

# A person can approve an earlier finding of the gate during any stop, so an approval lifts them all.
STOPS = {
    "USD_PER_RUN_CAP": ("stopped", "run approve"),
    "USD_PER_ITER_CAP": ("stopped", "run approve"),
    "TOKEN_BUDGET": ("stopped", "run approve"),
    "LOOP_TIMEOUT": ("stopped", "run approve"),
    "MAX_ITERATIONS": ("stopped", "run approve"),
    "STOPPED": ("stopped", "run approve"),
    "CONVERGENCE_STALL": ("blocked", "run steer approve"),
    "OSCILLATION_LOOP": ("blocked", "run steer approve"),
    "AGENT_BLOCKED": ("blocked", "run steer approve"),
    "TOOL_FAILURE": ("blocked", "run steer approve"),
    "CIRCUIT_OPEN": ("blocked", "run steer approve"),
    "COMMIT_SCOPE_RISK": ("blocked", "run steer approve"),
    "MERGE_FAILED": ("blocked", "run approve"),
    # A cron job cannot spend its way past these.
    "PROTECTED_CHANGED": ("blocked", "steer approve commit"),
    "VALIDATOR_GAP": ("blocked", "steer approve commit"),
    "UNPROVED": ("blocked", "steer approve commit"),
    "CRITIC_REJECTED": ("blocked", "steer approve commit"),
    "GOAL_DRIFT": ("blocked", "steer approve"),
    "PERMISSION_HIJACK": ("blocked", "steer approve"),
    "BURN_RATE_ANOMALY": ("blocked", "approve"),
    "PREMISE_CHANGED": ("blocked", "approve"),
}


@pytest.mark.parametrize("reason", Reason)
def test_what_lifts_each_stop(reason):
    stopped = [WORKED, ev.Stopped(reason, "")]

    lifted_by = [name for name, action in ACTIONS.items() if replay(stopped, action).stop is None]

    assert (replay(stopped).status, " ".join(lifted_by)) == STOPS[reason]
    assert replay(stopped, ev.Cleaned()).stop is None


@table(
    {
        "a new loop": ([CREATED], "ready"),
        "a run": ([start(), agent()], "running"),
        "a wait": ([start(), WAITING, ev.Heartbeat()], "waiting"),
        "its end": ([start(), WAITING, ev.Waited()], "running"),
        "a block that steering lifted": ([WORKED, ev.Stopped(Reason.AGENT_BLOCKED, ""), STEERED], "ready"),
        "a block that new checks lifted": (
            [WORKED, ev.Stopped(Reason.VALIDATOR_GAP, ""), run(gate_digest="new")],
            "running",
        ),
        "a block that they do not lift": (
            [WORKED, ev.Stopped(Reason.GOAL_DRIFT, ""), run(gate_digest="new")],
            "blocked",
        ),
        "a stop with a resume under new checks": ([WORKED, PAUSED, run(gate_digest="new")], "running"),
        "a rollback is no person's act": (
            [WORKED, ev.Stopped(Reason.VALIDATOR_GAP, ""), ev.TipMoved("commit base", "base", "rollback")],
            "blocked",
        ),
        "a change of engine": ([start(), ev.FellBack("why")], "ready"),
        "DONE": (finished(), "done"),
        "DONE under new checks for the same goal": ([finished(), run(gate_digest="new")], "done"),
        "DONE with a new goal": ([finished(), run(goal_digest="new", gate_digest="new")], "running"),
        "DONE with a new commit": ([finished(), USERS_COMMIT], "ready"),
        "a merge": ([finished(), MERGED], "merged"),
        "a merge that failed": ([finished(), MERGE_FAILED], "blocked"),
        "and then worked": ([finished(), MERGE_FAILED, MERGED], "merged"),
        "a pull request at the second try": ([finished(), NOT_PUBLISHED, PULL_REQUEST], "done"),
        "a push without one": ([finished(), NOT_PUBLISHED, ev.EffectDone("push", "key", "")], "blocked"),
        "a merge of unfinished work": ([WORKED, PAUSED, MERGED], "stopped"),
        "more work after a merge": ([finished(), MERGED, USERS_COMMIT, ev.Done("commit theirs")], "done"),
        "a clean after a merge": ([finished(), MERGED, ev.Cleaned()], "merged"),
        "a clean after a merge of unfinished work": ([WORKED, MERGED, ev.Cleaned()], "merged"),
        "a clean without a merge": ([finished(), ev.Cleaned()], "discarded"),
        "a clean of a DONE that changed nothing": ([start(), ev.Done("commit base"), ev.Cleaned()], "done"),
        "a new start after a clean": ([finished(), ev.Cleaned(), CREATED], "ready"),
    }
)
def test_the_status_after(history, expected):
    assert replay(history).status == expected


@table(
    {
        "a run that has spent nothing": (start(), ("running", "ready")),
        "a call": ([start(), agent()], ("running", "interrupted")),
        "a wait": ([WORKED, WAITING], ("waiting", "interrupted")),
        "a stop": ([WORKED, PAUSED], ("running", "stopped")),
        "DONE": (finished(), ("running", "done")),
    }
)
def test_the_status_that_is_shown_with_a_process_and_without(history, expected):
    state = replay(history)

    assert (observed(state, has_process=True), observed(state, has_process=False)) == expected


def test_a_merged_loop_counts_as_done():
    assert [status for status in Status if status.is_done] == ["done", "merged"]


def test_a_cleaned_loop_has_no_work_to_carry_on_from():
    assert (replay(WORKED).has_started, replay(WORKED, ev.Cleaned()).has_started) == (True, False)


def test_the_latest_pull_request_is_kept():
    assert replay(finished(), replace(PULL_REQUEST, result="old"), PULL_REQUEST).effects == {
        "pull request": PULL_REQUEST
    }
