"""Ask every known runner for a report, since a check can start any of them from any script."""

from collections.abc import Iterable, Mapping
from typing import Protocol

from orbit_loop.reports import bun, cargo, ctest, deno, go, hooks, junit, maven, nextest, tap
from orbit_loop.reports.names import merge_runs
from orbit_loop.reports.results import ReportRequest, TestResult


class RunnerModule(Protocol):
    def ask(self, request: ReportRequest, variables: dict[str, str]) -> None:
        """Edit the check's environment so that the runner reports, if the check starts it."""

    def read(self, request: ReportRequest, output: str) -> Iterable[TestResult]:
        """Give the tests of each run through `names.one_run`, and nothing if the runner did not run."""


RUNNERS: tuple[RunnerModule, ...] = (hooks, bun, deno, go, cargo, nextest, maven, ctest)


def ask_for_reports(request: ReportRequest, variables: Mapping[str, str]) -> dict[str, str]:
    """Return the environment in which to run the check."""
    asking = dict(variables)
    for runner in RUNNERS:
        runner.ask(request, asking)
    return asking


def read_reports(request: ReportRequest, output: str) -> list[TestResult] | None:
    """Return the tests that the check ran, each with an id of its own, or None if no runner reported.

    Raises UnreadableReport if one did, in a way that cannot be believed.
    """
    found: list[TestResult] = []
    for runner in RUNNERS:
        found += runner.read(request, output)
    found += junit.read_requested(request, known=found)
    if not found:  # any of the runners above may print TAP as well
        found += tap.read(request, output)
    if not found:
        return None
    return merge_runs(found)
