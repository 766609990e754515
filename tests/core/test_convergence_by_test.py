"""Where a check names its tests, stalls and regressions count those, and not its exit code."""

from orbit_loop.core import events as ev
from orbit_loop.core.reasons import Reason
from orbit_loop.core.steps import Call, RollBack
from orbit_loop.core.values import CheckResult, Counts
from tests.core.histories import GREEN, RED, STEERED, iteration, start, step_after, table


def failing(number, regressed=0, ran=10):
    names = tuple(f"test_{index}" for index in range(number))
    counts = Counts(ran, number)
    return (
        CheckResult("check", 1, counts=counts, tests=f"{number} fail", failing=names, regressed=regressed),
    )


def iterations(*results, first=1):
    return [iteration(number, f"tree {number}", each) for number, each in enumerate(results, first)]


SAME = failing(2)
FIVE_FLAT = [start(SAME), iterations(*[SAME] * 5)]
STALLED = ev.Stopped(
    Reason.CONVERGENCE_STALL, "The same tests have failed after 6 iterations in a row: test_0, test_1"
)


@table(
    {
        "five iterations of edits with the same failures go on": (FIVE_FLAT, Call("agent", 6)),
        "six are a stall": ([FIVE_FLAT, iterations(SAME, first=6)], STALLED),
        "one more test that passes is progress": (
            [FIVE_FLAT, iterations(failing(1), failing(1), first=6)],
            Call("agent", 8),
        ),
        "so is a task that is done": (
            [FIVE_FLAT, iteration(6, "x", SAME)[0], ev.Surveyed("x", done=1), ev.IterationClosed(6)],
            Call("agent", 7),
        ),
        "steering starts the count again": (
            [FIVE_FLAT, STEERED, iterations(SAME, first=6)],
            Call("agent", 7),
        ),
        "a red check that names no test may be making progress": (
            [start((*SAME, CheckResult("lint", 1))), iterations(*[(*SAME, CheckResult("lint", 1))] * 6)],
            Call("agent", 7),
        ),
        "a green check beside it changes nothing": (
            [start((*SAME, CheckResult("lint", 0))), iterations(*[(*SAME, CheckResult("lint", 0))] * 6)],
            STALLED,
        ),
        "tests that stay broken are rolled back": (
            [start(GREEN), iterations(*[failing(2, regressed=2)] * 3)],
            RollBack("check", "commit base"),
        ),
        "also in a check that was never green": (
            [start(failing(3)), iterations(failing(2), *[failing(4, regressed=2)] * 3)],
            RollBack("check", "commit tree 1"),
        ),
        "and when more and more break": (
            [start(GREEN), iterations(*[failing(number, regressed=number) for number in (1, 2, 3)])],
            RollBack("check", "commit base"),
        ),
        "not while their number falls": (
            [start(GREEN), iterations(*[failing(number, regressed=number) for number in (4, 3, 2, 1)])],
            Call("agent", 5),
        ),
        "a new test that has yet to pass is no regression": (
            [start(GREEN), iterations(*[failing(1)] * 3)],
            Call("agent", 4),
        ),
        "a check that no longer gets to its tests is one": (
            [start(SAME), iterations(RED, RED, RED)],
            RollBack("check", "commit base"),
        ),
        "unless none of them had passed": (
            [start(failing(2, ran=2)), iterations(RED, RED, RED)],
            Call("agent", 4),
        ),
    }
)
def test_what_follows(history, expected):
    assert step_after(history) == expected
