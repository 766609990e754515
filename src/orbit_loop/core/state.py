"""What the events add up to. Its size does not grow with the number of iterations."""

from typing import Literal

from msgspec import Struct, field

from orbit_loop.core import events as ev
from orbit_loop.core.reasons import Reason, Status
from orbit_loop.core.spend import Spend
from orbit_loop.core.values import (
    CheckResult,
    ChildSpec,
    Criterion,
    Fault,
    Finding,
    GoalSpec,
    Limits,
    Premises,
    Report,
    Verdict,
    all_pass,
)

# When the tip goes to the gate. "earned": once the agent's work calls for it. "now": with no further
# iteration, as after an approval. "never": it was turned down, so only new work can go.
Admission = Literal["earned", "now", "never"]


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
    corrected_tree: str = ""  # the last tree that a recipe corrected

    @property
    def last_closed(self) -> int:
        if self.phase == "closed":
            return self.number
        return self.number - 1


class CheckHistory(Struct):
    baseline: tuple[CheckResult, ...] = ()  # before any of the agent's work
    at_base: tuple[CheckResult, ...] = ()  # and before any commit of the user's on the branch
    green_from_start: bool = False
    by_tree: dict[str, tuple[CheckResult, ...]] = {}  # for the most recent trees only
    flaky: list[str] = []

    def passed_at_start(self, commands: tuple[str, ...]) -> bool:
        passed = {result.command for result in self.baseline if result.passed}
        return passed.issuperset(commands)


class Gate(Struct):
    admission: Admission = "earned"
    run: ev.GateRan | None = None  # these three are about the tip, and go when it moves
    verdict: Verdict | None = None
    finding: Finding | None = None
    earlier_verdict: Verdict | None = None  # the critic's latest, whatever commit it was about
    declaration: str = ""  # the agent's latest ORBIT_REVIEW line
    sent_back: list[str] = []  # the kinds of finding for review that the agent has been told of
    confirmed_red: str = ""  # a tree that failed its checks in the worktree, and at the gate too
    approvals: list[ev.Approved] = []
    adopt: str = ""  # approved work that has yet to return to the branch
    scope_breaches: int = 0

    def is_approved(self, fingerprint: str) -> bool:
        return any(
            finding.fingerprint == fingerprint
            for approval in self.approvals
            for finding in (approval.finding, *approval.finding.parts)
        )


class Inbox(Struct):
    """What the agent is told in its next prompt."""

    notes: str = ""
    summaries: list[str] = []
    notices: list[str] = []
    steering: list[str] = []
    steering_sent: int = 0  # how many of those were in the latest prompt
    steering_seen: int = 0  # and how many in the latest prompt that the model answered
    has_set_aside_news: bool = False

    @property
    def has_unseen_steering(self) -> bool:
        return self.steering_seen < len(self.steering)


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
        if self.fault:
            return self.fault.message
        return "other loops found it down"

    def delay(self, now: float) -> float:
        """The seconds until the next attempt. A clock that was set back does not add to them."""
        return self.retry_at - max(now, self.since)


class Regression(Struct):
    last_green: str  # the last commit on which the check passed, or had lost none of its tests
    tests: str = ""  # the key of its list of tests there
    iterations: int = 0
    regressed: int = 0  # tests, after the latest of those iterations


class Trend(Struct):
    """Progress over finished iterations, judged from trees and check results alone."""

    since: int = 0  # the iteration after which a person last acted on a block
    idle: int = 0  # iterations in a row that changed nothing
    green: int = 0  # iterations in a row that ended green
    flat: int = 0  # iterations in a row after which the same tests failed
    outcomes: list[str] = []  # the keys of the checks' lists of tests, before the latest iteration
    trees: list[str] = []  # that recent iterations started from
    returns: list[bool] = []  # for each recent iteration, whether it ended on one of those
    regressions: dict[str, Regression] = {}  # by command
    rolled_back: list[str] = []  # trees
    strikes: dict[Reason, int] = {}  # rejections by the gate


class Child(Struct):
    spec: ChildSpec
    iteration: int  # of the parent
    phase: Literal["queued", "running", "ended"] = "queued"
    ending: ev.ChildEnded | None = None
    integrated_as: str = ""  # a commit


class Children(Struct):
    by_name: dict[str, Child] = {}  # every child that the loop has had
    batch: tuple[str, ...] = ()  # the children that it is running now, in order
    jobs: int = 1

    def in_phase(self, phase: str) -> list[Child]:
        children = [self.by_name[name] for name in self.batch]
        return [child for child in children if child.phase == phase]


class State(Struct):
    loop: ev.LoopCreated = ev.LoopCreated("", "", "", "", "", "", "", "")
    run: ev.RunStarted = ev.RunStarted(GoalSpec(), Limits(), Premises())
    at: float = 0
    elapsed: float = 0

    # Where the loop stands. The rest of this group holds the details of its status.
    status: Status = Status.READY
    stop: ev.Stopped | None = None
    done: ev.Done | None = None
    merged: ev.Merged | None = None
    cleaned: bool = False

    # What will stop it.
    failure: ev.StepFailed | ev.BranchRewritten | None = None  # at once
    pending_stop: Finding | None = None  # once the iteration is closed
    stop_request: ev.StopRequested | None = None

    # Its commits.
    base: str = ""
    reference: str = ""  # the base plus the user's own commits on the branch: all that is not the agent's
    tip: str = ""
    tree: str = ""
    set_aside: dict[str, str] = {}  # the latest files that were kept out of the commits, with the reasons
    installed: list[str] = []  # folders of packages that were kept out

    # Its work.
    iteration: Iteration = field(default_factory=Iteration)
    call: ev.CallStarted | None = None  # a call with no result yet
    activity: str = ""
    retry: RetryState = field(default_factory=RetryState)
    inbox: Inbox = field(default_factory=Inbox)
    checks: CheckHistory = field(default_factory=CheckHistory)
    gate: Gate = field(default_factory=Gate)
    trend: Trend = field(default_factory=Trend)
    children: Children = field(default_factory=Children)
    effects: dict[str, ev.EffectDone] = {}  # the latest of each kind

    # Its recipe's answers.
    tasks: ev.Surveyed = ev.Surveyed("")
    task: ev.Directed = ev.Directed(0)
    recipe_state: str = ""

    # What it has used.
    spend: Spend = field(default_factory=Spend)
    calls_started: int = 0
    tool_executions: int = 0
    escalations: int = 0  # times that it needed a person, or was steered

    @property
    def name(self) -> str:
        return self.loop.name

    @property
    def branch(self) -> str:
        return f"orbit/{self.name}"

    @property
    def goal(self) -> GoalSpec:
        return self.run.plan

    @property
    def limits(self) -> Limits:
        return self.run.limits

    @property
    def results(self) -> tuple[CheckResult, ...] | None:
        """The results of the checks on the tip, or None if they have yet to run."""
        return self.checks.by_tree.get(self.tree)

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
        """Whether the tip is merged. A loop can go on after a merge."""
        return self.merged is not None and self.merged.tip == self.tip

    @property
    def has_unmerged_work(self) -> bool:
        return self.tip != self.base and not self.is_merged

    @property
    def approvable(self) -> Finding | None:
        """The one finding that `orbit approve` would accept."""
        finding = self.gate.finding
        if self.stop and self.stop.finding:
            finding = self.stop.finding
        if finding and finding.can_be_approved:
            return finding
        return None

    @property
    def is_finished(self) -> bool:
        """Whether the work is DONE, or would be with a person's approval."""
        return self.done is not None or (self.stop is not None and self.stop.finished)

    def result_of(self, criterion: Criterion) -> Literal["PASS", "FAIL", "SKIP", "PENDING"]:
        if not criterion.commands:
            return "SKIP"
        results = self.results or ()
        if self.gate.run and self.gate.run.results:
            results = self.gate.run.results
        passed = {result.command: result.passed for result in results}
        if any(command not in passed for command in criterion.commands):
            return "PENDING"
        if all(passed[command] for command in criterion.commands):
            return "PASS"
        return "FAIL"
