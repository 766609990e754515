"""Everything that can happen to a loop.

Events are stored in journals, and programs read them by these names. So add fields with defaults, and rename
nothing. A new kind of event is a new format of the journal.
"""

from typing import Literal

from msgspec import Struct

from orbit_loop.core.errors import ErrorKind
from orbit_loop.core.reasons import Reason
from orbit_loop.core.values import (
    CheckResult,
    ChildSpec,
    Fault,
    Finding,
    Flag,
    GoalSpec,
    Limits,
    Premises,
    Proof,
    Report,
    Role,
    Tokens,
    Verdict,
)


class Stamped(Struct, frozen=True, kw_only=True, omit_defaults=True, tag=True, tag_field="event"):
    at: float = 0  # wall clock
    elapsed: float = 0  # the loop's running time, over all resumes


class LoopCreated(Stamped, frozen=True):
    name: str
    id: str
    folder: str  # paths are relative to the checkout where they lie inside it
    goal_file: str
    origin_branch: str
    origin: str  # the user's HEAD, empty before their first commit
    base: str  # `origin`, or a commit of the uncommitted files on top of it
    tree: str
    uncommitted: tuple[str, ...] = ()
    uncommitted_count: int = 0
    prior_iterations: int = 0  # from another runner, or from a journal that was lost


class RunStarted(Stamped, frozen=True):
    plan: GoalSpec
    limits: Limits
    premises: Premises
    flags: dict[str, Flag] = {}
    billing: str = ""
    subscription: bool = False
    fallback: str = ""  # why the agent is not the engine of first choice
    standby: str = ""  # the engine that takes over if this one fails
    owner: str = ""  # the parent that made this loop for its own work, and that runs and cleans it


class FellBack(Stamped, frozen=True):
    """The agent's engine has failed. The run starts again with its standby."""

    why: str


class CallStarted(Stamped, frozen=True):
    """The intent to spend. Every attempt at one step has the same idempotency key."""

    role: Role
    key: str
    iteration: int
    engine: str
    session: str = ""  # the one that it continues
    pins: dict[str, str] = {}  # path to digest, for files that must not change
    model: str = ""  # empty for the engine's default


class SessionOpened(Stamped, frozen=True):
    session: str


class Spent(Stamped, frozen=True):
    """The cost of one request. A later event for the same request replaces it."""

    request: str
    usd: float
    tokens: Tokens = Tokens()
    model: str = ""
    certainty: Literal["exact", "partial", "guessed"] = "exact"
    calls: int = 1  # 0 for a correction to a total


class Acted(Stamped, frozen=True):
    tool: str
    detail: str


Ending = Literal["completed", "context_full", "timeout", "capped", "interrupted", "failed"]


class CallEnded(Stamped, frozen=True):
    ending: Ending
    report: Report = Report()
    verdict: Verdict | None = None
    fault: Fault | None = None
    metered: bool = True  # false when some of the cost may be unknown
    denied: tuple[str, ...] = ()
    needs: float = 0  # the most that a request could have cost which the engine held back


class ServiceDown(Stamped, frozen=True):
    """The breaker is open."""

    service: str
    retry_at: float
    failed_probes: int


class Waiting(Stamped, frozen=True):
    until: float
    why: str


class Waited(Stamped, frozen=True):
    pass


class Saved(Stamped, frozen=True):
    """The worktree was snapshotted; `commit` is the tip now."""

    commit: str
    tree: str
    changed: tuple[str, ...] = ()
    changed_count: int = 0
    notices: tuple[str, ...] = ()  # for the agent: what was kept out of the commit, and why
    finding: Finding | None = None
    clash: Finding | None = None  # with a loop that runs beside this one
    rebuilt_on: str = ""  # the user's commit, if they moved the branch meanwhile
    reference: str = ""
    set_aside: dict[str, str] = {}  # files that were kept out of the commit, with why
    installed: tuple[str, ...] = ()  # folders of packages, which stay in the worktree


class TipMoved(Stamped, frozen=True):
    commit: str
    tree: str
    why: Literal["user", "rollback", "approved"]
    notice: str = ""
    reference: str = ""  # see `State.reference`
    base: str = ""


class Checked(Stamped, frozen=True):
    tree: str
    results: tuple[CheckResult, ...]


class Surveyed(Stamped, frozen=True):
    """The answer to `ListTasks`: a recipe's tasks, at one tree."""

    tree: str
    done: int = 0
    open: int = 0
    next: str = ""

    @property
    def total(self) -> int:
        return self.done + self.open


class Corrected(Stamped, frozen=True):
    """The worktree must be saved again: a recipe has edited it, or the last save missed a change."""

    notice: str


class Directed(Stamped, frozen=True):
    """The answer to `ChooseTask`: what a recipe wants of the next iteration."""

    iteration: int
    mode: str = ""
    why: str = ""
    done_at_last_plan: int = -1
    fresh_start: bool = False  # the lack of progress so far is not held against it
    scope: tuple[str, ...] = ()  # in place of the goal's own
    expected_usd: float = 0
    objection: Finding | None = None  # to any further iteration
    unresolved: str = ""  # what is left to do, to be said if the loop stops here


class RecipeStateSaved(Stamped, frozen=True):
    """What a recipe must remember. The core keeps it without reading it."""

    json: str


class ChildrenQueued(Stamped, frozen=True):
    children: tuple[ChildSpec, ...]
    jobs: int
    iteration: int = 0


class ChildStarted(Stamped, frozen=True):
    name: str


class ChildEnded(Stamped, frozen=True):
    """Its spend has come before, as `Spent` events that have its name as their request."""

    name: str
    exit_code: int
    reason: Reason | None = None
    detail: str = ""  # why, if its own journal does not say
    metered: bool = True


class ChildIntegrated(Stamped, frozen=True):
    """The parent has taken this commit of a child's as its own work."""

    name: str
    commit: str


class PoolRead(Stamped, frozen=True):
    others_usd: float  # spent by the other loops under the shared cap


class GateRan(Stamped, frozen=True):
    """The gate's mechanical steps. They end early only at a finding that leaves the work unfinished."""

    commit: str
    finding: Finding | None = None  # that one
    results: tuple[CheckResult, ...] = ()  # in a fresh checkout
    baseline: tuple[CheckResult, ...] = ()
    protected: tuple[str, ...] = ()  # protected files that changed
    originals: tuple[CheckResult, ...] = ()  # with those files as they were
    unchecked: tuple[str, ...] = ()
    for_review: tuple[Finding, ...] = ()
    proof: Proof = Proof()


class Rejected(Stamped, frozen=True):
    finding: Finding


class IterationClosed(Stamped, frozen=True):
    number: int


class Done(Stamped, frozen=True):
    commit: str


class StepFailed(Stamped, frozen=True):
    """Orbit could not carry out a step. A failed call of a model is a `CallEnded`, not this."""

    error: ErrorKind | Literal["bug"]
    message: str
    step: Literal["run", "merge", "publish"] = "run"


class BranchRewritten(Stamped, frozen=True):
    """The loop's branch is now at this commit, which does not hold the one that the loop started from."""

    commit: str

    @property
    def fingerprint(self) -> str:
        return f"rewritten {self.commit}"


class Stopped(Stamped, frozen=True):
    reason: Reason
    detail: str
    finding: Finding | None = None
    signal: int = 0
    error: ErrorKind | Literal["bug"] | None = None  # what failed, if that is why
    finished: bool = False  # the gate is through, and the work needs only a person's approval


class StopRequested(Stamped, frozen=True):
    now: bool = False
    signal: int = 0


class Steered(Stamped, frozen=True):
    text: str


class Approved(Stamped, frozen=True):
    finding: Finding


class Merged(Stamped, frozen=True):
    tip: str
    commit: str
    into: str


class EffectIntended(Stamped, frozen=True):
    """An effect on another system, such as a push."""

    kind: str
    key: str


class EffectDone(Stamped, frozen=True):
    kind: str
    key: str
    result: str


class Cleaned(Stamped, frozen=True):
    pass


class Recovered(Stamped, frozen=True):
    """The events before this one were rebuilt from the loop folder."""


class Noted(Stamped, frozen=True):
    text: str


class Heartbeat(Stamped, frozen=True):
    """Running time, so that a kill loses little of it."""


# Limits, permissions and breakers. The journal marks them apart from the record of the work.
SystemEvent = RunStarted | PoolRead | ServiceDown | Approved | StopRequested

Event = (
    SystemEvent
    | LoopCreated
    | FellBack
    | CallStarted
    | SessionOpened
    | Spent
    | Acted
    | CallEnded
    | Waiting
    | Waited
    | Saved
    | TipMoved
    | Checked
    | Surveyed
    | Corrected
    | Directed
    | RecipeStateSaved
    | ChildrenQueued
    | ChildStarted
    | ChildEnded
    | ChildIntegrated
    | GateRan
    | Rejected
    | IterationClosed
    | Done
    | StepFailed
    | BranchRewritten
    | Stopped
    | Steered
    | Merged
    | EffectIntended
    | EffectDone
    | Cleaned
    | Recovered
    | Noted
    | Heartbeat
)


def ends_iteration(event: Event) -> bool:
    if isinstance(event, Stopped):
        return event.finished and not event.error  # an error comes after the stop that has ended it
    return isinstance(event, IterationClosed | Done)
