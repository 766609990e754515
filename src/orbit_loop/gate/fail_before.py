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
from orbit_loop.gate.checks import NO_TESTS, output_of
from orbit_loop.gate.comparison import Comparison
from orbit_loop.gate.embedded import embedded_tests, restore_embedded
from orbit_loop.gate.outcomes import name_of
from orbit_loop.gate.protected import Protection
from orbit_loop.gate.runs import CheckRun, Runs
from orbit_loop.gate.steps import testing_steps
from orbit_loop.gate.test_code.edits import adds_tests
from orbit_loop.gate.test_code.subjects import ChangedCode
from orbit_loop.gate.test_code.substance import is_more_than_comments
from orbit_loop.gate.work import Edit, Work
from orbit_loop.goal import shell
from orbit_loop.reports.results import TestResult
from orbit_loop.workspace.repository import Blob

TESTS_RECORDED = 50

# The test never came to its assertion, since a name that it uses does not exist yet.
_CANNOT_LOAD = re.compile(
    r"ImportError|ModuleNotFoundError|AttributeError: (module|type object)|NameError"
    r"|Cannot find (module|package)|is not a (function|constructor)|is not defined|does not provide an export"
    r"|undefined(:| reference)|implicit declaration|cannot find symbol"
    r"|No such file or directory|No rule to make target"
)
_DOC_EXAMPLE = re.compile(r"^\w+(\.\w+)+$|\(doc test\)")
_EXPECTS_A_RESULT = re.compile(
    r"(?m)^ *>>> .*\n *[^\s>.\"']|^ *>>> .*\n *(['\"])(?!\1\1)|^\s*//[/!].*\bassert"
)


class FailBefore:
    def __init__(self, work: Work, runs: Runs, protection: Protection, cases: Sequence[Edit]) -> None:
        """`cases` are the edits to data files that tests are named after."""
        self._cases = {edit.path for edit in cases}
        self._work = work
        self._runs = runs
        self._protection = protection

    def proof(
        self, starts: Sequence[CheckRun], comparisons: Sequence[Comparison], *, runs_new_tests: bool
    ) -> Proof:
        if not self._work.changes:
            return Proof()  # the same files have both failed and passed
        lacked_tests = [self._lacked_tests(start.result) for start in starts]
        commands = [
            self._command_for_new_tests(start.result, comparison.now, lacked_tests=lacked)
            for start, comparison, lacked in zip(starts, comparisons, lacked_tests, strict=True)
        ]
        befores = {}
        if runs_new_tests and any(commands) and self._changes_the_product:
            commit = self._work.commit_with(self._work.start, self._agents_tests)
            runs = self._runs.fresh(commit, list(filter(None, commands)), "fail-before", keep_going=True)
            befores = {run.result.command: run for run in runs}

        tests: list[TestResult] = []
        checks = []
        for index, comparison in enumerate(comparisons):
            start, before = starts[index].result, befores.get(commands[index])
            if not start.passed and not lacked_tests[index]:
                fixed = comparison.fixed()
                tests += self._failed_twice(start, fixed, before)
                if not fixed and self._check_has_failed(start):
                    checks.append(start.command)
            if before:
                tests += self._tests_shown(comparison, before)
                if self._check_shown(start, before, comparison.now):
                    checks.append(start.command)
        names = {test.id: test for test in tests}
        recorded = tuple(name_of(test) for test in list(names.values())[:TESTS_RECORDED])
        return Proof(recorded, len(names), tuple(dict.fromkeys(checks)))

    def _failed_twice(
        self, start: CheckResult, fixed: list[TestResult], before: CheckRun | None
    ) -> list[TestResult]:
        """A test that failed once may be flaky. If the starting code has run again anyway, that run tells."""
        if not fixed:
            return []
        if before is None or before.ids("passed").issuperset(test.id for test in fixed):
            before = self._start_again(start)
        passed = before.ids("passed")
        return [test for test in fixed if test.id not in passed]

    def _check_has_failed(self, start: CheckResult) -> bool:
        """Where only comments changed, chance is a likelier cause than the work, so it must fail twice."""
        return any(map(is_more_than_comments, self._work.edits)) or not self._start_again(start).result.passed

    def _start_again(self, start: CheckResult) -> CheckRun:
        return self._runs.fresh(self._work.start, [start.command], "start-again", keep_going=True)[0]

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

    def _command_for_new_tests(self, start: CheckResult, now: CheckRun, *, lacked_tests: bool) -> str:
        """Without its linters, which would hide the tests. It is empty if a run could show nothing new."""
        if lacked_tests:
            return start.command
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
            if not (failure or could_not_run):
                continue
            if _has_loaded(failure) or self._asserts_on_the_work(test, before):
                shown.append(test)
        return shown

    def _asserts_on_the_work(self, test: TestResult, before: CheckRun) -> bool:
        if test.suite in self._gained_examples and _DOC_EXAMPLE.search(test.name):
            return bool(before.having("failed", "broken"))  # the example ran there under another name
        return self._changed.is_asserted_by(test.suite, test.name)

    @cached_property
    def _gained_examples(self) -> set[str]:
        """The product files with changed code, and a new example in their docs that expects a result."""
        edits = [edit for edit in self._work.edits if not paths.is_test(edit.path)]
        return {edit.path for edit in edits if edit.gains(_EXPECTS_A_RESULT) and is_more_than_comments(edit)}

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
        return is_setting or self._is_test_file(edit)

    def _holds_tests(self, edit: Edit) -> bool:
        if self._is_test_file(edit):
            return edit.new_blob is not None
        language = syntax.language_of(edit.path)
        old = {test.normalized for test in embedded_tests(edit.old or "", language)}
        return any(test.normalized not in old for test in embedded_tests(edit.new or "", language))

    def _is_test_file(self, edit: Edit) -> bool:
        return paths.is_test(edit.path) or edit.path in self._cases or self._is_new_script(edit)

    def _is_new_script(self, edit: Edit) -> bool:
        """A script that a check names, and that was the agent's to write."""
        return not edit.old_blob and edit.path in self._protection.named and is_check_script(edit.path)


def _has_loaded(result: TestResult | None) -> bool:
    if result is None:
        return False
    return result.message.startswith("AssertionError") or not _CANNOT_LOAD.search(result.message)


def _last_line(text: str) -> str:
    return text.rpartition("\n")[2]
