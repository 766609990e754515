"""What is asked of a test runner, and what it answers."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

# "broken" stands for tests that could not be loaded or built, or whose runner ended before it reported them.
Outcome = Literal["passed", "failed", "skipped", "broken"]


class TestResult(Struct, frozen=True, array_like=True, gc=False):
    __test__ = False  # or pytest would collect it

    suite: str  # the file, from the repository's top; or the package or class, if the runner names no file
    name: str  # within the suite; empty for a suite that is broken
    outcome: Outcome
    message: str = ""  # why it failed

    @property
    def id(self) -> str:
        if self.suite and self.name:
            return f"{self.suite}::{self.name}"
        return self.suite or self.name


class ReportRequest(NamedTuple):
    """One run of one check."""

    folder: Path  # new and empty, outside the checkout; the check may write to it
    root: Path  # of the checkout
    cwd: Path
    log: Path  # all that the check prints
    started: int  # by the clock of the checkout's disk, as `disk.now` gives it
    is_committed: Callable[[str], bool]  # for a path from the repository's top
    junit: tuple[str, ...] = ()  # the globs of --junit, from `cwd`
    command: str = ""
    keep_going: bool = False  # run the other tests after one has failed, or could not be loaded


class UnreadableReport(Exception):
    """A report is malformed, cut short or too big, so none of the check's tests are known."""


# A reader gives this for a runner that ran, so that finding no test differs from finding no runner.
RUNNER_RAN = TestResult("", "", "skipped")
ENDED_EARLY = "The test runner ended before it had run every test."
