"""Render the templates. Every value passes one filter on its way in, so no template can forget it."""

import math
from collections.abc import Sequence
from datetime import datetime
from typing import Generic, NamedTuple, TypeVar

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from orbit_loop.artifacts.progress import outcome
from orbit_loop.core.text import count, duration, one_line, tail, usd
from orbit_loop.core.values import CheckResult
from orbit_loop.gate.checks import output_of
from orbit_loop.operations.steering import STEERING_LIMIT
from orbit_loop.views.summary import RESULT_TONES
from orbit_loop.views.web.charts import charts
from orbit_loop.views.web.loop_view import LoopView, finding_digest
from orbit_loop.views.web.sanitize import sanitize

ItemT = TypeVar("ItemT")


class Page(NamedTuple, Generic[ItemT]):
    items: Sequence[ItemT]
    number: int
    last: int


def page_of(items: Sequence[ItemT], number: int, size: int) -> Page[ItemT]:
    """Return that page, or the nearest one that exists."""
    last = max(math.ceil(len(items) / size), 1)
    number = min(max(number, 1), last)
    return Page(items[(number - 1) * size : number * size], number, last)


def render_loop(view: LoopView, *, page: int, page_size: int, **context: object) -> str:
    newest_first = list(view.iterations.values())[::-1]
    timeline = page_of(newest_first, page, page_size)
    return render("loop.html", view=view, timeline=timeline, charts=charts(view), **context)


def render(template: str, **context: object) -> str:
    """Render a page for the dashboard or, with `live=False`, for the report."""
    return _templates.get_template(template).render({"live": True, **context})


def _sanitize_value(value: object) -> object:
    if isinstance(value, str) and not isinstance(value, Markup):
        return sanitize(value)
    return value


def _head(text: str, limit: int) -> str:
    text = sanitize(text)
    if len(text) <= limit:
        return text
    return f"{text[:limit]}…"


def _tail(text: str, limit: int) -> str:
    return tail(sanitize(text), limit)


def _one_line(text: str, limit: int = 200) -> str:
    return one_line(sanitize(text), limit)


def _output(result: CheckResult) -> str:
    """Logs are removed and written over, but the journal keeps the end of each."""
    whole = output_of(result).strip()
    if whole.endswith(result.excerpt.removeprefix("…\n")):
        return whole
    return result.excerpt


def _local_time(at: float, zone: bool = False) -> str:
    moment = datetime.fromtimestamp(at).astimezone()
    if zone:
        return f"{moment.day} {moment:%b %Y, %H:%M %Z}"
    return f"{moment.day} {moment:%b, %H:%M}"


_templates = Environment(
    loader=PackageLoader("orbit_loop.views.web"),
    autoescape=True,
    finalize=_sanitize_value,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals |= {"RESULT_TONES": RESULT_TONES, "STEERING_LIMIT": STEERING_LIMIT}
_templates.filters |= {
    "counted": count,
    "duration": duration,
    "head": _head,
    "local_time": _local_time,
    "one_line": _one_line,
    "outcome": outcome,
    "output": _output,
    "finding_digest": finding_digest,
    "tail": _tail,
    "usd": usd,
}
