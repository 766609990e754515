"""`deno test`, read from its output. It takes no reporter from the environment."""

import re
from collections.abc import Iterator

from orbit_loop.reports.names import one_run
from orbit_loop.reports.printed import MESSAGE_LINES, FileFinder, streams
from orbit_loop.reports.results import ENDED_EARLY, Outcome, ReportRequest, TestResult, UnreadableReport

_CLUE = re.compile(
    r"running \d+ tests? from |\| \d+ passed|Type checking failed|No test modules|Module not found"
)
_FILE = re.compile(r"running \d+ tests? from (.+)")
_PARALLEL = re.compile(r"(\./\S+) => (.*)")
_TEST = re.compile(r"( *+)(.*?) \.\.\.(?: (ok|FAILED|ignored|cancelled|INCOMPLETE)(?: \([^()]*\))*)?$")
_UNCAUGHT = re.compile(r"Uncaught error from (.+) FAILED$")
_ERROR = re.compile(r"(.+) => (\S+):\d+:\d+$|(\S+) \(uncaught error\)$")
_END = re.compile(r"(?:ok|FAILED) \| (\d{1,9}) passed")
_TEST_FILE = r"\S*[/_.]test\.[cm]?[jt]sx?"
_NOT_LOADED = re.compile(
    r"error: (?:Type checking failed|Module not found|The module's source code could not)"
)
_NAMES_TEST_FILE = re.compile(rf"(?m)(?:^Check | at file://){_TEST_FILE}\b")
_OUTCOMES: dict[str, Outcome] = {"ok": "passed", "ignored": "skipped"}


def ask(request: ReportRequest, variables: dict[str, str]) -> None:
    """Deno names every test by itself."""


def read(request: ReportRequest, output: str) -> Iterator[TestResult]:
    if not _CLUE.search(output):
        return
    finder = FileFinder(request)
    for folder, lines in streams(output):
        run = _Run()
        for number, line in enumerate(lines):
            end = _END.match(line)
            if end:
                if int(end[1]) != run.passes:
                    raise UnreadableReport("Deno did not name every test.")
                yield from one_run(request, run.results(finder, folder))
                run = _Run()
            elif line == "error: No test modules found":
                yield from one_run(request, [])
            elif _NOT_LOADED.match(line):
                yield from _not_loaded(request, lines[max(number - MESSAGE_LINES, 0) : number + 3])
            else:
                run.feed(line)
        if run.file:
            run.tests.append(TestResult(run.file, "", "broken", ENDED_EARLY))
            yield from one_run(request, run.results(finder, folder))


def _not_loaded(request: ReportRequest, lines: list[str]) -> list[TestResult]:
    """Deno runs no test if it cannot load one file. Its other commands fail in the same words."""
    if not _NAMES_TEST_FILE.search("\n".join(lines)):
        return []
    errors = "\n".join(line for line in lines if not line.startswith("Check "))
    return one_run(request, [TestResult("", "", "broken", errors)])


class _Run:
    def __init__(self) -> None:
        self.file = ""
        self.passes = 0  # without steps, as Deno counts
        self.tests: list[TestResult] = []
        self._parents: list[str] = []
        self._errors: dict[tuple[str, str], list[str]] = {}
        self._error: list[str] = []
        self._section = "tests"

    def feed(self, line: str) -> None:
        if line.strip() in ("ERRORS", "FAILURES"):
            self._section = line.strip()
        elif self._section == "ERRORS":
            self._feed_error(line)
        elif line.endswith("output -------"):
            self._section = "output"
        elif line.endswith("output end -----"):
            self._section = "tests"
        elif self._section == "tests" or _PARALLEL.match(line):
            self._feed_test(line)

    def _feed_test(self, line: str) -> None:
        file, parallel, uncaught = _FILE.match(line), _PARALLEL.match(line), _UNCAUGHT.match(line)
        if file:
            self.file = file[1]
        elif uncaught:
            self.tests.append(TestResult(uncaught[1], "", "broken"))
        elif parallel:
            self.file, line = parallel[1], parallel[2]
        test = _TEST.match(line)
        if not test or not self.file:
            return
        self._parents[len(test[1]) // 2 :] = test[2].split(" ... ")
        if test[3]:
            self.tests.append(
                TestResult(self.file, " > ".join(self._parents), _OUTCOMES.get(test[3], "failed"))
            )
            self.passes += test[3] == "ok" and len(self._parents) == 1

    def _feed_error(self, line: str) -> None:
        heading = _ERROR.match(line)
        if heading:
            name = (heading[1] or "").replace(" ... ", " > ")
            self._error = self._errors.setdefault((heading[2] or heading[3], name), [])
            # The heading has the file that defines the test, which for `describe` is a library's.
            self._errors.setdefault(("", name), self._error)
        elif len(self._error) < MESSAGE_LINES and "(ext:" not in line:
            self._error.append(line.removeprefix("error: "))

    def results(self, finder: FileFinder, folder: str) -> Iterator[TestResult]:
        files = {file: finder.find(folder, file) for file in {test.suite for test in self.tests}}
        for test in self.tests:
            message = test.message
            if test.outcome in ("failed", "broken") and not message:
                lines = self._errors.get((test.suite, test.name)) or self._errors.get(("", test.name), [])
                message = "\n".join(lines)
            yield TestResult(files[test.suite], test.name, test.outcome, message)
