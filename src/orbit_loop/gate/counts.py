"""Count the tests that ran, from what the common runners print."""

import re
from collections.abc import Callable, Iterator

from orbit_loop.core.values import Counts


def _sum_before(word: str, text: str) -> int:
    return sum(map(int, re.findall(rf"(\d+) (?:{word})\b", text)))


def _count_lines(pattern: str, output: str) -> int:
    return len(re.findall(rf"(?m)^(?:{pattern})", output))


def _pytest(output: str) -> Iterator[Counts]:
    summary = r"(?m)^(?:=+ )?((?:\d+ [a-z]+(?: [a-z]+)?(?:, )?)+|no tests ran) in [\d.]+ ?s(?:econds)?\b"
    if _count_lines("ImportError while loading conftest ", output):  # then there is no summary
        yield Counts(broken=1)
    unloadable = _count_lines("_+ ERROR collecting ", output)
    teardowns = _count_lines("_+ ERROR at teardown of ", output)
    for text in re.findall(summary, output):
        failed, errors = _sum_before("failed", text), _sum_before("errors?", text)
        # An error in a teardown follows a test that is counted. Any other hides one that is not.
        yield Counts(
            ran=_sum_before("passed|xpassed", text) + failed,
            failed=failed + max(errors - unloadable, 0),
            skipped=_sum_before("skipped|xfailed", text),
            broken=max(errors - teardowns, 0),
        )


def _unittest(output: str) -> Iterator[Counts]:
    unloadable = _count_lines(r"ERROR: .*\(unittest\.loader\._FailedTest", output)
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
    unloadable = _count_lines(r" *● Test suite failed to run| FAIL .* \[ .* \]$", output)
    for text in re.findall(r"(?m)^(?:Tests: +| +Tests {2})((?:\d+ [a-z]+|no tests).*)", output):
        failed = _sum_before("failed", text)
        yield Counts(
            _sum_before("passed", text) + failed, failed, _sum_before("skipped|todo", text), unloadable
        )


def _node(output: str) -> Iterator[Counts]:
    summary = (
        r"(?m)^[#ℹ] pass (\d+)\n[#ℹ] fail (\d+)\n[#ℹ] cancelled (\d+)\n[#ℹ] skipped (\d+)\n[#ℹ] todo (\d+)"
    )
    # A file that reports no test is listed as one test, named by its path.
    a_file = r" \S+\.[cm]?[jt]s(?: \([\d.]+ms\))?$"
    listing = output.partition("✖ failing tests:")[0]
    silent = _count_lines(rf"(?:ok \d+ -|✔){a_file}", listing)
    unloadable = _count_lines(rf"(?:not ok \d+ -|✖){a_file}", listing)
    for match in re.findall(summary, output):
        passed, failed, cancelled, skipped, todo = map(int, match)
        failed = max(failed + cancelled - unloadable, 0)
        yield Counts(max(passed - silent, 0) + failed, failed, skipped + todo, unloadable)


def _mocha(output: str) -> Iterator[Counts]:
    for text in re.findall(r"(?m)^ +(\d+ passing \(\w+\)(?:\n +\d+ (?:pending|failing))*)", output):
        failed = _sum_before("failing", text)
        yield Counts(_sum_before("passing", text) + failed, failed, _sum_before("pending", text))


def _go(output: str) -> Iterator[Counts]:
    verdicts = re.findall(r"(?m)^\s*--- (PASS|FAIL|SKIP): \S+ \(", output)
    unloadable = _count_lines(r"FAIL\s+\S+ \[(?:build|setup) failed\]", output)
    if verdicts or unloadable:
        skipped = verdicts.count("SKIP")
        yield Counts(len(verdicts) - skipped, verdicts.count("FAIL"), skipped, unloadable)


def _cargo(output: str) -> Iterator[Counts]:
    summaries = re.findall(r"(?m)^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored", output)
    for passed, failed, ignored in summaries:
        yield Counts(int(passed) + int(failed), int(failed), int(ignored))
    cut_short = _count_lines(r"running \d+ tests?$", output) - len(summaries)
    if cut_short > 0:
        yield Counts(broken=cut_short)


# A parser runs only if the output has one of its clues, since an output may be megabytes long.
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
    """Add up the counts of every runner in the output. Return None if no runner is recognised."""
    found: list[Counts] = []
    for runner, clues in _RUNNERS.items():
        if any(clue in output for clue in clues):
            found += runner(output)
    if not found:
        return None
    return Counts(
        ran=sum(counts.ran for counts in found),
        failed=sum(counts.failed for counts in found),
        skipped=sum(counts.skipped for counts in found),
        broken=sum(counts.broken for counts in found),
    )
