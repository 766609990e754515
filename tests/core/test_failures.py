"""A step that Orbit could not carry out ends in a stop that says what failed."""

from orbit_loop.core import events as ev
from orbit_loop.core.errors import Refusal
from orbit_loop.core.reasons import Reason
from orbit_loop.core.steps import Save
from orbit_loop.core.values import Finding
from tests.core.histories import PAUSED, SAYS_NOTHING, agent, finished, run, start, step_after, stop, table

FAILED = ev.StepFailed("git", "The index is locked.")
STOPPED = ev.Stopped(Reason.TOOL_FAILURE, "The index is locked.", error="git")
REWRITTEN = "orbit/loop was rewritten, and no longer holds the commit that the loop started from."


@table(
    {
        "a failed step blocks": ([start(), FAILED], STOPPED),
        "without trying to save again": ([start(), agent(), SAYS_NOTHING, FAILED], STOPPED),
        "once": ([start(), FAILED, STOPPED], None),
        "a resume tries the step again": ([start(), agent(), SAYS_NOTHING, FAILED, STOPPED, run()], Save()),
        "a step that a stop cut short is no failure": ([start(), ev.StopRequested(now=True), FAILED], PAUSED),
        "nor is one that the time limit did": ([start(timeout=10), FAILED], stop(Reason.LOOP_TIMEOUT)),
        "a failed merge has its own reason": (
            [finished(), ev.StepFailed("git", "A conflict.", "merge")],
            ev.Stopped(Reason.MERGE_FAILED, "A conflict.", error="git"),
        ),
        "a failed push says that the work is DONE": (
            [finished(), ev.StepFailed("remote", "No network.", "publish")],
            ev.Stopped(
                Reason.TOOL_FAILURE, "The work is DONE, but it is not published. No network.", error="remote"
            ),
        ),
        "a rewritten branch needs an approval of that very commit": (
            [start(), ev.BranchRewritten("abc")],
            ev.Stopped(
                Reason.PREMISE_CHANGED, REWRITTEN, Finding(Reason.PREMISE_CHANGED, REWRITTEN, "rewritten abc")
            ),
        ),
    }
)
def test_the_next_step(history, expected):
    assert step_after(history, elapsed=10) == expected


def test_a_refusal_gives_its_cause_and_then_its_fix():
    refusal = Refusal("git is missing.", "Install it.")

    assert (refusal.cause, refusal.fix, str(refusal)) == (
        "git is missing.",
        "Install it.",
        "git is missing.\nInstall it.",
    )
    assert str(Refusal("git is missing.")) == "git is missing."
