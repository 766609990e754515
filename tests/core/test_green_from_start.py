"""Checks that passed before any work prove nothing. It takes the agent's word, and a critic."""

import pytest

from orbit_loop.core import events as ev
from orbit_loop.core.errors import Refusal
from orbit_loop.core.premises import require_judge, require_judge_at_start
from orbit_loop.core.reasons import Reason
from orbit_loop.core.steps import Call, Prove
from orbit_loop.core.values import CheckResult
from tests.core.histories import (
    GREEN,
    claim,
    iteration,
    iterations,
    proof,
    replay,
    run,
    start,
    step_after,
    stop,
    table,
    work,
)

GREEN_START = start(GREEN, critic="haiku")
BOTH_GREEN = (*GREEN, CheckResult("lint", 0))
WITH_LINT = run(commands=("check", "lint"), gate_digest="new")


@table(
    {
        "the agent works all the same": (GREEN_START, Call("agent", 1)),
        "an explicit DONE opens the gate": ([GREEN_START, claim()], Prove()),
        "changing nothing does not": ([GREEN_START, work(1, "base", GREEN)], ev.IterationClosed(1)),
        "nor do three green iterations": (
            [GREEN_START, iterations("a", "b", results=GREEN), work(3, "c", GREEN)],
            ev.IterationClosed(3),
        ),
        "nor does the last iteration": (
            [start(GREEN, critic="haiku", max_iterations=1), iteration(1, "a", GREEN)],
            stop(Reason.MAX_ITERATIONS),
        ),
        "a silent agent stalls": (
            [GREEN_START, iterations("base", "base", "base", results=GREEN)],
            stop(Reason.CONVERGENCE_STALL),
        ),
        "with no critic, nothing is DONE": ([start(GREEN), claim(), proof()], stop(Reason.TOOL_FAILURE)),
        "nor with an added check that passed at the start too": (
            [
                GREEN_START,
                claim(),
                WITH_LINT,
                ev.Checked("a", BOTH_GREEN),
                ev.GateRan("commit a", results=BOTH_GREEN, baseline=BOTH_GREEN),
            ],
            stop(Reason.TOOL_FAILURE),
        ),
        "an added check that failed at the start is proof": (
            [
                GREEN_START,
                claim(),
                WITH_LINT,
                ev.Checked("a", BOTH_GREEN),
                ev.GateRan("commit a", results=BOTH_GREEN, baseline=(*GREEN, CheckResult("lint", 1))),
            ],
            ev.Done("commit a"),
        ),
        "a new goal with the same green checks still takes the agent's word": (
            [
                GREEN_START,
                run(goal_digest="new", gate_digest="new"),
                iteration(1, "a", GREEN),
                run(goal_digest="newer", gate_digest="newer"),
                work(2, "a", GREEN),
            ],
            ev.IterationClosed(2),
        ),
        "one with a new check does not": (
            [
                GREEN_START,
                iteration(1, "a", GREEN),
                run(commands=("lint",), goal_digest="new", gate_digest="new"),
                work(2, "a", GREEN),
            ],
            Prove(),
        ),
    }
)
def test_the_next_step(history, expected):
    assert step_after(history) == expected


def test_a_start_with_no_critic_is_refused():
    require_judge(run(critic="haiku").plan)

    with pytest.raises(Refusal, match="pass already, so with --critic none") as refusal:
        require_judge(run().plan)

    assert "Add a check that fails" in refusal.value.fix


def test_a_resume_with_no_critic_is_refused_too():
    with pytest.raises(Refusal):
        require_judge_at_start(replay(GREEN_START, iterations("a")), run().plan)


@pytest.mark.parametrize(
    ("history", "resume"),
    [
        ([start(), iteration(1, "a", GREEN)], run()),
        ([GREEN_START, iterations("a")], WITH_LINT),
        ([GREEN_START, iterations("a")], run(critic="haiku")),
        (GREEN_START, run()),
    ],
    ids=["a check was red", "a check is new", "the critic stays", "no work was done"],
)
def test_a_resume_goes_ahead_if(history, resume):
    require_judge_at_start(replay(history), resume.plan)
