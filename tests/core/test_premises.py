"""How a run starts: each premise that changed since the last one has its own reaction."""

import pytest

from orbit_loop.core import events as ev
from orbit_loop.core.premises import start_run
from orbit_loop.core.reasons import Reason
from orbit_loop.core.values import Finding
from tests.core.histories import (
    CREATED,
    RED,
    USERS_COMMIT,
    iterations,
    proof,
    replay,
    run,
    start,
    stop,
    table,
)

WORKED = [start(writable=("/cache",)), iterations("a")]
NEW_AGENT = "The engine, its model or its arguments changed. The stall and burn-rate baselines start again."


def blocked(changes):
    detail = f"Since the last run, {changes}."
    return ev.Stopped(Reason.PREMISE_CHANGED, detail, Finding(Reason.PREMISE_CHANGED, detail, detail))


@pytest.mark.parametrize(
    ("change", "notes"),
    [
        ({}, []),
        (
            {"source": "new"},
            ["Your HEAD has moved since the last run. `orbit merge` will run the checks again on it."],
        ),
        ({"orbit": "1.1"}, ["Orbit changed from 1.0 to 1.1."]),
        ({"engine_version": "2.1"}, ["claude changed from 2.0 to 2.1, and was probed again."]),
        ({"engine": "codex", "engine_version": "0.1"}, [NEW_AGENT]),
        ({"model": "other"}, [NEW_AGENT]),
        ({"config": "other"}, [NEW_AGENT]),
    ],
)
def test_a_routine_change_is_noted_and_the_run_starts(change, notes):
    resume = run(**change)

    assert start_run(replay(WORKED), resume, overridden=()) == [*map(ev.Noted, notes), resume]


@pytest.mark.parametrize(
    ("change", "flags", "weakened"),
    [
        ({"autonomy": "gated"}, [], "autonomy rose from sandbox to gated"),
        ({"autonomy": "gated"}, ["writable"], "autonomy rose from sandbox to gated"),
        ({"writable": ("/cache", "/srv", "/etc")}, ["autonomy"], "/etc, /srv became writable"),
        (
            {"autonomy": "gated", "writable": ("/etc",)},
            [],
            "autonomy rose from sandbox to gated and /etc became writable",
        ),
        ({"autonomy": "full", "writable": ("/etc",)}, [], "autonomy rose from sandbox to full"),
    ],
)
def test_weaker_containment_that_no_flag_asked_for_blocks(change, flags, weakened):
    assert start_run(replay(WORKED), run(**change), flags) == [blocked(weakened)]


APPROVED = [WORKED, ev.Approved(blocked("autonomy rose from sandbox to gated").finding)]


@pytest.mark.parametrize(
    ("history", "resume", "flags"),
    [
        pytest.param(WORKED, run(autonomy="full"), ["autonomy"], id="a flag raised the autonomy"),
        pytest.param(WORKED, run(writable=("/etc",)), ["writable"], id="a flag opened the path"),
        pytest.param([start(autonomy="full"), iterations("a")], run(), [], id="it is stronger"),
        pytest.param(start(), run(autonomy="full", orbit="1.1"), [], id="no work was done"),
        pytest.param([CREATED, iterations("a")], run(autonomy="full"), [], id="the last run is unknown"),
        pytest.param(APPROVED, run(autonomy="gated"), [], id="a person approved"),
    ],
)
def test_containment_may_change_if(history, resume, flags):
    assert start_run(replay(history), resume, flags) == [resume]


def test_an_approval_holds_only_for_the_change_that_was_shown():
    assert start_run(replay(APPROVED), run(autonomy="full"), ()) == [stop(Reason.PREMISE_CHANGED)]


def test_a_failure_that_has_no_stop_yet_gets_it_in_place_of_the_run():
    state = replay(start(timeout=60), ev.StepFailed("git", "Locked."))

    assert start_run(state, run(), ()) == [ev.Stopped(Reason.TOOL_FAILURE, "Locked.", error="git")]


@table(
    {
        "a new loop": (start(), ("commit base", "commit base", "commit base")),
        "the agent's work": (WORKED, ("commit base", "commit base", "commit a")),
        "the user's commit": ([WORKED, USERS_COMMIT], ("commit base", "commit theirs", "commit theirs")),
        "a rewritten branch": (
            [WORKED, ev.TipMoved("new", "a", "user", reference="root", base="root")],
            ("root", "root", "new"),
        ),
    }
)
def test_the_base_the_reference_and_the_tip_after(history, expected):
    state = replay(history)

    assert (state.base, state.reference, state.tip) == expected


def test_the_users_commit_makes_the_old_baseline_void():
    assert replay(WORKED, proof()).checks.baseline == RED
    assert replay(WORKED, USERS_COMMIT).checks.baseline == ()
