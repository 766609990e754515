"""Is the loop getting anywhere?

A stall is a window of finished iterations that changed nothing, or two windows in which no test changed its
outcome. An oscillation is a window's worth of returns to an earlier tree within two windows. A lasting
regression is a window in which tests that had passed stay broken, and their number does not fall. For a check
whose tests are unknown, it is a window in which the check stays red after it was green.
"""

from orbit_loop.core.events import Stopped
from orbit_loop.core.reasons import Reason
from orbit_loop.core.state import Regression, State
from orbit_loop.core.text import count, one_line, some, tail
from orbit_loop.core.values import CheckResult


def begin(state: State) -> None:
    """Note where an iteration starts from."""
    trend = state.trend
    if state.tree not in trend.trees:
        trend.trees = [*trend.trees, state.tree][-8 * state.limits.window :]
    trend.outcomes = _outcomes(state)
    for result in state.results or ():
        has_passes = result.counts is not None and result.counts.ran > result.counts.failed
        if result.passed or (has_passes and not _has_regressed(result)):
            trend.regressions[result.command] = Regression(state.tip, result.tests)


def tally(state: State) -> None:
    """Count a finished iteration."""
    trend = state.trend
    trend.idle = _in_a_row(trend.idle, not state.changed)
    trend.green = _in_a_row(trend.green, state.green)
    trend.flat = _in_a_row(trend.flat, bool(trend.outcomes) and trend.outcomes == _outcomes(state))
    has_returned = state.changed and state.tree in trend.trees
    trend.returns = [*trend.returns, has_returned][-2 * state.limits.window :]
    for result in state.results or ():
        regression = trend.regressions.get(result.command)
        if regression:
            is_recovering = 0 < result.regressed < regression.regressed
            is_stuck = _has_regressed(result) and not is_recovering
            regression.iterations = _in_a_row(regression.iterations, is_stuck)
            regression.regressed = result.regressed


def _has_regressed(result: CheckResult) -> bool:
    """A check has not if it is red only for tests that have yet to pass for the first time."""
    return not result.passed and (result.regressed > 0 or not result.failing)


def _outcomes(state: State) -> list[str]:
    """Empty unless some checks fail, and each of those for tests that it names."""
    red = [result for result in state.results or () if not result.passed]
    if not all(result.failing for result in red):
        return []
    return [result.tests for result in red]


def _in_a_row(so_far: int, again: bool) -> int:
    if again:
        return so_far + 1
    return 0


def lasting_regression(state: State) -> tuple[str, str] | None:
    """The check that has stayed red, and the last commit on which it was green."""
    for command, regression in state.trend.regressions.items():
        if regression.iterations >= state.limits.window and regression.last_green != state.tip:
            return command, regression.last_green
    return None


def going_nowhere(state: State) -> Stopped | None:
    trend, window = state.trend, state.limits.window
    if trend.idle >= window:
        detail = f"The agent changed nothing in {count(trend.idle, 'iteration')} in a row."
        report = state.iteration.report
        said = report.notes or report.summary
        if said:
            detail += f" It last said: {one_line(tail(said, 400), 410)}"
        if state.set_aside:
            path, why = next(reversed(state.set_aside.items()))
            detail += f"\nThat does not count files that were set aside, such as {path}: {why}."
        if state.iteration.denied:
            detail += f"\nThese tool calls were denied: {some(state.iteration.denied)}"
        return Stopped(Reason.CONVERGENCE_STALL, detail)
    if trend.flat >= 2 * window:
        failing = [name for result in state.results or () for name in result.failing]
        detail = (
            f"The same tests have failed after {count(trend.flat, 'iteration')} in a row: {some(failing)}"
        )
        return Stopped(Reason.CONVERGENCE_STALL, detail)
    if state.tree in trend.rolled_back:
        return Stopped(
            Reason.OSCILLATION_LOOP, "The agent has made again the very change that was rolled back."
        )
    if sum(trend.returns) >= window:
        detail = (
            "The agent keeps undoing its work: "
            f"the files returned {sum(trend.returns)} times to an earlier state."
        )
        return Stopped(Reason.OSCILLATION_LOOP, detail)
    return None
