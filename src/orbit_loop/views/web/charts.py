"""The geometry of the charts, in percent of the plot, so that they stretch to any width."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from orbit_loop.core.text import usd
from orbit_loop.views.web.history import IterationRecord
from orbit_loop.views.web.loop_view import LoopView

_MAX_BUCKETS = 150

Point = tuple[int, float]  # an iteration and its value


class Chart(NamedTuple):
    title: str
    tone: str
    latest: str
    ceiling: str
    first: int
    last: int
    line: list[tuple[float, float]]


class _Score(NamedTuple):
    iteration: int
    passing: int
    total: int


def charts(view: LoopView) -> list[Chart]:
    """Return the charts that have at least two points."""
    iterations = list(view.iterations.values())
    candidates = [
        _spend_chart(iterations, view.state.limits.budget or 0),
        _score_chart("Checks passing", _check_scores(iterations)),
        # Most goals have one check, which is red until the end. Its tests show the progress.
        _score_chart("Tests passing", _test_scores(iterations)),
    ]
    return [chart for chart in candidates if chart]


def _spend_chart(iterations: Sequence[IterationRecord], budget: float) -> Chart | None:
    if len(iterations) < 2:
        return None
    spent = iterations[-1].usd_after
    if not spent:
        return None
    top = max(spent, budget)
    ceiling = usd(top)
    if top == budget:
        ceiling += " budget"
    points = [(iteration.number, iteration.usd_after) for iteration in iterations]
    return _chart("Spend", "plain", points, top, usd(spent), ceiling)


def _check_scores(iterations: Sequence[IterationRecord]) -> list[_Score]:
    return [_Score(each.number, each.passing, len(each.results)) for each in iterations if each.results]


def _test_scores(iterations: Sequence[IterationRecord]) -> list[_Score]:
    scores = []
    for iteration in iterations:
        counts = [result.counts for result in iteration.results if result.counts]
        if counts:
            passing = sum(max(each.ran - each.failed, 0) for each in counts)
            total = sum(each.ran for each in counts)
            scores.append(_Score(iteration.number, passing, total))
    return scores


def _score_chart(title: str, scores: Sequence[_Score]) -> Chart | None:
    if len(scores) < 2:
        return None
    top = max(score.total for score in scores)
    if not top:
        return None
    latest = scores[-1]
    points = [(score.iteration, score.passing) for score in scores]
    return _chart(title, "good", points, top, f"{latest.passing} of {latest.total}", str(top))


def _chart(title: str, tone: str, points: Sequence[Point], top: float, latest: str, ceiling: str) -> Chart:
    first, last = points[0][0], points[-1][0]
    line = []
    for number, value in _downsample(points):
        x = 100 * (number - first) / (last - first)
        y = 100 - 100 * value / top
        line.append((round(x, 2), round(y, 2)))
    return Chart(title, tone, latest, ceiling, first, last, line)


def _downsample(points: Sequence[Point]) -> list[Point]:
    """Keep the lowest and highest point of each bucket, so that one bad iteration in a thousand shows."""
    size = math.ceil(len(points) / _MAX_BUCKETS)
    kept = {points[0], points[-1]}
    for start in range(0, len(points), size):
        bucket = points[start : start + size]
        kept.add(min(bucket, key=lambda point: point[1]))
        kept.add(max(bucket, key=lambda point: point[1]))
    return sorted(kept)
