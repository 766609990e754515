"""A loop that gets nowhere stops, and a check that stays broken is rolled back."""

from orbit_loop.core import events as ev
from orbit_loop.core.reasons import Reason
from orbit_loop.core.steps import Call, RollBack
from orbit_loop.core.values import CheckResult, Report
from tests.core.histories import (
    GREEN,
    PAUSED,
    RED,
    SAYS_DONE,
    SAYS_NOTHING,
    USERS_COMMIT,
    agent,
    iteration,
    iterations,
    replay,
    run,
    saved,
    start,
    step_after,
    stop,
    table,
)

IDLE = [start(), iterations("base", "base", "base")]
STALLED = ev.Stopped(Reason.CONVERGENCE_STALL, "The agent changed nothing in 3 iterations in a row.")
TWICE_IDLE = [start(), iterations("base", "base")]

# The check passes on "good", and the agent breaks it.
GOOD = [start(), iteration(1, "good", GREEN)]
BROKEN = [GOOD, iterations("a", "b", "c", first=2)]
ROLL_BACK = RollBack("check", "commit good")
ROLLED_BACK = [BROKEN, ev.TipMoved("commit good", "good", "rollback")]


@table(
    {
        "two idle iterations are allowed": (TWICE_IDLE, Call("agent", 3)),
        "three are a stall": (IDLE, STALLED),
        "a change starts the count again": (
            [start(), iterations("base", "base", "a", "a", "a")],
            Call("agent", 6),
        ),
        "the window is a setting": ([start(window=1), iterations("base")], stop(Reason.CONVERGENCE_STALL)),
        "an iteration that a cap ended does not count": (
            [TWICE_IDLE, iteration(3, "base", ended=ev.CallEnded("capped"))],
            Call("agent", 4),
        ),
        "nor does one that was interrupted": (
            [TWICE_IDLE, iteration(3, "base", ended=ev.CallEnded("interrupted"))],
            Call("agent", 4),
        ),
        "one that timed out does": (
            [TWICE_IDLE, iteration(3, "base", ended=ev.CallEnded("timeout"))],
            STALLED,
        ),
        "a resume keeps the count": ([TWICE_IDLE, PAUSED, run(), iteration(3, "base")], STALLED),
        "a resume after the stall starts it again": (
            [IDLE, STALLED, run(), iterations("base", "base", first=4)],
            Call("agent", 6),
        ),
        "so does a new model": (
            [TWICE_IDLE, run(model="other"), iterations("base", "base", first=3)],
            Call("agent", 5),
        ),
        "and so do new checks": (
            [TWICE_IDLE, run(gate_digest="new"), iterations("base", "base", first=3)],
            Call("agent", 5),
        ),
    }
)
def test_a_stall(history, expected):
    assert step_after(history) == expected


@table(
    {
        "two returns are allowed": ([start(), iterations("a", "b", "a", "b")], Call("agent", 5)),
        "three are an oscillation": (
            [start(), iterations("a", "b", "a", "b", "a")],
            ev.Stopped(
                Reason.OSCILLATION_LOOP,
                "The agent keeps undoing its work: the files returned 3 times to an earlier state.",
            ),
        ),
        "a longer cycle is one too": ([start(), iterations(*"abcdefabc")], stop(Reason.OSCILLATION_LOOP)),
        "so are three returns in six iterations": (
            [start(), iterations(*"abacadea")],
            stop(Reason.OSCILLATION_LOOP),
        ),
        "three in seven are not": ([start(), iterations(*"abacadefa")], Call("agent", 10)),
        "standing still is no return": ([start(), iterations(*"aabbcc")], Call("agent", 7)),
    }
)
def test_an_oscillation(history, expected):
    assert step_after(history) == expected


@table(
    {
        "a check may be broken for two iterations": ([GOOD, iterations("a", "b", first=2)], Call("agent", 4)),
        "the third rolls back to where it passed": (BROKEN, ROLL_BACK),
        "which is the latest such commit": (
            [GOOD, iteration(2, "a"), iteration(3, "better", GREEN), iterations("b", "c", "d", first=4)],
            RollBack("check", "commit better"),
        ),
        "or the base": ([start(GREEN), iterations("a", "b", "c")], RollBack("check", "commit base")),
        "a check that never passed has nowhere to go": (
            [start(), iterations("a", "b", "c", "d")],
            Call("agent", 5),
        ),
        "a repair in the third iteration is in time": (
            [GOOD, iterations("a", "b", first=2), iteration(4, "c", GREEN)],
            Call("agent", 5),
        ),
        "each check is followed by itself": (
            [
                start((*RED, CheckResult("lint", 0))),
                iterations("a", "b", "c", results=(*GREEN, CheckResult("lint", 1))),
            ],
            RollBack("lint", "commit base"),
        ),
        "a check that turns red with no change rolls nothing back": (
            [start(GREEN), iterations("base", "base", "base")],
            STALLED,
        ),
        "a block does not forget the broken check": (
            [GOOD, iterations("a", "b", first=2), STALLED, run(), iteration(4, "c")],
            ROLL_BACK,
        ),
        "the user's commit is never rolled back": (
            [GOOD, iterations("a", "b", first=2), USERS_COMMIT, iterations("c", first=4)],
            Call("agent", 5),
        ),
        "nor is one that came during the iteration": (
            [
                GOOD,
                iterations("a", "b", first=2),
                agent(4),
                SAYS_NOTHING,
                saved("c", reference="commit theirs"),
                ev.Checked("c", RED),
                ev.IterationClosed(4),
            ],
            Call("agent", 5),
        ),
        "after a rollback the agent goes on": (ROLLED_BACK, Call("agent", 5)),
        "a claim about the work that was rolled back opens no gate": (
            [GOOD, iterations("a", "b", first=2), iteration(4, "c", RED, SAYS_DONE), ROLLED_BACK[-1]],
            Call("agent", 5),
        ),
        "it may try something else": ([ROLLED_BACK, iteration(5, "d")], Call("agent", 6)),
        "but not the same again": (
            [ROLLED_BACK, iteration(5, "c")],
            ev.Stopped(
                Reason.OSCILLATION_LOOP, "The agent has made again the very change that was rolled back."
            ),
        ),
        "in the user's checkout, where the files stay, that is no repeat": (
            [BROKEN, ev.TipMoved("commit c", "c", "rollback")],
            Call("agent", 5),
        ),
    }
)
def test_a_rollback(history, expected):
    assert step_after(history) == expected


@table(
    {
        "what the agent last said": (
            [ev.CallEnded("completed", Report(summary="Asked", notes="Tabs or\nspaces?")), saved("base")],
            " It last said: Tabs or spaces?",
        ),
        "or its summary": (
            [ev.CallEnded("completed", Report(summary="Asked")), saved("base")],
            " It last said: Asked",
        ),
        "the end of a long message": (
            [ev.CallEnded("completed", Report(notes="a" * 900 + "b" * 400)), saved("base")],
            " It last said: … " + "b" * 400,
        ),
        "the latest file that was set aside": (
            [SAYS_NOTHING, saved("base", set_aside={"big.bin": "too large", ".env": "a secret"})],
            "\nThat does not count files that were set aside, such as .env: a secret.",
        ),
        "the tool calls that were denied": (
            [ev.CallEnded("completed", denied=("Bash", "Write")), saved("base")],
            "\nThese tool calls were denied: Bash, Write",
        ),
    }
)
def test_a_stall_gives_its_likely_cause(history, expected):
    stall = step_after(TWICE_IDLE, agent(3), history, ev.IterationClosed(3))

    assert stall.detail == STALLED.detail + expected


def test_the_record_starts_from_the_last_block_whatever_changes_later():
    assert replay(IDLE, STALLED, USERS_COMMIT, run(gate_digest="new")).trend.since == 3
