"""The geometry of the charts, in percent of the plot, so that they stretch to any width."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from orbit_loop.core.text import usd
from orbit_loop.core.values import Counts
from orbit_loop.views.web.loop_view import LoopView

_MOST_BUCKETS = 150

Point = tuple[int, float]  # an iteration and its value


class Chart(NamedTuple):
    title: str
    tone: str
    latest: str
    ceiling: str
    first: int
    last: int
    line: list[tuple[float, float]]


def charts(view: LoopView) -> Iterator[Chart]:
    """Those that have at least two points."""
    chapters = view.chapters.values()
    spend = [(chapter.number, chapter.usd_after) for chapter in chapters]
    if len(spend) > 1 and (spent := spend[-1][1]):
        budget = view.state.limits.budget or 0
        ceiling = max(spent, budget)
        yield _chart(
            "Spend",
            "plain",
            spend,
            ceiling,
            usd(spent),
            f"{usd(ceiling)} budget" if ceiling == budget else usd(ceiling),
        )

    checked = [chapter for chapter in chapters if chapter.results]
    yield from _passing(
        "Checks passing", [(each.number, each.passing, len(each.results)) for each in checked]
    )
    # Most goals have one check, which is red until the end. Its tests show the progress.
    counted = [(each.number, [result.counts for result in each.results if result.counts]) for each in checked]
    yield from _passing("Tests passing", [(number, *_tally(counts)) for number, counts in counted if counts])


def _tally(counts: Sequence[Counts]) -> tuple[int, int]:
    return sum(max(each.ran - each.failed, 0) for each in counts), sum(each.ran for each in counts)


def _passing(title: str, scores: Sequence[tuple[int, int, int]]) -> Iterator[Chart]:
    if len(scores) > 1 and (most := max(total for _, _, total in scores)):
        _, passing, total = scores[-1]
        points = [(number, passing) for number, passing, _ in scores]
        yield _chart(title, "good", points, most, f"{passing} of {total}", str(most))


def _chart(title: str, tone: str, points: Sequence[Point], top: float, latest: str, ceiling: str) -> Chart:
    first, last = points[0][0], points[-1][0]
    line = [
        (round(100 * (number - first) / (last - first), 2), round(100 - 100 * value / top, 2))
        for number, value in _thinned(points)
    ]
    return Chart(title, tone, latest, ceiling, first, last, line)


def _thinned(points: Sequence[Point]) -> list[Point]:
    """The lowest and the highest of each bucket, so that one bad iteration in a thousand still shows."""
    size = math.ceil(len(points) / _MOST_BUCKETS)
    buckets = (points[start : start + size] for start in range(0, len(points), size))
    extremes = (pick(bucket, key=lambda point: point[1]) for bucket in buckets for pick in (min, max))
    return sorted({points[0], *extremes, points[-1]})
