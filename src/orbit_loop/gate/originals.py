"""The checks must also pass with the protected files as they were at the start.

That takes up to two runs. Test commands run with the user's tests and the user's harness. Linters and
thresholds, which rightly depend on the new tests, run with the agent's tests and the user's harness.
"""

import re
from collections.abc import Callable, Sequence

from orbit_loop.core.values import Counts
from orbit_loop.gate.checks import NO_TESTS, output_of
from orbit_loop.gate.outcomes import ignoring
from orbit_loop.gate.protected import Restored
from orbit_loop.gate.runs import CheckRun, Runs
from orbit_loop.gate.steps import reading_steps, testing_steps
from orbit_loop.gate.work import Work

_BELOW_THRESHOLD = re.compile(
    r"(?i)required test coverage|less than fail.under|coverage.*threshold|threshold.*not met"
)
_USUAL_IMPORT_PATH = 'export PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}$PWD:$PWD/src"; '


class Originals:
    def __init__(
        self, work: Work, runs: Runs, restored: Restored, is_new_test: Callable[[str], bool]
    ) -> None:
        self._work = work
        self._runs = runs
        self._restored = restored
        self._is_new_test = is_new_test

    def with_users_tests(self, starts: Sequence[CheckRun], label: str = "originals") -> dict[str, CheckRun]:
        """By command. A check is left out if it runs none of the user's tests, or none was changed."""
        if not self._restored.everything:
            return {}
        steps = [testing_steps(start.result.command, self._is_new_test) for start in starts]
        return self._run(self._restored, starts, steps, label)

    def with_users_settings(
        self, starts: Sequence[CheckRun], originals: dict[str, CheckRun]
    ) -> dict[str, CheckRun]:
        """`originals` has the first run, in which some checks may have failed for want of the new tests."""
        if not self._restored.harness:
            return {}  # the real commit has just passed under the user's harness
        steps = []
        for start in starts:
            command = start.result.command
            if command in originals and needs_the_new_tests(start, originals[command]):
                steps.append(command)
            else:
                steps.append(reading_steps(command))
        return self._run(self._restored._replace(tests={}), starts, steps, "settings")

    def _run(
        self, restored: Restored, starts: Sequence[CheckRun], steps: Sequence[str], label: str
    ) -> dict[str, CheckRun]:
        wanted = [(start, command) for start, command in zip(starts, steps, strict=True) if command]
        if not wanted:
            return {}
        prefix = ""
        if restored.sets_import_path:
            prefix = _USUAL_IMPORT_PATH
        commit = self._work.commit_with(self._work.tip, restored.everything)
        runs = self._runs.fresh(commit, [prefix + command for _, command in wanted], label, keep_going=True)
        by_command = {}
        for (start, _), run in zip(wanted, runs, strict=True):
            if start.result.ignored:
                run = ignoring(run, start)
            by_command[start.result.command] = run.of(start.result.command)
        return by_command


def needs_the_new_tests(start: CheckRun, original: CheckRun) -> bool:
    """Whether a check fails with no failing test: for a threshold, or for want of a test."""
    result = original.result
    counts = result.counts
    before = start.result.counts or Counts()
    if result.passed or counts is None or counts.failed or counts.broken or counts.ran < before.ran:
        return False
    had_no_test = not counts.ran and counts == start.result.counts
    if had_no_test or result.command.startswith("! "):
        return True
    output = output_of(result)
    # The second is what a runner says in a new package, whose tests have all been taken out.
    return bool(_BELOW_THRESHOLD.search(output) or NO_TESTS.search(output))
