"""Everything that can happen to a loop. Stored in journals: add fields with defaults, rename none."""

from typing import Literal

from msgspec import Struct

from orbit_loop.core.reasons import Reason
from orbit_loop.core.values import (
    CheckResult,
    Fault,
    Finding,
    Flag,
    GoalSpec,
    Limits,
    Premises,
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


class CallStarted(Stamped, frozen=True):
    """The intent to spend. Every attempt at one step has the same idempotency key."""

    role: Role
    key: str
    iteration: int
    engine: str
    session: str = ""  # the one that it continues
    pins: dict[str, str] = {}  # path to digest, for files that must not change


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
    """A recipe's items of work, at one tree."""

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
    """What a recipe wants of the next iteration."""

    iteration: int
    mode: str = ""
    why: str = ""
    done_at_last_plan: int = -1
    fresh_start: bool = False  # the lack of progress so far is not held against it


class PoolRead(Stamped, frozen=True):
    others_usd: float  # spent by the other loops under the shared cap


class GateRan(Stamped, frozen=True):
    """The gate's mechanical steps, up to the first finding."""

    commit: str
    finding: Finding | None = None
    results: tuple[CheckResult, ...] = ()  # in a fresh checkout
    baseline: tuple[CheckResult, ...] = ()
    protected: tuple[str, ...] = ()  # protected files that changed
    originals: tuple[CheckResult, ...] = ()  # with those files as they were
    unchecked: tuple[str, ...] = ()


class Rejected(Stamped, frozen=True):
    finding: Finding


class IterationClosed(Stamped, frozen=True):
    number: int


class Done(Stamped, frozen=True):
    commit: str


class Stopped(Stamped, frozen=True):
    reason: Reason
    detail: str
    finding: Finding | None = None
    signal: int = 0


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
    | GateRan
    | Rejected
    | IterationClosed
    | Done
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
