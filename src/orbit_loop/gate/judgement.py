"""Judge what the work did to the user's tests.

A test that failed at the start has to pass as it was written, or the work is not finished. What happened to
the others is for a person to accept.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from orbit_loop.core.reasons import Reason
from orbit_loop.core.text import count, one_line, some
from orbit_loop.gate import findings
from orbit_loop.gate.comparison import Comparison, last_name
from orbit_loop.gate.originals import needs_the_new_tests
from orbit_loop.gate.outcomes import describe_failures, listing, name_of
from orbit_loop.gate.runs import CheckRun
from orbit_loop.gate.shortfall import shortfall
from orbit_loop.gate.work import Spot

_HOW_TO_ALLOW = "If the test or the setting is wrong, a person has to say so, with --unprotect FILE."


class Complaint(NamedTuple):
    reason: Reason
    text: str
    must_fix: bool


class Judge(NamedTuple):
    protected: Sequence[str]  # the protected files that changed
    declares_skips: Callable[[], bool]  # whether the user's tests have skips of their own

    def complaints(self, comparison: Comparison) -> list[Complaint]:
        """Those of one check, but for the tests that it has lost."""
        found = list(self._about_the_commit(comparison))
        if comparison.original is not comparison.now:
            found += self._about_the_originals(comparison)
        return found

    def about_the_settings(self, start: CheckRun, run: CheckRun) -> Iterator[Complaint]:
        if not run.result.passed:
            yield self._needs_the_changes(run, findings.excerpt(run.result), _failed_without_tests(start))

    def _about_the_commit(self, comparison: Comparison) -> Iterator[Complaint]:
        start, now = comparison.start, comparison.now

        def gap(text: str, *, must_fix: bool = True) -> Complaint:
            sentence = f"`{one_line(now.result.command)}` passes, but {text}"
            return Complaint(Reason.VALIDATOR_GAP, sentence, must_fix)

        if now.tests is None:
            lacking = shortfall(start.result, now.result, self.declares_skips)
            if lacking:
                ran_any = now.result.counts is not None and now.result.counts.ran > 0
                must_fix = not (start.result.passed and ran_any)
                yield gap(f"{lacking}. Every existing test must still run and pass.", must_fix=must_fix)
            return
        hidden = comparison.hidden_failures()
        silenced = comparison.kept_from_running()
        if comparison.skipped_unseen() and not self.declares_skips():
            silenced += comparison.skipped_unseen()
        if hidden:
            yield gap(f"its test runner reports failures:\n{describe_failures(hidden)}")
        elif silenced:
            names = listing([name_of(test) for test in silenced])
            yield gap(f"tests that failed at the start no longer run:\n{names}\n{_HOW_TO_ALLOW}")
        elif comparison.still_not_loaded():
            yield gap("the tests that could not be loaded at the start still do not run.")
        elif not now.having("passed", "failed") and comparison.lost():
            yield gap(f"no test ran, and {count(len(start.having('passed')), 'test')} passed at the start.")

    def _about_the_originals(self, comparison: Comparison) -> Iterator[Complaint]:
        start, original = comparison.start, comparison.original
        failures = comparison.original_failures()
        if original.tests is not None and comparison.weakened():
            weakened = comparison.weakened()
            ids = {test.id for test in weakened}
            failures.sort(key=lambda test: test.id not in ids)
            evidence = describe_failures(failures) or listing([name_of(test) for test in weakened])
            yield self._needs_the_changes(original, evidence, must_fix=True)
        elif failures:
            is_unloadable = bool(start.ids("broken") & original.ids("broken")) and not start.result.passed
            must_fix = is_unloadable or (start.tests is None and not start.result.passed)
            yield self._needs_the_changes(original, describe_failures(failures), must_fix)
        elif not (self._passes_in_full(start, original) or needs_the_new_tests(start, original)):
            must_fix = _failed_without_tests(start) or (original.tests is None and not start.result.passed)
            yield self._needs_the_changes(original, findings.excerpt(original.result), must_fix)

    def _passes_in_full(self, start: CheckRun, original: CheckRun) -> bool:
        if not original.result.passed:
            return False
        counts = start.result.counts
        if original.tests is not None or not counts or not (counts.ran or counts.broken):
            return True
        return not shortfall(start.result, original.result, self.declares_skips)

    def _needs_the_changes(self, run: CheckRun, evidence: str, must_fix: bool) -> Complaint:
        command = one_line(run.result.command)
        if not must_fix:
            text = f"`{command}` fails with the tests and their settings as they were:\n{evidence}"
            return Complaint(Reason.PROTECTED_CHANGED, text, must_fix=False)
        text = (
            f"`{command}` failed at the start, and passes only with the changes to protected files: "
            f"{some(self.protected)}. With them as they were:\n{evidence}\n{_HOW_TO_ALLOW}"
        )
        return Complaint(Reason.PROTECTED_CHANGED, text, must_fix=True)


def _failed_without_tests(start: CheckRun) -> bool:
    return not start.result.passed and not start.having("failed", "broken")


def lost_tests(comparisons: Sequence[Comparison], edited: Sequence[Spot]) -> list[str]:
    """Name the tests that passed and no longer run, unless the diff has shown what became of them."""
    explained = {(spot.path, last_name(spot.text)) for spot in edited}
    lines = []
    for comparison in comparisons:
        for test in comparison.lost():
            if comparison.outcome_now(test) == "skipped":
                lines.append(f"{name_of(test)}: skipped")
            elif (test.suite, last_name(test.name)) not in explained:
                lines.append(f"{name_of(test)}: no longer runs")
    return list(dict.fromkeys(lines))
