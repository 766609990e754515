"""The values that events carry. They are stored in journals: add fields with defaults, rename none."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from orbit_loop.core.reasons import Reason

Role = Literal["agent", "critic"]

# What DONE takes besides passing checks: something that failed before, a real change, or nothing more.
Standard = Literal["fail-before", "refactor", "exempt"]

AUTONOMY_LEVELS = ("sandbox", "gated", "full")


class Value(Struct, frozen=True, omit_defaults=True):
    pass


class Criterion(Value, frozen=True):
    id: str
    text: str
    commands: tuple[str, ...] = ()


class GoalSpec(Value, frozen=True):
    """What must become true, and how it is judged."""

    statement: str = ""
    criteria: tuple[Criterion, ...] = ()
    commands: tuple[str, ...] = ()
    critic: str = ""  # empty when there is none
    steered: bool = False  # a recipe lists its tasks, and chooses one for each iteration
    goal_digest: str = ""  # changes with what the goal asks for
    gate_digest: str = ""  # changes with how the work is judged
    directory: str = "."  # where the commands run
    delegates: bool = False  # child loops do an iteration's work, in place of one call of the agent
    standard: Standard = "fail-before"
    ignores_failing: bool = False  # the tests that fail at the start are no part of the job

    @property
    def has_tasks(self) -> bool:
        return self.steered


class Limits(Value, frozen=True):
    """Dollars and seconds. The defaults that users get are in `config/settings.py`."""

    budget: float | None = None
    iteration_budget: float | None = None
    soft_budget: float | None = None
    shared_budget: float | None = None  # over this loop and those that run with it
    critic_reserve: float = 0
    timeout: float | None = None
    iteration_timeout: float | None = None
    max_iterations: int = 0
    window: int = 0
    retry_limit: int = 0
    retry_backoff: float = 0


class Premises(Value, frozen=True):
    """What a run was executing against, to be compared on resume."""

    orbit: str = ""
    source: str = ""  # the user's HEAD
    engine: str = ""
    engine_version: str = ""
    tools: str = ""  # the tool set that the engine is given
    model: str = ""
    config: str = ""  # a digest of the engine's arguments
    autonomy: str = ""
    sandbox: str = ""  # empty when nothing confines the children
    writable: tuple[str, ...] = ()


class Flag(Value, frozen=True):
    """A flag remembered for later resumes, with the values that it overrode."""

    values: tuple[str, ...]
    in_goal: tuple[str, ...] = ()
    in_environment: tuple[str, ...] = ()


class ChildSpec(Value, frozen=True):
    """What the scheduler knows of a child loop."""

    name: str
    after: tuple[str, ...] = ()  # children that must be DONE first
    overlaps: tuple[str, ...] = ()  # children that may not run beside it
    is_done: bool = False  # from an earlier run


class Tokens(Value, frozen=True):
    input: int = 0  # without the cached ones
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0

    @property
    def prompt(self) -> int:
        return self.input + self.cache_read + self.cache_write

    @property
    def total(self) -> int:
        return self.prompt + self.output

    def plus(self, other: "Tokens", times: int = 1) -> "Tokens":
        return Tokens(
            self.input + times * other.input,
            self.cache_read + times * other.cache_read,
            self.cache_write + times * other.cache_write,
            self.output + times * other.output,
        )


class Counts(Value, frozen=True):
    """What a test runner reported. A skipped test did not run."""

    ran: int = 0
    failed: int = 0
    skipped: int = 0
    broken: int = 0  # test files that failed to load, so their tests are missing here


class CheckResult(Value, frozen=True):
    command: str
    exit_code: int | None  # None after a timeout
    seconds: float = 0
    excerpt: str = ""
    log: str = ""  # where the whole output is, when the excerpt is not all of it
    counts: Counts | None = None
    tests: str = ""  # the key of the stored list of its tests and their outcomes; empty if they are unknown
    unreadable: str = ""  # why a report of its tests was not believed
    failing: tuple[str, ...] = ()  # the first few tests that failed, or could not be loaded
    regressed: int = 0  # how many tests no longer pass that did at `Regression.last_green`
    ignored: int = 0  # with --ignore-failing, the failures that were there at the start, if it has no other
    shared: bool = False  # the result of an earlier run on the same files

    @property
    def passed(self) -> bool:
        return self.exit_code == 0 or self.ignored > 0


def all_pass(results: Sequence[CheckResult]) -> bool:
    """False for no results, which prove nothing."""
    return bool(results) and all(result.passed for result in results)


class Finding(Value, frozen=True):
    reason: Reason
    detail: str
    fingerprint: str = ""  # what an approval accepts; empty when nothing can be approved
    commit: str = ""  # work that was set aside, which an approval brings back
    flaky: str = ""  # the command that gave two answers for one commit
    must_fix: bool = False  # no declaration excuses it, and nobody can approve it
    parts: tuple["Finding", ...] = ()  # for a review: all that a person is asked to accept at once

    @property
    def kind(self) -> str:
        return self.fingerprint.partition(" ")[0]

    @property
    def can_be_approved(self) -> bool:
        return bool(self.fingerprint) and not self.must_fix


class Proof(Value, frozen=True):
    """What failed before the work, and passes now."""

    tests: tuple[str, ...] = ()  # the first few
    test_count: int = 0
    checks: tuple[str, ...] = ()  # those in which no named test shows it


class Report(Value, frozen=True):
    """What the agent said at the end. A claim, never evidence."""

    done: bool = False
    summary: str = ""
    blocked: str = ""
    notes: str = ""
    review: str = ""  # why a person should accept what the gate will find


class Evidence(Value, frozen=True):
    criterion: str
    tests: tuple[str, ...] = ()


class Verdict(Value, frozen=True):
    verdict: Literal["approve", "reject"]
    reason: str
    concerns: tuple[str, ...] = ()  # they do not block
    evidence: tuple[Evidence, ...] = ()  # as the critic gave it; `review.tests_for` verifies the names


class Fault(Value, frozen=True):
    kind: Literal["service", "usage_limit", "crash", "permanent"]
    message: str
    retry_at: float = 0  # when the service said to come back
    retried: bool = False  # the engine has retried by itself, so Orbit must not
