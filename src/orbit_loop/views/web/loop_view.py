"""One loop at one moment, as the pages show it."""

from collections.abc import Callable, Mapping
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
from orbit_loop.views.summary import NEAR_LIMIT, headline, next_command
from orbit_loop.views.web.history import IterationRecord
from orbit_loop.workspace.loops import Loop


class Group(IntEnum):
    """The sections of the list of loops, the most urgent first."""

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
    Status.NEEDS_REVIEW: Group.NEEDS_YOU,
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


class UnreadableLoop(NamedTuple):
    loop: Loop
    problem: str
    group: Group = Group.NEEDS_YOU


@dataclass(frozen=True)
class LoopView:
    loop: Loop
    state: State
    goal: GoalSpec  # from goal.md, for a loop that has never run
    iterations: Mapping[int, IterationRecord]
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
        if state.call and state.call.role == "critic":
            return "The critic is reviewing"
        if state.call:
            return "The agent is working"
        if state.calls_started:
            return "Checking the work"
        return "Setting up"

    @property
    def approvable(self) -> Finding | None:
        if self.running:
            return None
        return self.state.approvable

    @property
    def meters(self) -> list[Gauge]:
        state = self.state
        limits = state.limits
        total = len(self.goal.criteria)
        passing = sum(state.result_of(criterion) == "PASS" for criterion in self.goal.criteria)
        elapsed = duration(int(state.elapsed))
        number = state.iteration.number
        return [
            Gauge("Criteria passing", str(passing), str(total), passing / max(total, 1), "good"),
            _limit_gauge("Spend", cost(state), state.spend.usd, limits.budget, usd),
            _limit_gauge("Time", elapsed, state.elapsed, limits.timeout, duration),
            _limit_gauge("Iterations", str(number), number, limits.max_iterations, str),
        ]


def _limit_gauge(
    label: str, text: str, used: float, limit: float | None, format_limit: Callable[[float], str]
) -> Gauge:
    if not limit:
        return Gauge(label, text)
    share = used / limit
    tone = "warning" if share >= NEAR_LIMIT else "plain"
    return Gauge(label, text, format_limit(limit), share, tone)


def finding_digest(finding: Finding) -> str:
    """Hash the whole finding, so that an approval can say which one the user read."""
    return sha256(msgspec.json.encode(finding)).hexdigest()[:32]
