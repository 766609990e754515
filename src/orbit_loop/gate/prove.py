"""The gate's mechanical steps, cheapest first. The first finding that nobody has approved ends it."""

import re
from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import Protocol

from orbit_loop.contract.commands import programs
from orbit_loop.contract.settings import Settings
from orbit_loop.core.events import GateRan
from orbit_loop.core.reasons import Reason
from orbit_loop.core.state import State
from orbit_loop.core.text import one_line, some
from orbit_loop.core.values import CheckResult, Counts, Finding
from orbit_loop.gate import syntax
from orbit_loop.gate.checks import output_of
from orbit_loop.gate.placeholders import new_placeholders, scan
from orbit_loop.gate.protected import Protection, Restored
from orbit_loop.workspace.worktree import Worktree

_BELOW_THRESHOLD = re.compile(
    r"(?i)required test coverage|less than fail.under|coverage.*threshold|threshold.*not met"
)
# These judge the text of files, which is no less true of the new tests than of the old.
_ONLY_READ = frozenset(
    "grep rg test [ wc cd ruff black flake8 isort mypy pylint pyright eslint prettier tsc gofmt".split()
)
_READS_ONLY = re.compile(
    r"(\w+ run |npx |python3? -m )(ruff|black|flake8|isort|mypy|pylint|eslint|prettier|tsc)\b[^;&|]*|cargo (fmt|clippy)[^;&|]*|npm run (lint|format|typecheck)[^;&|]*|make lint"
)


class Runs(Protocol):
    def fresh(self, commit: str, commands: Sequence[str], label: str) -> tuple[CheckResult, ...]:
        """In a new checkout of the commit, with newly installed dependencies."""

    def in_worktree(self, commands: Sequence[str], label: str) -> tuple[CheckResult, ...]: ...


def prove(worktree: Worktree, state: State, settings: Settings, runs: Runs) -> GateRan:
    gate = _Gate(worktree, state, settings, runs)
    finding = next(
        (
            found
            for found in gate.findings()
            if not found.fingerprint or found.fingerprint not in state.approved
        ),
        None,
    )
    baseline = tuple(gate.baseline.values())
    return GateRan(
        state.tip, finding, gate.results, baseline, gate.protected, gate.originals, tuple(gate.unchecked)
    )


def _fingerprint(kind: str, subject: object) -> str:
    return f"{kind} {sha256(repr(subject).encode()).hexdigest()[:16]}"


def _shown(result: CheckResult) -> str:
    return f"{result.excerpt}{f'{chr(10)}The whole output is in {result.log}' if result.log else ''}"


class _Gate:
    def __init__(self, worktree: Worktree, state: State, settings: Settings, runs: Runs) -> None:
        self._worktree, self._state, self._settings, self._runs = worktree, state, settings, runs
        self._repository = repository = worktree.repository
        self._commands = state.plan.commands
        self._changes = repository.changes(state.reference, state.tip)
        blobs = (
            blob for change in self._changes if _is_read(change.path) for blob in (change.old, change.new)
        )
        self._texts = repository.texts(blobs, syntax.MAX_SOURCE_BYTES)
        self.baseline = {result.command: result for result in state.baseline or ()}
        self.results: tuple[CheckResult, ...] = ()
        self.originals: tuple[CheckResult, ...] = ()
        self.protected: tuple[str, ...] = ()
        self.unchecked: list[str] = []

    def findings(self) -> Iterator[Finding]:
        yield from self._placeholders()
        self.results = self._runs.fresh(self._state.tip, self._commands, "fresh")
        if not self._settings.isolated:
            self.unchecked.append(
                "With WORKTREE_ISOLATION=false the checks ran in your checkout, not in a fresh one."
            )
        yield from self._fresh_failures()
        if unknown := [command for command in self._commands if command not in self.baseline]:
            self.baseline |= {
                each.command: each for each in self._runs.fresh(self._state.reference, unknown, "start")
            }
        protection = Protection(
            self._repository, self._state.reference, self._settings, self._commands, self._worktree.included
        )
        for result in self.results:
            if complaint := self._missing_tests(result, protection):
                detail = f"`{one_line(result.command)}` passes, but {complaint}. Every existing test must still run."
                yield Finding(
                    Reason.VALIDATOR_GAP, detail, _fingerprint("count", (result.command, result.counts))
                )
        yield from self._original_tests(protection)

    def _placeholders(self) -> Iterator[Finding]:
        unread = [
            each.path
            for each in self._changes
            if each.new and syntax.language_of(each.path) and each.new.id not in self._texts
        ]
        if unread:
            self.unchecked.append(f"Not searched for placeholders, being links or over 2 MB: {some(unread)}")
        if found := new_placeholders(self._changes, self._texts):
            listing = "\n".join(map(str, found[:20])) + f"\nand {len(found) - 20} more" * (len(found) > 20)
            fingerprint = _fingerprint("placeholders", sorted(each.identity for each in found))
            yield Finding(
                Reason.VALIDATOR_GAP,
                f"The new code has placeholders or suppressions:\n{listing}",
                fingerprint,
            )

    def _fresh_failures(self) -> Iterator[Finding]:
        if not (result := next((result for result in self.results if not result.passed), None)):
            return
        command = one_line(result.command)
        if not self._state.green:
            yield Finding(Reason.VALIDATOR_GAP, f"`{command}` fails in a fresh checkout too.")
        # Two answers for one commit in one kind of place mean chance, not a fault in the work.
        elif (
            not self._runs.in_worktree([result.command], "again")[0].passed
            or self._runs.fresh(self._state.tip, [result.command], "fresh-again")[0].passed
        ):
            detail = f"`{command}` is flaky: it both passed and failed on the same commit.\n{_shown(result)}"
            yield Finding(Reason.VALIDATOR_GAP, detail, flaky=result.command)
        else:
            litter = (
                f" These are not committed, since the checks or the set-up create them: {some(paths)}."
                if (paths := self._worktree.tree.ignored_litter())
                else ""
            )
            yield Finding(
                Reason.VALIDATOR_GAP,
                f"`{command}` passes in the worktree but fails in a fresh checkout of the commit. It depends on an "
                f"ignored file or an undeclared package.{litter}\n{_shown(result)}",
            )

    def _missing_tests(self, result: CheckResult, protection: Protection) -> str:
        before, now = self.baseline[result.command].counts, result.counts
        if now is None:
            if before is None:
                self.unchecked.append(f"How many tests `{one_line(result.command)}` ran is unknown.")
            return "its test runner reported no result, as it did at the start" if before else ""
        before = before or Counts(broken=1)
        if now.ran < before.ran:
            return f"only {now.ran} tests ran, and {before.ran} did at the start"
        if not now.ran and (before.broken or now.skipped > before.skipped):
            return "no test ran"
        if now.broken:
            return "some tests ended without a result"
        if now.skipped > before.skipped:
            # Tests that could not be loaded at the start may have skips of their own.
            if not self._has_skips(protection):
                return f"{now.skipped} tests were skipped, and {before.skipped} were at the start"
            self.unchecked.append(
                f"`{one_line(result.command)}` skipped {now.skipped} tests, up from {before.skipped}."
            )
        return ""

    def _has_skips(self, protection: Protection) -> bool:
        tests = {
            path: blob
            for path, blob in self._repository.files(self._state.tip).items()
            if path in protection.test_files
        }
        texts = self._repository.texts(tests.values(), syntax.MAX_SOURCE_BYTES)
        texts_with_path = [(path, texts.get(blob.id, "")) for path, blob in tests.items()]
        texts_with_path += [
            (each.path, self._texts.get(each.new.id, "")) for each in self._changes if each.new
        ]
        return any(found.what == "a skip" for path, text in texts_with_path for found in scan(path, text))

    def _original_tests(self, protection: Protection) -> Iterator[Finding]:
        restored = protection.restore(self._changes, self._texts)
        self.protected = tuple(sorted(restored.everything))[:200]
        if not restored.everything:
            return
        tests = [command for command in self._commands if not _only_reads(command)]
        self.originals = self._run_with(restored, tests, "originals")
        excused = [
            result.command for result in self.originals if not result.passed and self._is_excused(result)
        ]
        failed = [
            result
            for result in self.originals
            if result.command not in excused and self._falls_short(result, protection)
        ]
        if not failed and restored.harness:
            # A threshold is met with the agent's new tests, but under the user's settings.
            others = [command for command in self._commands if command not in tests] + excused
            failed = [
                result
                for result in self._run_with(restored._replace(tests={}), others, "settings")
                if not result.passed
            ]
        if failed:
            edited = [
                path
                for path in restored.everything
                if path in protection.originals or not syntax.language_of(path)
            ]
            changed = [change for change in self._changes if change.path in (edited or restored.everything)]
            yield Finding(
                Reason.PROTECTED_CHANGED,
                f"`{one_line(failed[0].command)}` passes only with the changes to protected files: "
                f"{some(sorted(restored.everything))}. With them as they were at the start:\n{_shown(failed[0])}",
                _fingerprint("protected", changed),
            )

    def _run_with(self, restored: Restored, commands: Sequence[str], label: str) -> tuple[CheckResult, ...]:
        if not commands:
            return ()
        tree = self._repository.overlay(self._state.tree, restored.everything)
        return self._runs.fresh(
            self._repository.commit(tree, self._state.tip, "With the original tests"), commands, label
        )

    def _falls_short(self, result: CheckResult, protection: Protection) -> bool:
        return not result.passed or (
            result.counts is not None
            and bool(self._missing_tests(result, protection))
            and bool(self._tests_at_start(result))
        )

    def _tests_at_start(self, result: CheckResult) -> int:
        counts = self.baseline[result.command].counts
        return counts.ran + counts.broken if counts else 0

    def _is_excused(self, result: CheckResult) -> bool:
        """It fails with no failing test: for a threshold, or for want of tests that the agent was to write."""
        counts, before = result.counts, self.baseline[result.command].counts
        if counts is None or counts.failed or counts.broken or counts.ran < (before.ran if before else 0):
            return False
        return bool(_BELOW_THRESHOLD.search(output_of(result))) or (not counts.ran and before == counts)


def _is_read(path: str) -> bool:
    name = path.rpartition("/")[2].lower()
    return bool(syntax.language_of(path)) or name.endswith(
        (".toml", "package.json", ".cfg", "makefile", ".mk", ".rst", ".txt", ".md")
    )


def _only_reads(command: str) -> bool:
    return set(programs(command)) <= _ONLY_READ or bool(_READS_ONLY.fullmatch(command))
