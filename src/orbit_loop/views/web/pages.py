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
from orbit_loop.views.web.loop_view import LoopView, seal
from orbit_loop.views.web.sanitize import harmless

ItemT = TypeVar("ItemT")


class Page(NamedTuple, Generic[ItemT]):
    items: Sequence[ItemT]
    number: int
    last: int


def page_of(items: Sequence[ItemT], number: int, size: int) -> Page[ItemT]:
    """The nearest page that exists."""
    last = max(math.ceil(len(items) / size), 1)
    number = min(max(number, 1), last)
    return Page(items[(number - 1) * size : number * size], number, last)


def render_loop(view: LoopView, *, page: int, page_size: int, **context: object) -> str:
    timeline = page_of(list(view.chapters.values())[::-1], page, page_size)
    return render("loop.html", view=view, timeline=timeline, charts=list(charts(view)), **context)


def render(template: str, **context: object) -> str:
    """For the dashboard, unless `live` is false."""
    return _templates.get_template(template).render({"live": True, **context})


def _shown(value: object) -> object:
    return harmless(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _head(text: str, limit: int) -> str:
    text = harmless(text)
    return text if len(text) <= limit else f"{text[:limit]}…"


def _output(result: CheckResult) -> str:
    """Logs are removed and written over, but the journal keeps the end of each."""
    whole = output_of(result).strip()
    return whole if whole.endswith(result.excerpt.removeprefix("…\n")) else result.excerpt


def _local_time(at: float, zone: bool = False) -> str:
    moment = datetime.fromtimestamp(at).astimezone()
    return f"{moment.day} {moment:%b %Y, %H:%M %Z}" if zone else f"{moment.day} {moment:%b, %H:%M}"


_templates = Environment(
    loader=PackageLoader("orbit_loop.views.web"),
    autoescape=True,
    finalize=_shown,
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
    "one_line": lambda text, limit=200: one_line(harmless(text), limit),
    "outcome": outcome,
    "output": _output,
    "seal": seal,
    "tail": lambda text, limit: tail(harmless(text), limit),
    "usd": usd,
}
