"""A run of one check with all of its tests, and what the gate may ask to have run."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from orbit_loop.core.values import CheckResult
from orbit_loop.reports.results import Outcome, TestResult


class CheckRun(NamedTuple):
    result: CheckResult  # all that the journal gets
    tests: list[TestResult] | None = None  # None if they are unknown

    def having(self, *outcomes: Outcome) -> list[TestResult]:
        return [test for test in self.tests or () if test.outcome in outcomes]

    def ids(self, *outcomes: Outcome) -> set[str]:
        return {test.id for test in self.having(*outcomes)}

    @property
    def is_complete(self) -> bool:
        """Whether a test that it does not list was not there to run."""
        return self.tests is not None and not self.having("broken")

    def of(self, command: str) -> "CheckRun":
        """The same run, under the command that the user wrote."""
        return self._replace(result=replace(self.result, command=command))


class Runs(Protocol):
    def fresh(
        self, commit: str, commands: Sequence[str], label: str, *, keep_going: bool = False
    ) -> list[CheckRun]:
        """Run the commands in a new checkout of the commit, which has nothing else of the agent's."""

    def in_worktree(self, commands: Sequence[str], label: str) -> list[CheckRun]: ...

    def at_start(self, commands: Sequence[str]) -> list[CheckRun]:
        """The runs on the code without the agent's work."""


def results_of(runs: Iterable[CheckRun]) -> tuple[CheckResult, ...]:
    return tuple(run.result for run in runs)


def first_failure(runs: Iterable[CheckRun]) -> CheckResult | None:
    return next((run.result for run in runs if not run.result.passed), None)
