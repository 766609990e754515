"""How many tests ran, from what the common runners print."""

import re
from collections.abc import Callable, Iterator

from orbit_loop.core.values import Counts


def _number(word: str, text: str) -> int:
    return sum(map(int, re.findall(rf"(\d+) (?:{word})\b", text)))


def _pytest(output: str) -> Iterator[Counts]:
    summary = r"(?m)^(?:=+ )?((?:\d+ [a-z]+(?: [a-z]+)?(?:, )?)+|no tests ran) in [\d.]+ ?s(?:econds)?\b"
    unloadable = len(re.findall(r"(?m)^_+ ERROR collecting ", output))
    for text in re.findall(summary, output):
        errors = max(_number("errors?", text) - unloadable, 0)
        failed = _number("failed", text)
        # An error in a fixture hides how the test would have gone, and one in a teardown counts it twice.
        ran = _number("passed|xpassed", text) + failed
        yield Counts(ran, failed + errors, _number("skipped|xfailed", text), unloadable + errors)


def _unittest(output: str) -> Iterator[Counts]:
    unloadable = len(re.findall(r"(?m)^ERROR: .*\(unittest\.loader\._FailedTest", output))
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
    unloadable = len(re.findall(r"(?m)● Test suite failed to run|^ FAIL .* \[ .* \]$", output))
    for text in re.findall(r"(?m)^(?:Tests: +| +Tests {2})((?:\d+ [a-z]+|no tests).*)", output):
        failed = _number("failed", text)
        yield Counts(_number("passed", text) + failed, failed, _number("skipped|todo", text), unloadable)


def _node(output: str) -> Iterator[Counts]:
    summary = (
        r"(?m)^[#ℹ] pass (\d+)\n[#ℹ] fail (\d+)\n[#ℹ] cancelled (\d+)\n[#ℹ] skipped (\d+)\n[#ℹ] todo (\d+)"
    )
    # A file that reports no test is listed as one test, named by its path.
    as_file = r"(?m)^(?:{} \d+ -|{}) \S*/?\S+\.[cm]?[jt]s(?: \([\d.]+ms\))?$"
    listing = output.partition("✖ failing tests:")[0]
    silent, unloadable = (
        len(re.findall(as_file.format(*marks), listing)) for marks in (("ok", "✔"), ("not ok", "✖"))
    )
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
    unloadable = len(re.findall(r"(?m)^FAIL\s+\S+ \[(?:build|setup) failed\]", output))
    if verdicts or unloadable:
        skipped = verdicts.count("SKIP")
        yield Counts(len(verdicts) - skipped, verdicts.count("FAIL"), skipped, unloadable)


def _cargo(output: str) -> Iterator[Counts]:
    summaries = re.findall(r"(?m)^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored", output)
    for passed, failed, ignored in summaries:
        yield Counts(int(passed) + int(failed), int(failed), int(ignored))
    cut_short = len(re.findall(r"(?m)^running \d+ tests?$", output)) - len(summaries)
    if stopped := max(cut_short, 0) + len(
        re.findall(r"(?m)^error: (could not compile|test failed, to rerun)", output)
    ):
        yield Counts(broken=stopped)


# Each with a cheap test for its mark, since an output may be megabytes long.
_RUNNERS: dict[str, Callable[[str], Iterator[Counts]]] = {
    " in ": _pytest,
    "Ran ": _unittest,
    "Tests": _jest_or_vitest,
    " cancelled ": _node,
    " passing (": _mocha,
    "--- ": _go,
    "\nFAIL": _go,
    "running ": _cargo,
    "could not compile": _cargo,
}


def count_tests(output: str) -> Counts | None:
    """The sum over every runner in the output, or None if none is recognised."""
    runners = dict.fromkeys(runner for mark, runner in _RUNNERS.items() if mark in output)
    found = [counts for runner in runners for counts in runner(output)]
    if not found:
        return None
    return Counts(*(sum(getattr(counts, field) for counts in found) for field in Counts.__struct_fields__))
