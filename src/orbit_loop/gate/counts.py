"""How many tests ran, from what the common runners print."""

import re
from collections.abc import Callable, Iterator

from msgspec.structs import astuple

from orbit_loop.core.values import Counts


def _number(word: str, text: str) -> int:
    return sum(map(int, re.findall(rf"(\d+) (?:{word})\b", text)))


def _lines(pattern: str, output: str) -> int:
    return len(re.findall(rf"(?m)^(?:{pattern})", output))


def _pytest(output: str) -> Iterator[Counts]:
    summary = r"(?m)^(?:=+ )?((?:\d+ [a-z]+(?: [a-z]+)?(?:, )?)+|no tests ran) in [\d.]+ ?s(?:econds)?\b"
    if _lines("ImportError while loading conftest ", output):  # then there is no summary
        yield Counts(broken=1)
    unloadable = _lines("_+ ERROR collecting ", output)
    teardowns = _lines("_+ ERROR at teardown of ", output)
    for text in re.findall(summary, output):
        failed, errors = _number("failed", text), _number("errors?", text)
        # An error in a teardown follows a test that is counted. Any other hides one that is not.
        yield Counts(
            ran=_number("passed|xpassed", text) + failed,
            failed=failed + max(errors - unloadable, 0),
            skipped=_number("skipped|xfailed", text),
            broken=max(errors - teardowns, 0),
        )


def _unittest(output: str) -> Iterator[Counts]:
    unloadable = _lines(r"ERROR: .*\(unittest\.loader\._FailedTest", output)
    for total, verdict in re.findall(
        r"(?m)^Ran (\d+) tests? in [\d.]+s\s+((?:OK|FAILED|NO TESTS).*)", output
    ):
        amounts = {name: int(amount) for name, amount in re.findall(r"([a-z][a-z ]*)=(\d+)", verdict)}
        skipped = amounts.get("skipped", 0) + amounts.get("expected failures", 0)
        failed = amounts.get("failures", 0) + amounts.get("errors", 0)
        yield Counts(
            max(int(total) - skipped - unloadable, 0), max(failed - unloadable, 0), skipped, unloadable
        )


def _jest_or_vitest(output: str) -> Iterator[Counts]:
    unloadable = _lines(r" *● Test suite failed to run| FAIL .* \[ .* \]$", output)
    for text in re.findall(r"(?m)^(?:Tests: +| +Tests {2})((?:\d+ [a-z]+|no tests).*)", output):
        failed = _number("failed", text)
        yield Counts(_number("passed", text) + failed, failed, _number("skipped|todo", text), unloadable)


def _node(output: str) -> Iterator[Counts]:
    summary = (
        r"(?m)^[#ℹ] pass (\d+)\n[#ℹ] fail (\d+)\n[#ℹ] cancelled (\d+)\n[#ℹ] skipped (\d+)\n[#ℹ] todo (\d+)"
    )
    # A file that reports no test is listed as one test, named by its path.
    a_file = r" \S+\.[cm]?[jt]s(?: \([\d.]+ms\))?$"
    listing = output.partition("✖ failing tests:")[0]
    silent = _lines(rf"(?:ok \d+ -|✔){a_file}", listing)
    unloadable = _lines(rf"(?:not ok \d+ -|✖){a_file}", listing)
    for match in re.findall(summary, output):
        passed, failed, cancelled, skipped, todo = map(int, match)
        failed = max(failed + cancelled - unloadable, 0)
        yield Counts(max(passed - silent, 0) + failed, failed, skipped + todo, unloadable)


def _mocha(output: str) -> Iterator[Counts]:
    for text in re.findall(r"(?m)^ +(\d+ passing \(\w+\)(?:\n +\d+ (?:pending|failing))*)", output):
        failed = _number("failing", text)
        yield Counts(_number("passing", text) + failed, failed, _number("pending", text))


def _go(output: str) -> Iterator[Counts]:
    verdicts = re.findall(r"(?m)^\s*--- (PASS|FAIL|SKIP): \S+ \(", output)
    unloadable = _lines(r"FAIL\s+\S+ \[(?:build|setup) failed\]", output)
    if verdicts or unloadable:
        skipped = verdicts.count("SKIP")
        yield Counts(len(verdicts) - skipped, verdicts.count("FAIL"), skipped, unloadable)


def _cargo(output: str) -> Iterator[Counts]:
    summaries = re.findall(r"(?m)^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored", output)
    for passed, failed, ignored in summaries:
        yield Counts(int(passed) + int(failed), int(failed), int(ignored))
    if (cut_short := _lines(r"running \d+ tests?$", output) - len(summaries)) > 0:
        yield Counts(broken=cut_short)


# Each with words that its output must hold: a cheap test, since an output may be megabytes long.
_RUNNERS: dict[Callable[[str], Iterator[Counts]], tuple[str, ...]] = {
    _pytest: (" in ", "conftest"),
    _unittest: ("Ran ",),
    _jest_or_vitest: ("Tests",),
    _node: (" cancelled ",),
    _mocha: (" passing (",),
    _go: ("--- ", "FAIL"),
    _cargo: ("running ",),
}


def count_tests(output: str) -> Counts | None:
    """The sum over every runner in the output, or None if none is recognised."""
    runners = [runner for runner, clues in _RUNNERS.items() if any(clue in output for clue in clues)]
    found = [astuple(counts) for runner in runners for counts in runner(output)]
    return Counts(*map(sum, zip(*found, strict=True))) if found else None
