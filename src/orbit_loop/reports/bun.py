"""`bun test`, read from its output. It takes no reporter from the environment."""

import re
import shutil
from collections import deque
from collections.abc import Iterator
from itertools import pairwise, takewhile

from orbit_loop.reports.names import one_run
from orbit_loop.reports.printed import MESSAGE_LINES, FileFinder, streams
from orbit_loop.reports.results import ENDED_EARLY, Outcome, ReportRequest, TestResult, UnreadableReport

_BANNER = "bun test v"
_FILE = re.compile(r"(?:::group::)?([^\s:][^:]*\.[cm]?[jt]sx?):(?: \(run #\d+\))?$")
_TEST = re.compile(r"\((pass|fail|skip|todo)\) (.*?)(?: \(attempt \d+\))?(?: \[[\d.]+m?s\])?$")
_RECAP = re.compile(r"\d+ tests? (?:skipped|todo|failed):$")
_PASSES = re.compile(r" *\d+ pass$")
_END = re.compile(r"Ran \d+ tests? across |No tests found!|The following filters did not match|error: 0 test")
_SOURCE = re.compile(r" *(?:\d+ \| |\^$)")
_OUTCOMES: dict[str, Outcome] = {"pass": "passed", "fail": "failed", "skip": "skipped", "todo": "skipped"}


def ask(request: ReportRequest, variables: dict[str, str]) -> None:
    """bun names every test by itself, unless it believes that an agent runs it."""
    if shutil.which("bun", path=variables.get("PATH", "")):
        for name in ("CLAUDECODE", "AGENT", "REPL_ID"):
            variables.pop(name, None)


def read(request: ReportRequest, output: str) -> Iterator[TestResult]:
    if _BANNER not in output:
        return
    finder = FileFinder(request)
    for folder, lines in streams(output):
        starts = [number for number, line in enumerate(lines) if line.startswith(_BANNER)]
        for start, end in pairwise([*starts, len(lines)]):
            yield from one_run(request, _read_run(lines[start:end], finder, folder))


def _read_run(lines: list[str], finder: FileFinder, folder: str) -> Iterator[TestResult]:
    file = ""
    passes = 0
    is_recap = False
    recent: deque[str] = deque(maxlen=MESSAGE_LINES)  # an error is printed before its test's name
    for number, line in enumerate(lines):
        test = _TEST.match(line)
        if test:
            if not is_recap:
                passes += test[1] == "pass"
                yield _result(file, test[2], _OUTCOMES[test[1]], [*recent, *_note(lines, number + 1)])
            recent.clear()
        elif _END.match(line):
            return
        elif _RECAP.match(line):
            is_recap = True
        elif _PASSES.match(line) and _END.search("\n".join(lines[number : number + 9])):
            if line.split()[0] != str(passes):
                raise UnreadableReport("bun did not name every test.")
        elif _FILE.match(line):
            file = finder.find(folder, _FILE.sub(r"\1", line))
            recent.clear()
        elif line == "# Unhandled error between tests":
            error = takewhile(
                lambda each: not each.startswith("-----"), lines[number + 2 : number + MESSAGE_LINES]
            )
            yield _result(file, "", "broken", list(error))
        else:
            recent.append(line)
    yield TestResult(file, "", "broken", ENDED_EARLY)


def _note(lines: list[str], number: int) -> list[str]:
    """A time-out is explained on the line after the test's."""
    return [line.removeprefix("  ^ ") for line in lines[number : number + 1] if line.startswith("  ^ ")]


def _result(file: str, name: str, outcome: Outcome, lines: list[str]) -> TestResult:
    if outcome in ("passed", "skipped"):
        return TestResult(file, name, outcome)
    return TestResult(file, name, outcome, "\n".join(line for line in lines if not _SOURCE.match(line)))
