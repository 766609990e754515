"""What the events add up to. Its size does not grow with the number of iterations."""

from typing import Literal

from msgspec import Struct, field

from orbit_loop.core import events as ev
from orbit_loop.core.reasons import LIMITS, Reason
from orbit_loop.core.spend import Spend
from orbit_loop.core.values import (
    CheckResult,
    Criterion,
    Fault,
    Finding,
    GoalSpec,
    Limits,
    Premises,
    Report,
    Role,
    Verdict,
    all_pass,
)

Status = Literal["READY", "CONTINUE", "BLOCKED", "DONE"]


class Iteration(Struct):
    number: int = 0
    # working: the agent gets another attempt; worked: its work is being judged
    phase: Literal["working", "worked", "closed"] = "closed"
    parent: str = ""  # every attempt's snapshot builds on this, so the iteration has one commit
    start_tree: str = ""
    pins: dict[str, str] = {}
    session: str = ""
    attempts: int = 0
    usd: float = 0
    seconds: float = 0
    ending: ev.Ending = "completed"
    report: Report = Report()
    denied: tuple[str, ...] = ()
    unsaved: bool = False
    changed: tuple[str, ...] = ()
    changed_count: int = 0
    corrected_tree: str = ""  # the last one that a recipe corrected
    rejected: bool = False  # its work does not go to the gate, or not again
    has_news: bool = False  # a file was set aside, and the agent has yet to hear of it
    steering_seen: int = 0  # `State.steered` when the agent was last prompted

    @property
    def last_closed(self) -> int:
        return self.number if self.phase == "closed" else self.number - 1


class RetryState(Struct):
    """The run of failed attempts at the current call."""

    fault: Fault | None = None
    failures: int = 0
    retry_at: float = 0
    since: float = 0  # when the wait until then began
    outage: ev.ServiceDown | None = None
    probes_before: int = 0  # probes that had failed before this loop joined the wait

    @property
    def is_permanent(self) -> bool:
        return self.fault is not None and self.fault.kind == "permanent"

    @property
    def cause(self) -> str:
        return self.fault.message if self.fault else "other loops found it down"

    def delay(self, now: float) -> float:
        """Until the next attempt. A clock that was set back does not lengthen it."""
        return self.retry_at - max(now, self.since)


class Regression(Struct):
    last_green: str
    iterations: int = 0


class Trend(Struct):
    """Progress over finished iterations, judged from trees and check results alone."""

    idle: int = 0  # iterations in a row that changed nothing
    green: int = 0  # iterations in a row that ended green
    trees: list[str] = []  # that recent iterations started from
    returns: list[bool] = []  # for each recent iteration, whether it ended on one of those
    regressions: dict[str, Regression] = {}  # by command
    rolled_back: list[str] = []  # trees
    strikes: dict[Reason, int] = {}  # rejections by the gate


class State(Struct):
    loop: ev.LoopCreated = ev.LoopCreated("", "", "", "", "", "", "", "")
    run: ev.RunStarted = ev.RunStarted(GoalSpec(), Limits(), Premises())
    at: float = 0
    elapsed: float = 0

    base: str = ""
    reference: str = ""  # the base plus the user's own commits on the branch: all that is not the agent's
    tip: str = ""
    tree: str = ""
    baseline: tuple[CheckResult, ...] | None = None  # the checks before any of the agent's work
    green_from_start: bool = False
    judged: dict[str, tuple[CheckResult, ...]] = {}  # by tree, the most recent only

    tasks: ev.Surveyed = ev.Surveyed("")
    direction: ev.Directed = ev.Directed(0)

    iteration: Iteration = field(default_factory=Iteration)
    call: ev.CallStarted | None = None  # an intent with no result yet
    calls_started: int = 0
    activity: str = ""
    retry: RetryState = field(default_factory=RetryState)
    trend: Trend = field(default_factory=Trend)
    spend: Spend = field(default_factory=Spend)
    others_usd: float = 0  # under the shared cap
    critic_usd: float = 0  # of the latest review
    needs: dict[Role, float] = {}  # for a request that an engine held back, as it could pass a cap
    scope_breaches: int = 0
    set_aside: dict[str, str] = {}  # files that were kept out of the commits, with why; the latest only
    installed: list[str] = []  # folders of packages, likewise

    proof: ev.GateRan | None = None  # these three are about the tip, and go when it moves
    verdict: Verdict | None = None
    finding: Finding | None = None
    second_look: str = ""  # a red tree that the gate has also found red
    gate_requested: bool = False  # judge the tip again, with no new iteration
    approvals: list[ev.Approved] = []
    adopt: str = ""  # approved work that is yet to return to the branch
    flaky: list[str] = []

    notes: str = ""  # these four go into the next prompt
    summaries: list[str] = []
    notices: list[str] = []
    steering: list[str] = []
    steered: int = 0  # how many times

    pending_stop: Finding | None = None  # stops the loop once the iteration is closed
    stop_request: ev.StopRequested | None = None
    stop: ev.Stopped | None = None
    done: ev.Done | None = None
    merged: ev.Merged | None = None
    cleaned: bool = False
    effects: dict[str, ev.EffectDone] = {}  # the latest of each kind

    tool_executions: int = 0
    escalations: int = 0  # times that it needed a person, or was steered

    @property
    def name(self) -> str:
        return self.loop.name

    @property
    def branch(self) -> str:
        return f"orbit/{self.name}"

    @property
    def plan(self) -> GoalSpec:
        return self.run.plan

    @property
    def limits(self) -> Limits:
        return self.run.limits

    @property
    def results(self) -> tuple[CheckResult, ...] | None:
        return self.judged.get(self.tree)

    @property
    def green(self) -> bool:
        return all_pass(self.results or ())

    @property
    def changed(self) -> bool:
        return self.tree != self.iteration.start_tree

    @property
    def has_started(self) -> bool:
        """Whether there is paid work to carry on from."""
        return self.calls_started > 0 and not self.cleaned

    @property
    def is_merged(self) -> bool:
        """A loop can go on after a merge."""
        return self.merged is not None and self.merged.tip == self.tip

    @property
    def approved(self) -> frozenset[str]:
        return frozenset(approval.finding.fingerprint for approval in self.approvals)

    @property
    def approvable(self) -> Finding | None:
        """The one finding that `orbit approve` would accept."""
        finding = (self.stop and self.stop.finding) or self.finding
        return finding if finding and finding.fingerprint else None

    @property
    def status(self) -> Status:
        if self.stop and self.stop.reason not in LIMITS:
            return "BLOCKED"
        if self.done:
            return "DONE"
        return "CONTINUE" if self.iteration.number or self.stop else "READY"

    def result_of(self, criterion: Criterion) -> Literal["PASS", "FAIL", "SKIP", "PENDING"]:
        if not criterion.commands:
            return "SKIP"
        results = (self.proof and self.proof.results) or self.results or ()
        passed = {result.command: result.passed for result in results}
        if any(command not in passed for command in criterion.commands):
            return "PENDING"
        return "PASS" if all(passed[command] for command in criterion.commands) else "FAIL"
