"""ctest, from the JUnit report that a shim asks for, or else from what it prints.

`make test` and `ninja test` start ctest by its full path, and a ctest before 3.21 writes no report.
"""

import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from xml.etree import ElementTree

from orbit_loop.reports import shims
from orbit_loop.reports.files import read_report, require_within_limits
from orbit_loop.reports.names import one_run
from orbit_loop.reports.printed import ended_early, require_whole
from orbit_loop.reports.results import ReportRequest, TestResult, UnreadableReport

_SUITE = "ctest"
# A second --output-junit would replace the user's own, or that of a preset. The other modes run no test here.
_SHIM = r"""
case " $* " in
    *" --output-junit"* | *" --preset"* | *" --build-and-test "* | *" -S"* | *" --script"*) ;;
    *" -N "* | *" --show-only"* | *" --list-presets"* | *" --print-labels "*) ;;
    *" --version "* | *" --help"* | *" --launch "*) ;;
    *) set -- --output-junit "$orbit_folder/$$.xml" "$@" ;;
esac
"""
_START = re.compile(r"(?m)^Test project .*")
_STATUS = re.compile(
    r"(?m)^ *+(?:\d+/(\d+) )?Test +#\d+: (.{1,999}?) \.++ *+(?:\*\*\*)?(\S.{0,80}) [\d.]+ sec$"
)
_LISTING = re.compile(r"(?m)^(Total Tests: |All Labels:|No Labels Exist)")
_AFTER_OUTPUT = re.compile(r"(?m)^ +Start +\d+: |^\d+% tests passed")
_SUMMARY = re.compile(r"(?m)^\d+% tests passed.* out of \d+$|^No tests were found")
_NOT_BUILT = re.compile(
    r"(?m)^(?:g?make(?:\[\d+\])?: \*\*\* |FAILED: ).*CMakeFiles/|^-- Configuring incomplete"
)
_BUILD_ERROR = re.compile(r"(?m)^.*(?:\berror\b|undefined reference|CMake Error).*\n?(?: .*\n)*+")


def ask(request: ReportRequest, variables: dict[str, str]) -> None:
    variables.setdefault("CTEST_OUTPUT_ON_FAILURE", "1")
    shims.install(request, variables, "ctest", _SHIM)


def read(request: ReportRequest, output: str) -> Iterable[TestResult]:
    reports = sorted((request.folder / "ctest").glob("*.xml"))
    require_within_limits(reports)
    found = []
    for report in reports:
        found += one_run(request, _reported(report))
    if not any(clue in output for clue in ("Test project ", " sec\n", "CMake")):  # a log can be long
        return found
    runs = [run for run in _START.split(output)[1:] if not _LISTING.search(run)]
    # A run that both wrote a report and printed gives the same ids twice, and they are merged.
    if len(runs) > len(reports) or (not reports and _STATUS.search(output)):
        require_whole(output)
        for run in runs:
            found += one_run(request, _printed(run))
    if not reports and not runs and _NOT_BUILT.search(output):
        found += one_run(request, [TestResult(_SUITE, "", "broken", "".join(_BUILD_ERROR.findall(output)))])
    return found


def _reported(report: Path) -> Iterator[TestResult]:
    """A general reader of JUnit will not do, as ctest calls a test whose program is missing skipped."""
    try:
        for _, case in ElementTree.iterparse(io.BytesIO(read_report(report))):
            if case.tag != "testcase":
                continue
            status = case.get("status", "")
            for reason in case.iterfind("*[@message]"):
                status += f" {reason.get('message')}"
            yield _result(case.get("name", ""), status, case.findtext("system-out", ""))
            case.clear()
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise UnreadableReport(f"{report} is malformed: {error}") from error


def _printed(run: str) -> Iterator[TestResult]:
    pieces = _STATUS.split(run)[1:]
    tests = {}  # by name, since --repeat prints a line for each try
    for name, status, after in zip(pieces[1::4], pieces[2::4], pieces[3::4], strict=True):
        tests[name] = _result(name, status.strip(), _AFTER_OUTPUT.split(after, maxsplit=1)[0])
    yield from tests.values()
    total = max((int(total) for total in pieces[::4] if total), default=0)
    if not _SUMMARY.search(run) or len(tests) < total:
        yield ended_early(_SUITE, "")
    elif not tests and "No tests were found" not in run:
        raise UnreadableReport("ctest did not name its tests.")


def _result(name: str, status: str, output: str) -> TestResult:
    """`status` is in the words of the report, or in those of the printed line."""
    if status in ("run", "Passed"):
        return TestResult(_SUITE, name, "passed")
    if re.search(r"(?i)disabled|skip", status):
        return TestResult(_SUITE, name, "skipped")
    if status.startswith(("notrun", "Not Run")):
        return TestResult(_SUITE, "", "broken", f"{name} could not be run. {output.strip()}")
    return TestResult(_SUITE, name, "failed", output.strip() or status.removeprefix("fail "))
