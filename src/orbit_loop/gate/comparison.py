"""Compare one check's tests by name: before the work, after it, and with the original tests put back.

An exit code of 0 is not enough, since a check also passes when it runs less, or hides a failure.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cached_property

from orbit_loop.gate.runs import CheckRun
from orbit_loop.gate.steps import expects_failure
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
        self._original = self._now
        if original is not now:
            self._original = _outcomes(original)
        # A check that fails can stop before it has come to every test.
        has_run_all = start.is_complete and bool(self._before)
        self._was_cut_short = not (start.result.passed or has_run_all)

    @cached_property
    def had_failed(self) -> list[TestResult]:
        """The tests that the job is to fix: those that failed at the start, or could not be loaded."""
        if self.start.result.passed:
            return []  # they are ignored, or the check is one like `pytest || true`
        tests = self.start.having("failed")
        if self._was_cut_short:
            tests += [test for test in self._unknown_at_start if test.outcome in ("passed", "failed")]
        return tests

    def fixed(self) -> list[TestResult]:
        """With no report at the start, the check may have failed before it came to the tests."""
        if not self.start.tests:
            return []
        return [test for test in self.had_failed if self._now.get(self._id_now(test)) == "passed"]

    def hidden_failures(self) -> list[TestResult]:
        """The tests that fail, although the check passes."""
        tolerated = set()
        if self.start.result.passed:
            tolerated = self.start.ids("failed", "broken")
        failures = self.now.having("failed")
        if expects_failure(self.now.result.command):
            unloadable = {test.id for test in self.had_failed}
            failures = [test for test in failures if not self.is_new(test) or test.id in unloadable]
        failures += self.now.having("broken")
        return [test for test in failures if test.id not in tolerated and not self._is_waived(test)]

    def kept_from_running(self) -> list[TestResult]:
        """Tests that had failed, and that now give no result."""
        return self._gone(self.had_failed)

    def lost(self) -> list[TestResult]:
        """Tests that had passed, and that now give no result."""
        if self._before.items() <= self._now.items():
            return []
        gone = self._gone(self.start.having("passed"))
        # A name can hold a time or a random number. Then the original test has another on each run.
        renamed = Counter(test.suite for test in self._unknown_at_start if test.outcome == "passed")
        lost = []
        for test in gone:
            if test.id not in self._original and renamed[test.suite] > 0:
                renamed[test.suite] -= 1
            else:
                lost.append(test)
        return lost

    def skipped_unseen(self) -> list[TestResult]:
        """Skipped tests that did not run at the start, so that nobody knows who skips them."""
        if not self._was_cut_short:
            return []
        skipped = [test for test in self._unknown_at_start if test.outcome == "skipped"]
        return [test for test in skipped if not self._is_waived(test)]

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
        weakened = []
        for test in self.had_failed:
            outcome = self._original.get(test.id) or self._original.get(self._id_now(test))
            if outcome != "passed" and not self._is_waived(test):
                weakened.append(test)
        return weakened

    def original_failures(self) -> list[TestResult]:
        known = set()
        if self.start.result.passed:
            known = self.start.ids("failed", "broken")
        return [test for test in self.original.having("failed", "broken") if test.id not in known]

    def is_new(self, test: TestResult) -> bool:
        return test.id not in self._before

    def outcome_now(self, test: TestResult) -> Outcome | None:
        return self._now.get(test.id)

    @cached_property
    def _unknown_at_start(self) -> list[TestResult]:
        tests = self.original.having("passed", "failed", "skipped")
        return [test for test in tests if test.id not in self._before]

    def _gone(self, tests: list[TestResult]) -> list[TestResult]:
        absent = [test for test in tests if self._now.get(test.id) in (None, "skipped")]
        return [test for test in absent if test.id not in self._moves and not self._is_waived(test)]

    def _id_now(self, test: TestResult) -> str:
        return self._moves.get(test.id, test.id)

    @cached_property
    def _moves(self) -> dict[str, str]:
        """The new id of each test that has only moved to another file, class or module."""
        arrivals = defaultdict(list)
        for test in self.now.having("passed"):
            if test.id not in self._before:
                arrivals[_own_name(test)].append(test.id)
        moves = {}
        for test in (*self.start.having("passed", "failed"), *self._unknown_at_start):
            if test.id not in self._now and arrivals[_own_name(test)]:
                moves[test.id] = arrivals[_own_name(test)].pop()
        return moves


def _own_name(test: TestResult) -> str:
    name, bracket, parameters = test.name.partition("[")
    return last_name(name) + bracket + parameters


def last_name(name: str) -> str:
    """A test's name without its class, module or group, and without its parameters."""
    return re.split(r"::|\.| > ", name.partition("[")[0])[-1]


def _outcomes(run: CheckRun) -> dict[str, Outcome]:
    return {test.id: test.outcome for test in run.having("passed", "failed", "skipped")}
