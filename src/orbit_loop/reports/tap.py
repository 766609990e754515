"""The Test Anything Protocol, as tape, node-tap and Bats print it. It names no files."""

import re
from collections.abc import Iterator

from orbit_loop.reports.names import one_run
from orbit_loop.reports.printed import MESSAGE_LINES, streams
from orbit_loop.reports.results import ENDED_EARLY, Outcome, ReportRequest, TestResult

_CLUE = re.compile(r"TAP version \d|1\.\.\d")
_PLAN = re.compile(r"1\.\.(\d{1,9})(?: +#.*)?$")
_TEST = re.compile(r"( *)(ok|not ok)(?: \d+)?(?: -)?(?: (.*))?$")
_DIRECTIVE = re.compile(r"(?i)(?:^| )# *(skip|todo|time=)")
_HEADING = re.compile(r"( *)# (?:Subtest: )?(.*)")


def read(request: ReportRequest, output: str) -> Iterator[TestResult]:
    if not _CLUE.search(output):
        return
    for _, lines in streams(output):
        run = _Run()
        for number, line in enumerate(lines):
            if line.startswith("TAP version ") or (_PLAN.match(line) and run.planned is not None):
                yield from run.results(request)
                run = _Run()
            run.feed(lines, number)
        yield from run.results(request)


class _Run:
    def __init__(self) -> None:
        self.planned: int | None = None
        self._has_version = False
        self._count = 0  # without subtests, as the plan counts
        self._tests: list[TestResult] = []
        self._subtests: list[str] = []
        self._group = ""  # tape names a test in a comment, and gives each assertion a line

    def feed(self, lines: list[str], number: int) -> None:
        line = lines[number]
        plan, test, heading = _PLAN.match(line), _TEST.match(line), _HEADING.match(line)
        if line.startswith("TAP version "):
            self._has_version = True
        elif plan:
            self.planned = int(plan[1])
        elif heading and "# Subtest: " in line:
            self._subtests[len(heading[1]) // 4 :] = [heading[2]]
        elif heading and self._has_version and self.planned is None and not self._subtests:
            self._group = heading[2]
        elif test and self._count != self.planned:
            self._add(len(test[1]) // 4, test[2] == "ok", test[3] or "", lines, number)

    def _add(self, depth: int, has_passed: bool, text: str, lines: list[str], number: int) -> None:
        self._count += depth == 0
        title, *directive = _DIRECTIVE.split(text, maxsplit=1)
        name = " > ".join(filter(None, (self._group, *self._subtests[:depth], title))) or "(unnamed)"
        outcome: Outcome = "passed"
        message = ""
        if directive and directive[0] != "time=":
            outcome = "skipped"
        elif not has_passed:
            outcome, message = "failed", _diagnostics(lines[number + 1 : number + MESSAGE_LINES])
        self._tests.append(TestResult("", name, outcome, message))

    def results(self, request: ReportRequest) -> list[TestResult]:
        if not self._has_version and (self.planned is None or not self._tests):
            return []  # any program may print "ok"
        if self._count != self.planned:
            self._tests.append(TestResult("", "", "broken", ENDED_EARLY))
        return one_run(request, self._tests)


def _diagnostics(lines: list[str]) -> str:
    kept = []
    for line in lines:
        if line.strip() == "..." or _TEST.match(line) or not line.startswith((" ", "#")):
            break
        if line.strip() != "---":
            kept.append(line.strip())
    return "\n".join(kept)
