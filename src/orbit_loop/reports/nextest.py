"""`cargo nextest run`, from its status lines, which must add up to its own summary.

Its JUnit report is no use here: it leaves out skipped tests, and the repository's settings decide its path.
"""

import re
from collections.abc import Iterable, Iterator

from orbit_loop.reports.names import one_run
from orbit_loop.reports.printed import ended_early, require_whole
from orbit_loop.reports.results import Outcome, ReportRequest, TestResult, UnreadableReport

_START = re.compile(r"(?m)^ {4}Starting \d+ tests? across \d+ binar")
_SUMMARY = re.compile(r"(?m)^ {5}Summary \[[ \d.]+s\] (\d+)(/\d+)? tests? run: (\d+) passed")
# The word before the time is right-aligned in twelve columns. A time such as [>60s] is of a running test.
_STATUS = re.compile(r"(?m)^([A-Z\d /+-]{12,24}) \[[ \d.s]+\] (?:\([^()\n]*\) )?(\S+) (\S.*)\n?")
_PASSED = re.compile(r"(TRY \d+ )?(PASS|LEAK|SLOW|FLAKY|TMPASS|TIMEOUT-PASS|SLOW ?\+ ?\w+)( \d+/\d+)?")
_NOT_A_RESULT = ("START", "RETRY", "DELAY", "SETUP")
_LIBTEST_NOISE = re.compile(
    r"(?m)^(running 1 test|test result: .*|test \S+ \.\.\. FAILED|failures:(\n {4}\S+)?)$"
)
_BACKTRACE = re.compile(r"(?m)^stack backtrace:\n( .*\n)*+|^note: .*RUST_BACKTRACE.*")


def ask(request: ReportRequest, variables: dict[str, str]) -> None:
    # Either is enough, so a command line that sets one of them does no harm.
    variables |= dict.fromkeys(("NEXTEST_STATUS_LEVEL", "NEXTEST_FINAL_STATUS_LEVEL"), "all")


def read(request: ReportRequest, output: str) -> Iterable[TestResult]:
    if " across " not in output and " Summary [" not in output:
        return []  # at once, since a log can be long
    runs = _START.split(output)[1:]
    if runs or _SUMMARY.search(output):
        require_whole(output)
    return [test for run in runs for test in one_run(request, _tests(run))]


def without_runs(output: str) -> str:
    """Remove what nextest printed, in which each test's own output looks like that of `cargo test`."""
    before, *runs = _START.split(output)
    return "".join([before, *(_SUMMARY.split(run, maxsplit=1)[-1] for run in runs if _SUMMARY.search(run))])


def without_backtrace(message: str) -> str:
    """Most frames are the standard library's, and a panic says where it was raised."""
    return _BACKTRACE.sub("", message)


def _tests(run: str) -> Iterator[TestResult]:
    tests: dict[tuple[str, str], TestResult] = {}
    pieces = _STATUS.split(run)[1:]
    for label, binary, name, after in zip(*(pieces[offset::4] for offset in range(4)), strict=True):
        if any(word in label for word in _NOT_A_RESULT):
            continue
        outcome = _outcome(label.strip())
        earlier = tests.get((binary, name))
        if outcome != "failed":
            tests[binary, name] = TestResult(binary, name, outcome)
        elif earlier is None or not earlier.message:  # the list at the end names a failure again
            tests[binary, name] = TestResult(binary, name, outcome, _message(after))
    yield from tests.values()
    summary = _SUMMARY.search(run)
    if not summary or summary[2]:
        yield ended_early("cargo nextest", "")
    outcomes = [test.outcome for test in tests.values() if test.outcome != "skipped"]
    if summary and (len(outcomes), outcomes.count("passed")) != (int(summary[1]), int(summary[3])):
        raise UnreadableReport("nextest did not name every test.")


def _outcome(label: str) -> Outcome:
    if label == "SKIP":
        return "skipped"
    if _PASSED.fullmatch(label):
        return "passed"
    return "failed"


def _message(after: str) -> str:
    """A test's output is indented below its status line."""
    own = re.split(r"(?m)^(?=\S|  Cancelling)", after, maxsplit=1)[0]
    text = "\n".join(line[4:] for line in own.split("\n") if line.startswith("    "))
    return re.sub(r"\n{2,}", "\n", _LIBTEST_NOISE.sub("", without_backtrace(f"{text}\n"))).strip()
