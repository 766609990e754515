"""One loop at one moment, as the pages show it."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from hashlib import sha256
from typing import NamedTuple

import msgspec

from orbit_loop.artifacts.footer import cost
from orbit_loop.core.reasons import Status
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


_GROUPS = {
    Status.READY: Group.NOT_STARTED,
    Status.RUNNING: Group.RUNNING,
    Status.WAITING: Group.RUNNING,
    Status.INTERRUPTED: Group.NEEDS_YOU,
    Status.STOPPED: Group.NEEDS_YOU,
    Status.BLOCKED: Group.NEEDS_YOU,
    Status.DONE: Group.READY_TO_MERGE,
    Status.MERGED: Group.FINISHED,
    Status.DISCARDED: Group.FINISHED,
}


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
    status: Status

    @property
    def running(self) -> bool:
        return self.status.is_active

    @property
    def group(self) -> Group:
        if self.status is Status.READY and self.state.has_started:
            return Group.NEEDS_YOU  # it has been steered or approved, and waits for `orbit run`
        if self.status is Status.DONE and not self.state.has_unmerged_work:
            return Group.FINISHED
        return _GROUPS[self.status]

    @property
    def headline(self) -> str:
        return headline(self.state, self.status)

    @property
    def next_command(self) -> str:
        if self.running:
            return ""
        return next_command(self.state, self.loop.argument)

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
