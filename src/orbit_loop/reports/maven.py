"""Maven, from the JUnit reports that Surefire and Failsafe always write, and from its errors."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from orbit_loop.reports import junit
from orbit_loop.reports.names import one_run
from orbit_loop.reports.results import ReportRequest, TestResult

_REPORTS = ("**/target/surefire-reports/TEST-*.xml", "**/target/failsafe-reports/TEST-*.xml")
_SOURCES = ("src/test/java/{}.java", "src/test/kotlin/{}.kt", "src/it/java/{}.java")
_GOAL_FAILED = re.compile(r"(?m)^\[ERROR\] Failed to execute goal (\S*)(?: \(\S+\))? ?on project ([^\s:]+): ")
_BUILDS_TESTS = re.compile(
    r"^$|compile|surefire|failsafe|resources"
)  # no goal is named for a missing library
_ADVICE = re.compile(r"(?m)-> \[Help \d+\]|^\[ERROR\] To see the full stack trace")
_FRAMEWORK_FRAME = re.compile(
    r"(?m)^\tat (java\.base/|org\.(junit|testng|apache\.maven)\.|sun\.reflect\.).*\n?"
)


def ask(request: ReportRequest, variables: dict[str, str]) -> None:
    if request.keep_going:  # Maven reads this from 3.9 on
        variables["MAVEN_ARGS"] = f"{variables.get('MAVEN_ARGS', '')} --fail-at-end".strip()


def read(request: ReportRequest, output: str) -> Iterable[TestResult]:
    found = []
    for broken in _failures_to_run(output):
        found += one_run(request, [broken])
    if not _may_use_maven(request, output):
        return found
    for report in junit.fresh_reports(request._replace(cwd=request.root), _REPORTS):
        if "test-classes" not in report.parts:  # where Maven copies the tests' own data
            module = report.parents[2]
            found += one_run(request, [_result(request, module, case) for case in junit.read_cases(report)])
    return found


def _may_use_maven(request: ReportRequest, output: str) -> bool:
    """A search for reports reads every folder, which other projects should not pay for."""
    tops = {request.root, request.cwd}
    patterns = ("pom.xml", "*/pom.xml", "*/*/pom.xml")
    return "Tests run: " in output or any(any(top.glob(pattern)) for top in tops for pattern in patterns)


def _failures_to_run(output: str) -> Iterator[TestResult]:
    pieces = _GOAL_FAILED.split(output)[1:]
    for goal, project, text in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        message = _ADVICE.split(text, maxsplit=1)[0].replace("[ERROR] ", "")
        only_tests_failed = "There are test failures" in message and "fork" not in message
        if _BUILDS_TESTS.search(goal) and not only_tests_failed:
            yield TestResult(project, "", "broken", message)


def _result(request: ReportRequest, module: Path, case: junit.JUnitCase) -> TestResult:
    classname = case.classname or case.suite
    outer, *nested = classname.split("$")
    folder = os.path.relpath(module, os.path.realpath(request.root))
    sources = (source.format(outer.replace(".", "/")) for source in _SOURCES)
    source = next((source for source in sources if os.path.isfile(module / source)), outer)
    suite = os.path.normpath(os.path.join(folder, source))
    message = _FRAMEWORK_FRAME.sub("", case.message)
    # So JUnit reports a class that it could not set up, in place of its tests.
    is_whole_class = case.name in ("", classname, "initializationError")
    if is_whole_class and case.outcome == "failed":
        return TestResult(suite, "", "broken", message)
    return TestResult(suite, "::".join([*nested, case.name or classname]), case.outcome, message)
