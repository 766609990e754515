"""One loop at one moment, as the pages show it."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from hashlib import sha256
from typing import NamedTuple

import msgspec

from orbit_loop.artifacts.footer import cost
from orbit_loop.core.state import State
from orbit_loop.core.text import duration, usd
from orbit_loop.core.values import Finding, GoalSpec
from orbit_loop.views.summary import headline, next_command
from orbit_loop.views.web.history import Chapter
from orbit_loop.workspace.loops import Loop

_NEAR_LIMIT = 0.8


class Group(IntEnum):
    """In the order that a person wants to see them."""

    NEEDS_YOU = 1
    READY_TO_MERGE = 2
    RUNNING = 3
    NOT_STARTED = 4
    FINISHED = 5

    @property
    def label(self) -> str:
        return self.name.replace("_", " ").capitalize()


class Gauge(NamedTuple):
    label: str
    text: str
    limit: str = ""
    share: float = 0
    tone: str = "plain"


class Unreadable(NamedTuple):
    loop: Loop
    problem: str
    group: Group = Group.NEEDS_YOU


@dataclass(frozen=True)
class LoopView:
    loop: Loop
    state: State
    plan: GoalSpec  # from goal.md, for a loop that has never run
    chapters: Mapping[int, Chapter]
    running: bool

    @property
    def group(self) -> Group:
        state = self.state
        if self.running:
            return Group.RUNNING
        if state.cleaned or (state.merged and not state.stop):
            return Group.FINISHED
        if state.status == "DONE":
            return Group.READY_TO_MERGE if state.tip != state.base else Group.FINISHED
        return Group.NOT_STARTED if state.status == "READY" else Group.NEEDS_YOU

    @property
    def headline(self) -> str:
        return headline(self.state, running=self.running)

    @property
    def next_command(self) -> str:
        """Without the alternative that the terminal prints beside it, so that it can be copied."""
        return "" if self.running else next_command(self.state, self.loop.argument).partition("   (or")[0]

    @property
    def activity(self) -> str:
        state = self.state
        if state.activity:
            return state.activity
        if not state.call:
            return "Checking the work" if state.calls_started else "Setting up"
        return "The critic is reviewing" if state.call.role == "critic" else "The agent is working"

    @property
    def approvable(self) -> Finding | None:
        return None if self.running else self.state.approvable

    @property
    def meters(self) -> list[Gauge]:
        state, limits, total = self.state, self.state.limits, len(self.plan.criteria)
        passing = sum(state.result_of(criterion) == "PASS" for criterion in self.plan.criteria)
        number, most = state.iteration.number, limits.max_iterations
        return [
            Gauge("Criteria passing", str(passing), str(total), passing / max(total, 1), "good"),
            _used("Spend", cost(state), state.spend.usd, limits.budget, usd(limits.budget or 0)),
            _used(
                "Time",
                duration(int(state.elapsed)),
                state.elapsed,
                limits.timeout,
                duration(limits.timeout or 0),
            ),
            _used("Iterations", str(number), number, most, str(most)),
        ]


def _used(label: str, text: str, amount: float, limit: float | None, limit_text: str) -> Gauge:
    if not limit:
        return Gauge(label, text)
    return Gauge(
        label, text, limit_text, amount / limit, "warning" if amount / limit >= _NEAR_LIMIT else "plain"
    )


def seal(finding: Finding) -> str:
    """Changes with anything in the finding, so that an approval can say which one was read."""
    return sha256(msgspec.json.encode(finding)).hexdigest()[:32]
