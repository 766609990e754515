"""The gate's mechanical steps, cheapest first. The first finding that nobody has approved ends it."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from hashlib import sha256
from typing import Protocol

from orbit_loop.config.settings import Settings
from orbit_loop.core.events import GateRan
from orbit_loop.core.reasons import Reason
from orbit_loop.core.state import State
from orbit_loop.core.text import one_line, some
from orbit_loop.core.values import CheckResult, Finding
from orbit_loop.gate import syntax
from orbit_loop.gate.checks import first_failure
from orbit_loop.gate.originals import Originals
from orbit_loop.gate.placeholders import new_placeholders, scan
from orbit_loop.gate.protected import Protection, Restored, needs_text
from orbit_loop.gate.rules.vocabulary import SKIP
from orbit_loop.gate.shortfall import shortfall
from orbit_loop.workspace.repository import Blob
from orbit_loop.workspace.worktree import Worktree

PLACEHOLDERS_SHOWN = 20
PROTECTED_RECORDED = 200


class Runs(Protocol):
    def fresh(self, commit: str, commands: Sequence[str], label: str) -> tuple[CheckResult, ...]:
        """Run the commands in a new checkout of the commit, with newly installed dependencies."""

    def in_worktree(self, commands: Sequence[str], label: str) -> tuple[CheckResult, ...]: ...


def prove(worktree: Worktree, state: State, settings: Settings, runs: Runs) -> GateRan:
    return _Gate(worktree, state, settings, runs).run()


class _Gate:
    def __init__(self, worktree: Worktree, state: State, settings: Settings, runs: Runs) -> None:
        self._worktree = worktree
        self._state = state
        self._settings = settings
        self._runs = runs
        self._repository = worktree.repository
        self._commands = state.goal.commands
        self._changes = self._repository.changes(state.reference, state.tip)
        blobs: list[Blob | None] = []
        for change in self._changes:
            if needs_text(change.path):
                blobs += [change.old, change.new]
        self._texts = self._repository.texts(blobs, syntax.MAX_SOURCE_BYTES)
        # The evidence, as far as the steps get.
        self._baseline = {result.command: result for result in state.checks.baseline}
        self._results: tuple[CheckResult, ...] = ()
        self._originals: tuple[CheckResult, ...] = ()
        self._protected: tuple[str, ...] = ()
        self._unchecked: list[str] = []

    def run(self) -> GateRan:
        finding = next((found for found in self._findings() if not self._is_approved(found)), None)
        return GateRan(
            self._state.tip,
            finding,
            self._results,
            tuple(self._baseline.values()),
            self._protected,
            self._originals,
            tuple(self._unchecked),
        )

    def _is_approved(self, finding: Finding) -> bool:
        return bool(finding.fingerprint) and self._state.gate.is_approved(finding.fingerprint)

    def _findings(self) -> Iterator[Finding]:
        """Yield lazily, so that a step runs only if those before it found nothing new."""
        yield from self._placeholders()
        yield from self._fresh_checkout()
        yield from self._test_counts()
        yield from self._original_tests()

    def _placeholders(self) -> Iterator[Finding]:
        sources = {path: new for path, _, new in self._changes if new and syntax.language_of(path)}
        unread = [path for path, blob in sources.items() if blob.id not in self._texts]
        if unread:
            self._unchecked.append(f"Not searched for placeholders, being links or over 2 MB: {some(unread)}")
        found = new_placeholders(self._changes, self._texts)
        if found:
            lines = ["The new code has placeholders or suppressions:", *map(str, found[:PLACEHOLDERS_SHOWN])]
            if len(found) > PLACEHOLDERS_SHOWN:
                lines.append(f"and {len(found) - PLACEHOLDERS_SHOWN} more")
            fingerprint = _fingerprint("placeholders", sorted(each.identity for each in found))
            yield Finding(Reason.VALIDATOR_GAP, "\n".join(lines), fingerprint)

    def _fresh_checkout(self) -> Iterator[Finding]:
        """These findings have no fingerprint, since a failing check cannot be approved."""
        self._results = self._runs.fresh(self._state.tip, self._commands, "fresh")
        if not self._settings.isolated:
            self._unchecked.append(
                "With WORKTREE_ISOLATION=false the checks ran in your checkout, not in a fresh one."
            )
        failure = first_failure(self._results)
        if not failure:
            return
        command = one_line(failure.command)
        if not self._state.green:
            yield Finding(Reason.VALIDATOR_GAP, f"`{command}` fails in a fresh checkout too.")
        elif self._is_flaky(failure.command):
            yield _flaky(failure)
        else:
            detail = (
                f"`{command}` passes in the worktree but fails in a fresh checkout of the commit. "
                "It depends on an ignored file, an undeclared package, or a file outside the repository."
            )
            artifacts = self._worktree.tree.artifacts.paths()
            if artifacts:
                detail += f" These are not committed, since checks or set-up create them: {some(artifacts)}."
            yield Finding(Reason.VALIDATOR_GAP, f"{detail}\n{_excerpt(failure)}")

    def _is_flaky(self, command: str) -> bool:
        """Run again a check that passed in the worktree and failed in a fresh checkout, in both places."""
        return (
            not self._runs.in_worktree([command], "again")[0].passed
            or self._runs.fresh(self._state.tip, [command], "fresh-again")[0].passed
        )

    def _test_counts(self) -> Iterator[Finding]:
        added = [command for command in self._commands if command not in self._baseline]
        if added:
            for result in self._runs.fresh(self._state.reference, added, "start"):
                self._baseline[result.command] = result
        for result in self._results:
            command = one_line(result.command)
            start = self._baseline[result.command]
            skipped = start.counts.skipped if start.counts else 0
            complaint = shortfall(start, result, lambda: self._tests_declare_skips)
            if complaint:
                yield Finding(
                    Reason.VALIDATOR_GAP,
                    f"`{command}` passes, but {complaint}. Every existing test must still run and pass.",
                    _fingerprint("count", (result.command, result.counts)),
                )
            elif not result.counts:
                self._unchecked.append(f"How many tests `{command}` ran is unknown.")
            elif result.counts.skipped > skipped:
                self._unchecked.append(
                    f"`{command}` skipped {result.counts.skipped} tests, up from {skipped}."
                )

    @cached_property
    def _tests_declare_skips(self) -> bool:
        """Any skip in the source is the user's own or an approved one, or step 1 would have refused it."""
        changed = {change.path for change in self._changes if change.new}
        wanted = changed.union(self._protection.test_files)
        files = self._repository.files(self._state.tip)
        sources = {path: files[path] for path in wanted & files.keys() if syntax.language_of(path)}
        texts = self._repository.texts(sources.values(), syntax.MAX_SOURCE_BYTES)
        return any(
            found.what == SKIP
            for path, blob in sources.items()
            for found in scan(path, texts.get(blob.id, ""))
        )

    @cached_property
    def _protection(self) -> Protection:
        return Protection(
            self._repository, self._state.reference, self._settings, self._commands, self._worktree.included
        )

    def _original_tests(self) -> Iterator[Finding]:
        restored = self._protection.restore(self._changes, self._texts)
        paths = sorted(restored.everything)
        self._protected = tuple(paths[:PROTECTED_RECORDED])
        if not paths:
            return
        falls_short = partial(shortfall, declares_skips=lambda: self._tests_declare_skips)
        originals = Originals(self._run_with, restored, self._protection.is_new_test, falls_short)
        outcome = originals.judge([self._baseline[command] for command in self._commands])
        self._originals = outcome.results
        if outcome.failure and outcome.is_flaky:
            yield _flaky(outcome.failure)
        elif outcome.failure:
            yield Finding(
                Reason.PROTECTED_CHANGED,
                f"`{one_line(outcome.failure.command)}` passes only with the changes to protected files: "
                f"{some(paths)}. With them as they were at the start:\n{_excerpt(outcome.failure)}",
                # New files too: an approval must not cover a conftest.py that comes after it.
                _fingerprint("protected", [each for each in self._changes if each.path in paths]),
            )

    def _run_with(self, restored: Restored, commands: Sequence[str], label: str) -> tuple[CheckResult, ...]:
        tree = self._repository.overlay(self._state.tree, restored.everything)
        commit = self._repository.commit(tree, self._state.tip, "With the original tests")
        return self._runs.fresh(commit, commands, label)


def _fingerprint(kind: str, subject: object) -> str:
    return f"{kind} {sha256(repr(subject).encode()).hexdigest()[:16]}"


def _flaky(failure: CheckResult) -> Finding:
    detail = f"`{one_line(failure.command)}` is flaky: it both passed and failed on the same commit."
    return Finding(Reason.VALIDATOR_GAP, f"{detail}\n{_excerpt(failure)}", flaky=failure.command)


def _excerpt(result: CheckResult) -> str:
    if result.log:
        return f"{result.excerpt}\nThe whole output is in {result.log}"
    return result.excerpt
