"""JUnit XML: the reports that `--junit GLOB` names, and those of runners that have no better format."""

import glob
import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree

import junitparser
from msgspec import Struct

from orbit_loop.reports.files import read_report, require_within_limits, walk
from orbit_loop.reports.names import one_run
from orbit_loop.reports.results import Outcome, ReportRequest, TestResult, UnreadableReport

_DEPTH_LIMIT = 100
_CHILD_LIMIT = 10_000  # elements in one test case
_ENTITY = b"<!ENTITY"
_PUNCTUATION = re.compile(r"[\W_]+")
_LEVELS = re.compile(r"::| > ")


class JUnitCase(Struct, frozen=True, gc=False):
    suite: str  # the name of the nearest <testsuite>
    classname: str
    name: str
    file: str  # as the runner wrote it, if it did
    outcome: Outcome
    message: str


def fresh_reports(request: ReportRequest, patterns: Iterable[str]) -> list[Path]:
    """Find the files that the check wrote, by globs from its folder. Older ones are left out."""
    root = request.root.resolve()
    fresh = set()
    for pattern in patterns:
        for match in _matches(request.cwd, Path(pattern).parts):
            if _is_fresh(match, request.started):
                fresh.add(_believed(request, root, match))
    require_within_limits(fresh)
    return sorted(fresh)


def _matches(folder: Path, parts: Sequence[str]) -> Iterator[Path]:
    """Like `glob`, but `**` goes only where `walk` does."""
    if "**" not in parts:
        for match in glob.iglob(os.path.join("", *parts), root_dir=folder, include_hidden=True):
            yield folder / match
        return
    split = parts.index("**")
    for top in _matches(folder, (".", *parts[:split])):
        for each, _ in walk(top):
            yield from _matches(Path(each), parts[split + 1 :] or ["*"])


def _is_fresh(path: Path, started: int) -> bool:
    try:
        status = path.lstat()
        return not path.is_dir() and min(status.st_mtime_ns, status.st_ctime_ns) >= started
    except OSError:
        return False


def _believed(request: ReportRequest, root: Path, path: Path) -> Path:
    real = Path(os.path.realpath(path.parent), path.name)
    if real.is_relative_to(root):
        if request.is_committed(str(real.relative_to(root))):
            raise UnreadableReport(f"{path} is committed.")
    elif Path(os.path.normpath(path)).is_relative_to(request.root):
        raise UnreadableReport(f"{path} leads out of the checkout.")
    return real


def read_cases(path: Path) -> Iterator[JUnitCase]:
    """Read one file's test cases, in order."""
    content = read_report(path)
    # No runner declares entities, which can grow without bound. Without its NULs, UTF-16 reads as ASCII.
    if _ENTITY in content.replace(b"\0", b""):
        raise UnreadableReport(f"{path} declares entities.")
    try:
        yield from _parse(content)
    except (ElementTree.ParseError, ValueError, LookupError) as error:  # the last two: an unknown encoding
        raise UnreadableReport(f"{path} is malformed: {error}") from error


def _parse(content: bytes) -> Iterator[JUnitCase]:
    """Drop each element once it is read, since a whole tree takes ten times the size of its file."""
    parents: list[ElementTree.Element] = []
    children = 0
    open_cases = 0
    for event, element in ElementTree.iterparse(io.BytesIO(content), ("start", "end")):
        is_case = element.tag == "testcase"
        if event == "start":
            if not parents and element.tag not in ("testsuites", "testsuite"):
                raise ValueError("it is not JUnit XML")
            parents.append(element)
            open_cases += is_case
            children += 1
            if len(parents) > _DEPTH_LIMIT or children > _CHILD_LIMIT:
                raise ValueError("it has too many nested elements")
            continue
        parents.pop()
        if is_case:
            open_cases -= 1
            yield _case(element, parents[-1])
        if parents and not open_cases:
            del parents[-1][:]
            children = 0


def _case(element: ElementTree.Element, suite: ElementTree.Element) -> JUnitCase:
    outcome: Outcome = "passed"
    message = ""
    if element.get("status") in ("notrun", "disabled", "skipped"):
        outcome = "skipped"
    if len(element):
        for result in junitparser.TestCase.fromelem(element).result:  # type: ignore[no-untyped-call]
            if not isinstance(result, junitparser.Skipped):
                outcome, message = "failed", _message(result.message or "", result.text or "")
                break
            outcome = "skipped"
    file = element.get("file") or suite.get("file", "")
    return JUnitCase(
        suite.get("name", ""), element.get("classname", ""), element.get("name", ""), file, outcome, message
    )


def _message(summary: str, details: str) -> str:
    if summary in details[: len(summary) + 40]:
        return details
    return f"{summary}\n{details}"


def read_requested(request: ReportRequest, known: Sequence[TestResult]) -> list[TestResult]:
    """Read the reports of `--junit`, except those that repeat what a runner has said by itself."""
    paths = fresh_reports(request, request.junit)
    if not paths:
        return []
    known_names: set[str] = set()
    for test in known:
        known_names.update((_letters(test.name), _letters(_LEVELS.split(test.name)[-1])))
    found = []
    for path in paths:
        tests = []
        repeated = 0
        for case in read_cases(path):
            tests.append(_result(request, case))
            if known_names and _letters(case.name) in known_names:
                repeated += 1
        # Most and not all, as the two formats name a file that failed to load differently.
        if repeated * 2 <= len(tests):
            found += one_run(request, tests)
    return found


def _letters(name: str) -> str:
    return _PUNCTUATION.sub("", name)


def _result(request: ReportRequest, case: JUnitCase) -> TestResult:
    group = case.classname or case.suite
    name = case.name or "(unnamed)"
    if not case.file:
        return TestResult(group, name, case.outcome, case.message)
    if group and group != case.file:
        name = f"{group}::{name}"
    return TestResult(
        os.path.normpath(os.path.join(request.cwd, case.file)), name, case.outcome, case.message
    )
