"""Which protected files the work changed, and what the commit would be with them as they were."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from orbit_loop.contract import files
from orbit_loop.contract.settings import Settings
from orbit_loop.gate import makefiles, paths, syntax
from orbit_loop.gate.embedded import has_embedded_tests, restore_embedded
from orbit_loop.gate.manifests import restore_manifest
from orbit_loop.gate.reach import Reach
from orbit_loop.workspace.repository import Blob, Change, Repository


class Restored(NamedTuple):
    """Paths, each with what it was; None for a file that did not exist."""

    tests: dict[str, Blob | None]
    harness: dict[str, Blob | None]
    has_tests: bool  # the user had tests of their own

    @property
    def everything(self) -> dict[str, Blob | None]:
        return self.tests | self.harness


class Protection:
    def __init__(
        self,
        repository: Repository,
        reference: str,
        settings: Settings,
        commands: Sequence[str],
        included: Mapping[str, Path],
    ) -> None:
        self._repository, self._included = repository, included
        self._directory = settings.directory
        self.originals = repository.files(reference)
        self._folders = {os.path.dirname(path) for path in self.originals}
        self._protect, self._unprotect = map(GitIgnoreSpec.from_lines, (settings.protect, settings.unprotect))
        self.reach = Reach(self._read, settings.directory, commands)
        self._doctests = any("doctest" in word for word in self.reach.words) or any(
            "doctest" in (self._read(os.path.normpath(f"{settings.directory}/{name}")) or "")
            for name in ("pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini")
        )
        self.test_files = [
            path for path in self.originals if paths.is_test(path) and syntax.language_of(path)
        ]

    def restore(self, changes: Sequence[Change], texts: Mapping[str, str]) -> Restored:
        has_tests = bool(self.test_files or self.reach.scripts or self._doctests) or any(
            path.endswith(".rs") for path in self.originals
        )
        restored = Restored({}, {}, has_tests)
        for change in changes:
            if self._unprotect.match_file(change.path):
                continue
            old, new = (texts.get(blob.id) if blob else "" for blob in (change.old, change.new))
            is_test = (
                paths.is_test(change.path)
                and syntax.language_of(change.path)
                and change.path not in self.reach.scripts
            )
            if self._is_wholly_protected(change, old, new, has_tests):
                (restored.tests if is_test else restored.harness)[change.path] = change.old
            elif old is not None and new is not None and (change.old or has_tests):
                text = self._partly_restored(change.path, old, new)
                if text != new:
                    part = restored.tests if syntax.language_of(change.path) else restored.harness
                    part[change.path] = self._repository.store(text) if change.new else change.old
        return restored

    def _is_wholly_protected(self, change: Change, old: str | None, new: str | None, has_tests: bool) -> bool:
        path, language = change.path, syntax.language_of(change.path)
        if self._protect.match_file(path):
            return True
        is_harness = paths.is_harness(path) or ("/vite.config." in f"/{path}" and "test:" in f"{old}{new}")
        if not change.old:
            return has_tests and (is_harness or self._can_act_on_tests(change))
        if not (
            is_harness or paths.is_test(path) or path in self.reach.scripts or path in self.reach.expected
        ):
            return not (change.new and change.new.is_file and new is not None) and os.path.basename(path) in (
                "pyproject.toml", "package.json", *makefiles.NAMES
            )  # fmt: skip
        same_mode = change.new is not None and change.new.mode == change.old.mode
        return not (
            same_mode
            and language
            and language != "bash"
            and old
            and new
            and syntax.same_but_for_layout(old, new, language)
        )

    def _can_act_on_tests(self, change: Change) -> bool:
        """For a new file. New data is safe; new code among the tests is loaded along with them."""
        path, folder = change.path, os.path.dirname(change.path)
        if paths.shadows_the_runner(path, self._directory):
            return True
        if os.path.basename(path) in makefiles.NAMES:
            return any(os.path.dirname(makefile) == folder for makefile in self.reach.make_goals)
        if any(
            path == os.path.normpath(os.path.join(os.path.dirname(makefile), goal))
            for makefile, goals in self.reach.make_goals.items()
            for goal in goals
        ):
            return True  # make does nothing for a target that exists as a file
        # A test that a check asks for by name is the agent's to write.
        asked_for = path in self.reach.named or (folder in self.reach.named and folder not in self._folders)
        is_code = (
            bool(syntax.language_of(path))
            or path.endswith((".pyc", ".so"))
            or not (change.new and change.new.is_file)
        )
        return paths.is_test(path) and is_code and not asked_for

    def _partly_restored(self, path: str, old: str, new: str) -> str:
        language = syntax.language_of(path)
        if path in self.reach.make_goals:
            return makefiles.restore_makefile(old, new, self.reach.make_goals[path])
        if language and has_embedded_tests(old, language, doctests=self._doctests):
            return restore_embedded(old, new, language) if new else new
        if self._doctests and path.endswith((".rst", ".txt", ".md")) and ">>> " in old:
            return old
        text = (
            restore_manifest(os.path.basename(path), old, new, self.reach.package_scripts.get(path, ()))
            if new
            else None
        )
        return new if text is None else text

    def _read(self, path: str) -> str | None:
        if path in self._included:
            return files.read(self._included[path])
        blob = self.originals.get(path)
        return self._repository.texts([blob], syntax.MAX_SOURCE_BYTES).get(blob.id, "") if blob else None
