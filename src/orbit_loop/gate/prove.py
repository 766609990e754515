"""The gate's mechanical steps. They go on past a finding for review, so that a person gets all at once."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec.structs import replace

from orbit_loop.config.settings import Settings
from orbit_loop.core.events import GateRan
from orbit_loop.core.reasons import Reason
from orbit_loop.core.state import State
from orbit_loop.core.text import count, one_line, some
from orbit_loop.core.values import Finding, Proof
from orbit_loop.gate import findings, syntax
from orbit_loop.gate.case_files import case_files
from orbit_loop.gate.checks import NO_TESTS
from orbit_loop.gate.comparison import Comparison
from orbit_loop.gate.fail_before import FailBefore
from orbit_loop.gate.judgement import Complaint, Judge, lost_tests
from orbit_loop.gate.originals import Originals
from orbit_loop.gate.outcomes import listing
from orbit_loop.gate.placeholders import new_placeholders
from orbit_loop.gate.protected import Protection
from orbit_loop.gate.runs import CheckRun, Runs, first_failure, results_of
from orbit_loop.gate.steps import mentions_tests, testing_steps
from orbit_loop.gate.suspicions.search import suspicious_spots
from orbit_loop.gate.test_code.edits import changed_tests
from orbit_loop.gate.test_code.hollow import hollow_tests
from orbit_loop.gate.test_code.substance import is_more_than_comments
from orbit_loop.gate.work import Spot, Work
from orbit_loop.workspace.worktree import Worktree

PROTECTED_RECORDED = 200


def prove(worktree: Worktree, state: State, settings: Settings, runs: Runs) -> GateRan:
    return _Gate(worktree, state, settings, runs).run()


class _Gate:
    def __init__(self, worktree: Worktree, state: State, settings: Settings, runs: Runs) -> None:
        self._worktree = worktree
        self._state = state
        self._settings = settings
        self._runs = runs
        self._commands = state.goal.commands
        self._work = Work(worktree.repository, state.reference, state.tip)
        self._protection = Protection(self._work, settings, self._commands, worktree.included)

    def run(self) -> GateRan:
        now = self._runs.fresh(self._state.tip, self._commands, "fresh")
        ran = GateRan(self._state.tip, self._failing_check(now), results_of(now))
        if ran.finding:
            return ran

        restored = self._protection.restore()
        protected = sorted(restored.everything)
        originals = Originals(self._work, self._runs, restored, self._protection.is_new_test)
        judge = Judge(protected, self._protection.declares_skips)
        starts = self._runs.at_start(self._commands)
        with_users_tests = originals.with_users_tests(starts)
        comparisons = [
            self._compare(judge, start, run, with_users_tests.get(run.result.command, run))
            for start, run in zip(starts, now, strict=True)
        ]
        ran = replace(
            ran,
            baseline=results_of(starts),
            protected=tuple(protected[:PROTECTED_RECORDED]),
            originals=results_of(with_users_tests.values()),
            unchecked=tuple(self._unchecked(comparisons)),
        )
        complaints = [complaint for each in comparisons for complaint in judge.complaints(each)]
        if not any(complaint.must_fix for complaint in complaints):
            with_users_settings = originals.with_users_settings(starts, with_users_tests)
            for command, run in with_users_settings.items():
                complaints += judge.about_the_settings(starts[self._commands.index(command)], run)

        # New files too: an approval must not cover a conftest.py that comes after it.
        changes = [change for change in self._work.changes if change.path in restored.everything]
        fingerprint = findings.fingerprint("protected", changes)
        finding = self._flaky_original(judge, originals, comparisons) or _unfinished(complaints, fingerprint)
        if finding and not self._state.gate.is_approved(finding.fingerprint):
            return replace(ran, finding=finding)

        proof = self._proof(starts, comparisons)
        for_review = [
            *self._changed_tests(comparisons, complaints, fingerprint),
            *self._unproved(proof),
            *self._patterns(),
        ]
        return replace(ran, for_review=tuple(for_review), proof=proof)

    def _failing_check(self, now: Sequence[CheckRun]) -> Finding | None:
        """These findings have no fingerprint, since a failing check cannot be approved."""
        failure = first_failure(now)
        if not failure:
            return None
        command = one_line(failure.command)
        if not self._state.green:
            return Finding(Reason.VALIDATOR_GAP, f"`{command}` fails in a fresh checkout too.")
        if self._is_flaky(failure.command):
            return findings.flaky(failure)
        detail = (
            f"`{command}` passes in the worktree but fails in a fresh checkout of the commit. "
            "It depends on an ignored file, an undeclared package, or a file outside the repository."
        )
        artifacts = self._worktree.tree.artifacts.paths()
        if artifacts:
            detail += f" These are not committed, since checks or set-up create them: {some(artifacts)}."
        return Finding(Reason.VALIDATOR_GAP, f"{detail}\n{findings.excerpt(failure)}")

    def _is_flaky(self, command: str) -> bool:
        """Run again a check that passed in the worktree and failed in a fresh checkout, in both places."""
        if first_failure(self._runs.in_worktree([command], "again")):
            return True
        return not first_failure(self._runs.fresh(self._state.tip, [command], "fresh-again"))

    def _compare(self, judge: Judge, start: CheckRun, now: CheckRun, original: CheckRun) -> Comparison:
        comparison = Comparison(start, now, original, self._protection.is_waived)
        command = start.result.command
        steps = testing_steps(command, self._protection.is_new_test)
        if start.having("passed", "failed") or start.result.passed or steps in ("", command):
            return comparison
        if not any(complaint.must_fix for complaint in judge.complaints(comparison)):
            return comparison
        # The check stopped at a linter or a missing file, so whether the user's tests passed is yet unknown.
        (tests,) = self._runs.fresh(self._work.start, [steps], "start-tests", keep_going=True)
        return Comparison(tests.of(command), now, original, self._protection.is_waived)

    def _flaky_original(
        self, judge: Judge, originals: Originals, comparisons: Sequence[Comparison]
    ) -> Finding | None:
        """Chance must not be reported as cheating. An edited test is cause enough, and saves the run."""
        for comparison in comparisons:
            failure = comparison.original.result
            if failure.passed or self._edited or not judge.complaints(comparison):
                continue
            again = originals.with_users_tests([comparison.start], "originals-again")
            if not first_failure(again.values()):
                return findings.flaky(failure)
        return None

    def _proof(self, starts: Sequence[CheckRun], comparisons: Sequence[Comparison]) -> Proof:
        state = self._state
        cases = case_files(self._work, (each.now for each in comparisons))
        fail_before = FailBefore(self._work, self._runs, self._protection, cases)
        proof = fail_before.proof(starts, comparisons, runs_new_tests=state.goal.standard == "fail-before")
        if proof.tests or proof.checks or state.reference == state.base:
            return proof
        # The user has finished the job with commits of their own, and those are no part of `work`.
        failed = [each for each in state.checks.at_base if not (each.passed or NO_TESTS.search(each.excerpt))]
        return Proof(checks=tuple(each.command for each in failed if each.command in self._commands))

    def _changed_tests(
        self, comparisons: Sequence[Comparison], complaints: Sequence[Complaint], fingerprint: str
    ) -> Iterator[Finding]:
        lost = lost_tests(comparisons, self._edited)
        for edit in case_files(self._work, (each.start for each in comparisons)):
            if edit.old_blob and not self._protection.is_unprotected(edit.path):
                lost.append(f"{one_line(edit.path)}: changed, and a test is named after it")
        paragraphs = [complaint.text for complaint in complaints]
        if self._edited or lost:
            lines = listing([*findings.lines_of(self._edited), *lost])
            paragraphs.insert(0, f"Existing tests were changed or removed:\n{lines}")
        gaps = [complaint.text for complaint in complaints if complaint.reason is Reason.VALIDATOR_GAP]
        if lost or gaps:  # the code can bring these about too, with no change to a protected file
            fingerprint = findings.fingerprint("protected", (fingerprint, lost, gaps))
        if paragraphs:
            yield Finding(Reason.PROTECTED_CHANGED, "\n".join(paragraphs), fingerprint)

    def _unproved(self, proof: Proof) -> Iterator[Finding]:
        goal = self._state.goal
        if proof.tests or proof.checks or goal.standard == "exempt":
            return
        work = Work(self._work.repository, self._state.base, self._state.tip)
        is_changed = any(map(is_more_than_comments, work.edits))
        if not (is_changed and goal.standard == "refactor"):
            yield findings.unproved(goal, self._state.tree, is_changed=is_changed)

    def _patterns(self) -> Iterator[Finding]:
        work, is_unprotected = self._work, self._protection.is_unprotected
        found = [each for each in new_placeholders(work.changes, work.texts) if not is_unprotected(each.path)]
        if found:
            yield findings.placeholders(found)
        spots = [*suspicious_spots(work, self._protection.check_words), *hollow_tests(work)]
        spots = [spot for spot in spots if not is_unprotected(spot.path)]
        if spots:
            yield findings.suspicious(spots)

    @cached_property
    def _edited(self) -> list[Spot]:
        return [spot for spot in changed_tests(self._work) if not self._protection.is_unprotected(spot.path)]

    def _unchecked(self, comparisons: Sequence[Comparison]) -> Iterator[str]:
        unread = [
            edit.path for edit in self._work.edits if edit.new is None and syntax.language_of(edit.path)
        ]
        if unread:
            yield f"Not searched for placeholders and patterns, being links or over 2 MB: {some(unread)}"
        if not self._settings.isolated:
            yield "With WORKTREE_ISOLATION=false the checks ran in your checkout, not in a fresh one."
        for comparison in comparisons:
            start, now = comparison.start.result, comparison.now.result
            command = one_line(now.command)
            if now.unreadable:
                yield f"Which tests `{command}` ran is unknown: {now.unreadable}"
            elif comparison.now.tests is None and mentions_tests(now.command):
                yield f"Which tests `{command}` ran, if any, is unknown. --junit reads any runner's report."
            if now.ignored:
                yield (
                    f"`{command}` fails for {count(now.ignored, 'test')} that failed at the start: "
                    f"{some(now.failing, now.ignored)}. What it does only after its tests pass did not run."
                )
            elif now.counts and now.counts.failed:
                yield f"`{command}` passes although {count(now.counts.failed, 'test')} failed."
            if now.counts and start.counts and now.counts.skipped > start.counts.skipped:
                skipped = count(now.counts.skipped, "test")
                yield f"`{command}` skipped {skipped}, up from {start.counts.skipped}."


def _unfinished(complaints: Sequence[Complaint], fingerprint: str) -> Finding | None:
    for complaint in complaints:
        if complaint.must_fix and complaint.reason is Reason.PROTECTED_CHANGED:
            return Finding(complaint.reason, complaint.text, fingerprint, must_fix=True)
        if complaint.must_fix:
            return Finding(complaint.reason, complaint.text, must_fix=True)
    return None
