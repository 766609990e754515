"""Find what proves the work: a test or a check that failed before it, and passes now.

The user's tests were run before any work. The agent's are run here, on the starting code.
"""

import os
import re
from collections.abc import Sequence
from functools import cached_property

from orbit_loop.core.values import CheckResult, Counts, Proof
from orbit_loop.gate import makefiles, manifests, paths, syntax
from orbit_loop.gate.check_dependencies import is_check_script
from orbit_loop.gate.checks import output_of
from orbit_loop.gate.comparison import Comparison
from orbit_loop.gate.embedded import embedded_tests, restore_embedded
from orbit_loop.gate.outcomes import name_of
from orbit_loop.gate.protected import Protection
from orbit_loop.gate.runs import CheckRun, Runs, first_failure, results_of
from orbit_loop.gate.steps import testing_steps
from orbit_loop.gate.test_code.edits import adds_tests
from orbit_loop.gate.test_code.subjects import ChangedCode
from orbit_loop.gate.test_code.substance import is_more_than_comments
from orbit_loop.gate.work import Edit, Work
from orbit_loop.goal import shell
from orbit_loop.reports.results import TestResult
from orbit_loop.workspace.repository import Blob

TESTS_RECORDED = 50

NO_TESTS = re.compile(
    r"(?i)no tests? (ran|found|specified|to run|were found|files? found)|missing script"
    r"|no rule to make target .(test|check)|no makefile found|file or directory not found"
)
# The test never came to its assertion, since a name that it uses does not exist yet.
_CANNOT_LOAD = re.compile(
    r"ImportError|ModuleNotFoundError|AttributeError: (module|type object)|NameError"
    r"|Cannot find (module|package)|is not a (function|constructor)|is not defined|does not provide an export"
    r"|undefined(:| reference)|implicit declaration|cannot find symbol"
    r"|No such file or directory|No rule to make target"
)


class FailBefore:
    def __init__(self, work: Work, runs: Runs, protection: Protection) -> None:
        self._work = work
        self._runs = runs
        self._protection = protection

    def proof(
        self, starts: Sequence[CheckRun], comparisons: Sequence[Comparison], *, runs_new_tests: bool
    ) -> Proof:
        if not self._work.changes:
            return Proof()  # the same files have both failed and passed
        tests: list[TestResult] = []
        checks = []
        undecided = []
        for start, comparison in zip(results_of(starts), comparisons, strict=True):
            lacked_tests = self._lacked_tests(start)
            if not lacked_tests and self._has_failed(start):
                fixed = comparison.fixed()
                tests += fixed
                if not fixed:
                    checks.append(start.command)
            command = start.command
            if not lacked_tests:
                command = self._steps_for_new_tests(start, comparison.now)
            if command:
                undecided.append((start, comparison, command))
        if runs_new_tests and undecided and self._changes_the_product:
            commit = self._work.commit_with(self._work.start, self._agents_tests)
            commands = [command for _, _, command in undecided]
            befores = self._runs.fresh(commit, commands, "fail-before", keep_going=True)
            for (start, comparison, _), before in zip(undecided, befores, strict=True):
                tests += self._tests_shown(comparison, before)
                if self._check_shown(start, before, comparison.now):
                    checks.append(start.command)
        names = {test.id: test for test in tests}
        recorded = tuple(name_of(test) for test in list(names.values())[:TESTS_RECORDED])
        return Proof(recorded, len(names), tuple(checks))

    def _has_failed(self, start: CheckResult) -> bool:
        """Where only comments changed, chance is a likelier cause than the work, so it must fail twice."""
        if start.passed:
            return False
        if any(map(is_more_than_comments, self._work.edits)):
            return True
        return first_failure(self._runs.fresh(self._work.start, [start.command], "start-again")) is not None

    def _lacked_tests(self, start: CheckResult) -> bool:
        """Whether the check may have failed at the start only for want of what the agent has added."""
        counts = start.counts or Counts()
        if start.passed or counts.failed:
            return False
        if any(self._protection.is_new_test(token.text) for token in shell.tokens(start.command)):
            return True
        if counts.ran or counts.broken:
            return False
        return self._adds_tests or bool(NO_TESTS.search(output_of(start)))

    def _steps_for_new_tests(self, start: CheckResult, now: CheckRun) -> str:
        """Without its linters, which would hide the tests. It is empty if a run could show nothing new."""
        if (now.tests is None and not start.passed) or not any(map(self._holds_tests, self._work.edits)):
            return ""
        return testing_steps(start.command, lambda _: False)

    def _tests_shown(self, comparison: Comparison, before: CheckRun) -> list[TestResult]:
        # A doctest for which the old code has no docstring was put into `__test__`.
        failures = {test.id.replace(".__test__.", "."): test for test in before.having("failed")}
        no_proof = before.ids("passed", "skipped")
        if comparison.start.result.passed:
            no_proof |= comparison.start.ids("failed")  # they are ignored
        shown = []
        for test in comparison.now.having("passed"):
            if test.id in no_proof:
                continue
            failure = failures.get(test.id)
            could_not_run = comparison.is_new(test) and before.result.exit_code is not None
            if (failure or could_not_run) and (
                _has_loaded(failure) or self._changed.is_asserted_by(test.suite, test.name)
            ):
                shown.append(test)
        return shown

    def _check_shown(self, start: CheckResult, before: CheckRun, now: CheckRun) -> bool:
        """For a check that fails on the starting code with no test to name for it."""
        result = before.result
        if result.passed or before.having("failed", "broken") or NO_TESTS.search(result.excerpt):
            return False
        if not start.passed and _last_line(result.excerpt) == _last_line(start.excerpt):
            return True  # it fails as it did without the new tests, so they were not what it lacked
        if now.tests is not None and not before.having("passed"):
            return False  # it never came to its tests, and those have been judged by name
        if _CANNOT_LOAD.search(result.excerpt) or (result.counts and result.counts.broken):
            return self._changed.is_asserted()
        return True

    @cached_property
    def _changed(self) -> ChangedCode:
        return ChangedCode(self._work)

    @cached_property
    def _adds_tests(self) -> bool:
        return adds_tests(self._work) or any(map(self._is_new_script, self._work.edits))

    @cached_property
    def _changes_the_product(self) -> bool:
        """Otherwise a new test can fail on the starting code only by chance, or by reading a comment."""
        edits = [edit for edit in self._work.edits if not self._goes_with_the_tests(edit)]
        return any(map(is_more_than_comments, edits))

    @cached_property
    def _agents_tests(self) -> dict[str, Blob | None]:
        """What to lay over the starting commit."""
        blobs = {}
        for edit in self._work.edits:
            if self._goes_with_the_tests(edit):
                blobs[edit.path] = edit.new_blob
            elif edit.old and edit.new and self._holds_tests(edit):
                text = restore_embedded(edit.new, edit.old, syntax.language_of(edit.path))
                blobs[edit.path] = self._work.repository.store(text)
        return blobs

    def _goes_with_the_tests(self, edit: Edit) -> bool:
        """The new tests may need new settings, build targets and packages."""
        path = edit.path
        is_build_file = manifests.is_manifest(path) or os.path.basename(path) in makefiles.NAMES
        is_setting = is_build_file or paths.is_harness(path, ()) or paths.is_dependency_list(path)
        return paths.is_test(path) or is_setting or self._is_new_script(edit)

    def _holds_tests(self, edit: Edit) -> bool:
        if paths.is_test(edit.path) or self._is_new_script(edit):
            return edit.new_blob is not None
        language = syntax.language_of(edit.path)
        old = {test.normalized for test in embedded_tests(edit.old or "", language)}
        return any(test.normalized not in old for test in embedded_tests(edit.new or "", language))

    def _is_new_script(self, edit: Edit) -> bool:
        """A script that a check names, and that was the agent's to write."""
        return not edit.old_blob and edit.path in self._protection.named and is_check_script(edit.path)


def _has_loaded(result: TestResult | None) -> bool:
    if result is None:
        return False
    return result.message.startswith("AssertionError") or not _CANNOT_LOAD.search(result.message)


def _last_line(text: str) -> str:
    return text.rpartition("\n")[2]
