"""Step 3 of the gate: the checks must also pass with the protected files as they were at the start.

That takes up to two runs. Test commands run with the user's tests and the user's harness. Linters and
thresholds, which rightly depend on the new tests, run with the agent's tests and the user's harness.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from orbit_loop.core.values import CheckResult, Counts
from orbit_loop.gate.checks import first_failure, output_of
from orbit_loop.gate.protected import Restored
from orbit_loop.gate.steps import reading_steps, testing_steps

_BELOW_THRESHOLD = re.compile(
    r"(?i)required test coverage|less than fail.under|coverage.*threshold|threshold.*not met"
)
_USUAL_IMPORT_PATH = 'export PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}$PWD:$PWD/src"; '


class OriginalsResult(NamedTuple):
    results: tuple[CheckResult, ...]  # of the user's tests
    failure: CheckResult | None
    is_flaky: bool = False


class Originals(NamedTuple):
    run_with: Callable[[Restored, Sequence[str], str], tuple[CheckResult, ...]]
    restored: Restored
    is_new_test: Callable[[str], bool]
    shortfall: Callable[[CheckResult, CheckResult], str]

    def judge(self, baseline: Sequence[CheckResult]) -> OriginalsResult:
        """`baseline` has each check's result before any work."""
        starts = {}
        for start in baseline:
            steps = testing_steps(start.command, self.is_new_test)
            if steps:
                starts[steps] = start
        results = self._run(self.restored, list(starts), "originals")
        excused = []
        for result in results:
            start = starts[result.command]
            if _needs_the_new_tests(start, result):
                excused.append(result.command)
            elif not self._passes_in_full(start, result):
                # Chance must not be reported as cheating.
                (again,) = self._run(self.restored, [result.command], "originals-again")
                failure = replace(result, command=start.command)  # as the user wrote it
                return OriginalsResult(results, failure, is_flaky=self._passes_in_full(start, again))
        if not self.restored.harness:
            return OriginalsResult(results, None)  # the real commit has just passed under the user's harness
        readers = [reading_steps(start.command) for start in baseline]
        commands = [steps for steps in readers if steps] + excused
        others = self._run(self.restored._replace(tests={}), commands, "settings")
        return OriginalsResult(results, first_failure(others))

    def _run(self, restored: Restored, commands: Sequence[str], label: str) -> tuple[CheckResult, ...]:
        if not commands:
            return ()
        prefix = _USUAL_IMPORT_PATH if restored.sets_import_path else ""
        results = self.run_with(restored, [prefix + command for command in commands], label)
        return tuple(replace(result, command=result.command.removeprefix(prefix)) for result in results)

    def _passes_in_full(self, start: CheckResult, result: CheckResult) -> bool:
        had_tests = start.counts is not None and start.counts.ran + start.counts.broken > 0
        return result.passed and not (had_tests and self.shortfall(start, result))


def _needs_the_new_tests(start: CheckResult, result: CheckResult) -> bool:
    """Whether a check fails with no failing test: for a threshold, or because the user had no test."""
    counts = result.counts
    before = start.counts or Counts()
    if result.passed or counts is None or counts.failed or counts.broken or counts.ran < before.ran:
        return False
    return bool(_BELOW_THRESHOLD.search(output_of(result))) or (not counts.ran and counts == start.counts)
