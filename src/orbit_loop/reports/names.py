"""Give each test an id that is the same in every checkout and on every run."""

import os
import re
from collections.abc import Iterable, Sequence

from orbit_loop.core.text import plain
from orbit_loop.reports.results import RUNNER_RAN, ReportRequest, TestResult

MESSAGE_LIMIT = 2000

# A short hexadecimal number is more likely a test's input than an address.
_ADDRESS = re.compile(
    r"(?<=Mock id=')\d+|(?<= at )0x[0-9a-fA-F]{6,}|\b0x(?:0000)?(?:7f|7e|55|56|c0)[0-9a-f]{8,10}\b"
)
# A test that one run leaves out and another passes has passed.
_SEVERITY = {"skipped": 0, "passed": 1, "failed": 2, "broken": 3}


def one_run(request: ReportRequest, tests: Iterable[TestResult]) -> list[TestResult]:
    """Clean the results of one run of a runner, and number those that share a name, in the order given."""
    # The longer first, as on macOS, where /private/var/x and /var/x are one folder.
    roots = sorted({str(request.root), os.path.realpath(request.root)}, key=len, reverse=True)

    def clean(text: str) -> str:
        if not text.isprintable():
            text = plain(text)
        for root in roots:
            if root in text:
                text = text.replace(f"file://{root}/", "").replace(f"{root}/", "").replace(root, ".")
        return text

    suites: dict[str, str] = {}
    seen: dict[tuple[str, str], int] = {}
    results = [RUNNER_RAN]
    for test in tests:
        if test.suite not in suites:
            suites[test.suite] = clean(test.suite)
        suite = suites[test.suite]
        name = test.name
        if "/" in name or not name.isprintable():
            name = clean(name).replace("\n", " ")
        if "0x" in name or "Mock" in name:
            name = _ADDRESS.sub("0x", name)
        first = (suite, name)
        while name and (suite, name) in seen:
            seen[first] += 1
            name = f"{first[1]} #{seen[first]}"
        seen[suite, name] = 1
        message = test.message
        if message:
            message = _shorten(clean(message).strip())
        if message or name != test.name or suite != test.suite:
            test = TestResult(suite, name, test.outcome, message)
        results.append(test)
    return results


def _shorten(message: str) -> str:
    """Keep both ends: a failure starts with what went wrong, and ends with where."""
    if len(message) <= MESSAGE_LIMIT:
        return message
    end = MESSAGE_LIMIT // 4
    return f"{message[: MESSAGE_LIMIT - end - 3]}\n…\n{message[-end:]}"


def merge_runs(found: Sequence[TestResult]) -> list[TestResult]:
    """Keep one result for each id: the worst. `found` has the results of `one_run` for each run."""
    tests = [test for test in found if test is not RUNNER_RAN]
    if len(found) - len(tests) == 1:
        return tests  # one run has no id twice
    worst: dict[str, TestResult] = {}
    for test in tests:
        earlier = worst.setdefault(test.id, test)
        if _SEVERITY[test.outcome] > _SEVERITY[earlier.outcome]:
            worst[test.id] = test
    return list(worst.values())
