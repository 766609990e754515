"""Ask every known runner for a report, since a check can start any of them from any script."""

from collections.abc import Mapping

from orbit_loop.reports.results import ReportRequest, TestResult


def ask_for_reports(request: ReportRequest, variables: Mapping[str, str]) -> dict[str, str]:
    """Return the environment in which to run the check."""
    return dict(variables)


def read_reports(request: ReportRequest) -> list[TestResult] | None:
    """Return the tests that the check ran, each with an id of its own. None means that they are unknown."""
    return None
