"""The loop cannot finish before the agent has seen all steering."""

from orbit_loop.core import events as ev
from orbit_loop.core.reasons import Reason
from orbit_loop.core.steps import Call, Check, Prove
from orbit_loop.core.values import Tokens, Verdict
from tests.core.histories import (
    CHANGED_TEST,
    CREATED,
    GREEN,
    SAYS_DONE,
    SAYS_NOTHING,
    STEERED,
    agent,
    claim,
    critic,
    failure,
    iteration,
    iterations,
    proof,
    refused,
    replay,
    run,
    saved,
    start,
    step_after,
    stop,
    table,
)

RESULT = [SAYS_DONE, saved("a"), ev.Checked("a", GREEN)]
HELD = [
    start(),
    refused(1, CHANGED_TEST),
    refused(2, CHANGED_TEST),
    ev.Stopped(Reason.PROTECTED_CHANGED, "", CHANGED_TEST),
]
RESUMED = [run(), ev.Checked("a", GREEN)]


@table(
    {
        "steering before the call is seen": ([start(), STEERED, claim()], Prove()),
        "steering during the call is not": ([start(), agent(), STEERED, RESULT], ev.IterationClosed(1)),
        "though the model answers after it": (
            [start(), agent(), STEERED, ev.Spent("request", 1), RESULT],
            ev.IterationClosed(1),
        ),
        "so the agent gets another iteration": (
            [start(), agent(), STEERED, RESULT, ev.IterationClosed(1)],
            Call("agent", 2),
        ),
        "after which the gate opens": (
            [start(), agent(), STEERED, RESULT, ev.IterationClosed(1), claim(2)],
            Prove(),
        ),
        "every piece counts": ([start(), STEERED, agent(), STEERED, RESULT], ev.IterationClosed(1)),
        "steering after the proof goes before DONE": (
            [start(), claim(), proof(), STEERED],
            ev.IterationClosed(1),
        ),
        "a critic that sees it does not count": (
            [
                start(critic="haiku"),
                claim(),
                proof(),
                STEERED,
                critic(),
                ev.Spent("request", 1),
                ev.CallEnded("completed", verdict=Verdict("approve", "")),
            ],
            ev.IterationClosed(1),
        ),
        "with no iteration left, the loop stops short of DONE": (
            [start(max_iterations=1), claim(), STEERED, ev.IterationClosed(1)],
            stop(Reason.MAX_ITERATIONS),
        ),
        "steering after an approval reaches the agent": (
            [HELD, ev.Approved(CHANGED_TEST), STEERED, RESUMED],
            Call("agent", 3),
        ),
        "so does steering before one": (
            [HELD, STEERED, ev.Approved(CHANGED_TEST), RESUMED],
            Call("agent", 3),
        ),
        "steering past a block has the checks run again": ([HELD, STEERED, run()], Check()),
        "steering a running loop does not": ([start(), STEERED], Call("agent", 1)),
        "steering gives an idle agent three more iterations": (
            [start(), iterations("base", "base"), STEERED, iterations("base", "base", first=3)],
            Call("agent", 5),
        ),
    }
)
def test_the_next_step(history, expected):
    assert step_after(history) == expected


@table(
    {
        "the call completed": ([SAYS_NOTHING], True),
        "it failed": ([failure("service")], False),
        "it was interrupted": ([ev.CallEnded("interrupted")], False),
        "it hung until its time was up": ([ev.CallEnded("timeout"), saved("base")], False),
        "it edited files until its time was up": ([ev.CallEnded("timeout"), saved("a")], True),
        "it failed after editing files": ([failure("crash"), saved("a")], False),
        "the prompt did not fit": ([ev.CallEnded("context_full")], False),
        "it failed, and its total was corrected": ([ev.Spent("total", 0, calls=0), failure("crash")], False),
        "a cap ended it": ([ev.CallEnded("capped")], False),
        "a cap ended it after an answer": ([ev.Spent("request", 1), ev.CallEnded("capped")], True),
        "it failed after an answer had begun": (
            [ev.Spent("request", 1, Tokens(output=1), certainty="partial"), failure("service")],
            True,
        ),
        "it failed with only the prompt counted": (
            [ev.Spent("request", 1, Tokens(input=9), certainty="partial"), failure("service")],
            False,
        ),
    }
)
def test_steering_is_seen_once_the_model_has_answered(history, expected):
    assert replay(start(), STEERED, agent(), history).inbox.has_unseen_steering is not expected


def test_all_steering_stays_for_every_later_prompt():
    state = replay(start(), ev.Steered("One"), iterations("a"), ev.Steered("Two"), iteration(2, "b"))

    assert state.inbox.steering == ["One", "Two"]


def test_a_clean_keeps_only_the_steering_that_no_agent_has_seen():
    history = [start(), ev.Steered("Seen"), iterations("a"), ev.Steered("Unseen")]

    assert replay(history, ev.Cleaned(), CREATED).inbox.steering == ["Unseen"]
