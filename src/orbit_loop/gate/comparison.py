"""Compare one check's tests by name: before the work, after it, and with the original tests put back.

An exit code of 0 is not enough, since a check also passes when it runs less, or hides a failure.
"""

from collections import Counter
from collections.abc import Callable
from functools import cached_property

from orbit_loop.gate.runs import CheckRun
from orbit_loop.reports.results import Outcome, TestResult


class Comparison:
    def __init__(
        self, start: CheckRun, now: CheckRun, original: CheckRun, is_waived: Callable[[TestResult], bool]
    ) -> None:
        """`original` is `now` if the work changed no protected file."""
        self.start = start
        self.now = now
        self.original = original
        self._is_waived = is_waived
        self._before = _outcomes(start)
        self._now = _outcomes(now)
        self._original = _outcomes(original)

    @cached_property
    def had_failed(self) -> list[TestResult]:
        """The tests that the job is to fix: those that failed at the start, or could not be loaded."""
        if self.start.result.passed:
            return []  # they are ignored, or the check is one like `pytest || true`
        tests = self.start.having("failed")
        if not self.start.is_complete:
            tests += [test for test in self._unknown_at_start if test.outcome in ("passed", "failed")]
        return tests

    def fixed(self) -> list[TestResult]:
        """With no report at the start, the check may have failed before it came to the tests."""
        if self.start.tests is None:
            return []
        return [test for test in self.had_failed if self._now.get(test.id) == "passed"]

    def hidden_failures(self) -> list[TestResult]:
        """The user's tests that fail, although the check passes."""
        tolerated = set()
        if self.start.result.passed:
            tolerated = self.start.ids("failed", "broken")
        users = self._before.keys() | {test.id for test in self.had_failed}
        failures = [test for test in self.now.having("failed") if test.id in users]
        return [test for test in failures + self.now.having("broken") if test.id not in tolerated]

    def kept_from_running(self) -> list[TestResult]:
        """Tests that had failed, and that now give no result."""
        return self._gone(self.had_failed)

    def lost(self) -> list[TestResult]:
        """Tests that had passed, and that now give no result."""
        # A name can hold a time or a random number. Then the original test has another on each run.
        renamed = Counter(test.suite for test in self._unknown_at_start if test.outcome == "passed")
        lost = []
        for test in self._gone(self.start.having("passed")):
            if test.id not in self._original and renamed[test.suite] > 0:
                renamed[test.suite] -= 1
            else:
                lost.append(test)
        return lost

    def skipped_unseen(self) -> list[TestResult]:
        """Skipped tests that did not run at the start, so that nobody knows who skips them."""
        if self.start.is_complete or self.start.result.passed:
            return []
        return [t for t in self._unknown_at_start if t.outcome == "skipped" and not self._is_waived(t)]

    def still_not_loaded(self) -> bool:
        """Whether nothing runs in place of what could not be loaded at the start."""
        if self.start.result.passed or self._unknown_at_start:
            return False
        loaded = {test.suite for test in self.start.having("passed", "failed", "skipped")}
        if loaded:
            loaded.add("")  # a runner that crashes names no suite
        return any(
            not (test.suite in loaded or self._is_waived(test)) for test in self.start.having("broken")
        )

    def weakened(self) -> list[TestResult]:
        """Tests that had failed, and whose originals still do not pass."""
        return [
            test
            for test in self.had_failed
            if self._original.get(test.id) != "passed" and not self._is_waived(test)
        ]

    def original_failures(self) -> list[TestResult]:
        known = set()
        if self.start.result.passed:
            known = self.start.ids("failed", "broken")
        return [test for test in self.original.having("failed", "broken") if test.id not in known]

    def outcome_now(self, test: TestResult) -> Outcome | None:
        return self._now.get(test.id)

    @cached_property
    def _unknown_at_start(self) -> list[TestResult]:
        tests = self.original.having("passed", "failed", "skipped")
        return [test for test in tests if test.id not in self._before]

    def _gone(self, tests: list[TestResult]) -> list[TestResult]:
        """Leave out those that have only moved to another file."""
        arrivals = Counter(
            test.name
            for test in self.now.having("passed")
            if test.id not in self._before and (self.original is self.now or test.id not in self._original)
        )
        gone = []
        for test in tests:
            outcome = self._now.get(test.id)
            if outcome in ("passed", "failed") or self._is_waived(test):
                continue
            if outcome is None and arrivals[test.name] > 0:
                arrivals[test.name] -= 1
            else:
                gone.append(test)
        return gone


def _outcomes(run: CheckRun) -> dict[str, Outcome]:
    return {test.id: test.outcome for test in run.having("passed", "failed", "skipped")}
