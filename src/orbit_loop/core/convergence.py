"""Is the loop getting anywhere?

A stall is a window of finished iterations that changed nothing. An oscillation is a window's worth of
returns to an earlier tree within two windows. A check that was green and stays red for a window is a
lasting regression.
"""

from orbit_loop.core.events import Stopped
from orbit_loop.core.reasons import Reason
from orbit_loop.core.state import Regression, State
from orbit_loop.core.text import count, one_line, some, tail


def begin(state: State) -> None:
    """Note where an iteration starts from."""
    trend = state.trend
    if state.tree not in trend.trees:
        trend.trees = [*trend.trees, state.tree][-8 * state.limits.window :]
    for result in state.results or ():
        if result.passed:
            trend.regressions[result.command] = Regression(last_green=state.tip)


def tally(state: State) -> None:
    """Count a finished iteration."""
    trend = state.trend
    trend.idle = _in_a_row(trend.idle, not state.changed)
    trend.green = _in_a_row(trend.green, state.green)
    has_returned = state.changed and state.tree in trend.trees
    trend.returns = [*trend.returns, has_returned][-2 * state.limits.window :]
    for result in state.results or ():
        regression = trend.regressions.get(result.command)
        if regression:
            regression.iterations = _in_a_row(regression.iterations, not result.passed)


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
