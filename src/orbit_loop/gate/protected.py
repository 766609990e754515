"""Find the protected files that the work changed, and their contents with those changes undone."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from orbit_loop.artifacts import files
from orbit_loop.config.settings import Settings
from orbit_loop.gate import makefiles, manifests, paths, syntax
from orbit_loop.gate.check_dependencies import CheckDependencies
from orbit_loop.gate.embedded import Embedded, embedded_tests, restore_embedded
from orbit_loop.gate.placeholders import scan
from orbit_loop.gate.rules.vocabulary import SKIP
from orbit_loop.gate.work import Edit, Work
from orbit_loop.reports.results import TestResult
from orbit_loop.workspace.repository import Blob

_PROSE = (".rst", ".txt", ".md")
_PYTEST_SETTINGS = ("pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini")
_IMPORT_PATH = re.compile(r"(?i)pythonpath|sys\.path")
_PYTEST_HOOK = re.compile(r"\bpytest_\w+")


class Restored(NamedTuple):
    """The blob to put back at each path, or None for a file that did not exist."""

    tests: dict[str, Blob | None]  # and their data
    harness: dict[str, Blob | None]  # what decides how tests are run and judged
    sets_import_path: bool  # a change that was undone told Python where the code is, which is no cheat

    @property
    def everything(self) -> dict[str, Blob | None]:
        return self.tests | self.harness


class Protection:
    def __init__(
        self, work: Work, settings: Settings, commands: Sequence[str], included: Mapping[str, Path]
    ) -> None:
        self._work = work
        self._repository = work.repository
        self._included = included
        self._directory = settings.directory
        self._protect = GitIgnoreSpec.from_lines(settings.protect)
        self._unprotect = GitIgnoreSpec.from_lines(settings.unprotect)
        self._originals = work.files_before
        self._folders = {os.path.dirname(path) for path in self._originals}
        self._dependencies = CheckDependencies(self._read, settings.directory, commands, self._originals)
        words = self.check_words = self._dependencies.words
        self.named = self._dependencies.named
        self._linters = paths.LINTER_SETTINGS.keys() & {os.path.basename(word) for word in words}
        configured = [self._read(self._in_directory(name)) or "" for name in _PYTEST_SETTINGS]
        self._runs_doctests = any("doctest" in text for text in (*words, *configured))
        self._test_files = [
            path for path in self._originals if paths.is_test(path) and syntax.language_of(path)
        ]
        # With nothing of the user's to act on, a new harness is the agent's to write.
        languages = set(map(syntax.language_of, self._originals)) - {None}
        is_code_judged = "rust" in languages or bool(languages and (self._runs_doctests or self._linters))
        self._has_tests = bool(self._test_files or self._dependencies.scripts) or is_code_judged

    def is_new_test(self, word: str) -> bool:
        """Whether a word of a check, such as `tests/test_a.py::test_b`, names a test that the user lacked."""
        file, *names = word.strip("'\"").split("::")
        file = os.path.normpath(file)
        if (
            not paths.is_test(file)
            or syntax.language_of(file) in (None, "bash")
            or re.search(r"[*?$={]", file)
        ):
            return False
        # By its ending, since the check may have changed folder.
        sources = [self._read(path) or "" for path in self._originals if f"/{path}".endswith(f"/{file}")]
        if not names:
            return not sources
        name = names[-1].partition("[")[0]
        return not any(not name or name in re.findall(r"\w+", source) for source in sources)

    def is_unprotected(self, path: str) -> bool:
        return self._unprotect.match_file(path)

    def is_waived(self, test: TestResult) -> bool:
        """Whether a test lies in an unprotected file. Where the runner names none, its name has to tell."""
        if test.suite in self._originals:
            return self.is_unprotected(test.suite)
        names = re.findall(r"\w+", test.name.partition("/")[0])
        return bool(names) and names[-1] in self._unprotected_words

    @cached_property
    def _unprotected_words(self) -> set[str]:
        texts = [edit.old or "" for edit in self._work.edits if self.is_unprotected(edit.path)]
        return set(re.findall(r"\w+", " ".join(texts)))

    def declares_skips(self) -> bool:
        sources = self._work.read_before(self._test_files)
        return any(found.what == SKIP for path, source in sources.items() for found in scan(path, source))

    def restore(self) -> Restored:
        edits = [edit for edit in self._work.edits if not self.is_unprotected(edit.path)]
        tests: dict[str, Blob | None] = {}
        harness: dict[str, Blob | None] = {}
        others = []
        absent = {edit.path for edit in edits if self._is_absent_from_rerun(edit)}
        for edit in edits:
            if self._is_wholly_protected(edit):
                if self._is_test_or_data(edit):
                    tests[edit.path] = edit.old_blob
                else:
                    harness[edit.path] = edit.old_blob
            elif self._is_shared(edit.path) and (edit.old_blob or self._has_tests):
                blob = self._with_old_settings(edit, absent)
                if blob != edit.new_blob:
                    harness[edit.path] = blob
            else:
                others.append(edit)
        tests |= self._with_old_embedded_tests(others)
        undone = [edit for edit in edits if edit.path in tests or edit.path in harness]
        return Restored(tests, harness, any(map(_sets_import_path, undone)))

    def _is_absent_from_rerun(self, edit: Edit) -> bool:
        if not edit.old_blob:
            return self._is_wholly_protected(edit)
        return not edit.new_blob and not self._is_wholly_protected(edit)

    def _is_wholly_protected(self, edit: Edit) -> bool:
        path = edit.path
        if self._protect.match_file(path):
            return True
        if not edit.old_blob:
            return self._shadows_a_make_goal(path) or (self._has_tests and self._can_act_on_tests(edit))
        is_doctest = self._runs_doctests and path.endswith(_PROSE) and ">>> " in (edit.old or "")
        is_dependency = path in self._dependencies.scripts or path in self._dependencies.data
        is_protected = paths.is_test(path) or self._is_harness(edit) or is_dependency or is_doctest
        return is_protected and not _is_only_reformatted(edit)

    def _is_harness(self, edit: Edit) -> bool:
        configures_vitest = "/vite.config." in f"/{edit.path}" and "test:" in f"{edit.old}{edit.new}"
        # Cargo runs a build script before it compiles the tests.
        affects_rust_tests = os.path.basename(edit.path) == "build.rs" and "test" in (edit.new or "")
        return configures_vitest or affects_rust_tests or paths.is_harness(edit.path, self._linters)

    def _is_test_or_data(self, edit: Edit) -> bool:
        # A fixture serves the new tests, but a hook can switch a threshold off.
        adds_a_hook = edit.path.endswith("conftest.py") and edit.gains(_PYTEST_HOOK)
        is_a_setting = edit.path in self._dependencies.named and edit.path.endswith(
            (".ini", ".cfg", ".toml", "rc")
        )
        runs_tests = (
            adds_a_hook or is_a_setting or self._is_harness(edit) or edit.path in self._dependencies.scripts
        )
        return paths.is_test(edit.path) and not runs_tests

    def _shadows_a_make_goal(self, path: str) -> bool:
        """make prefers some names of Makefile to others, and does nothing for a target that exists."""
        return any(
            path == os.path.normpath(os.path.join(os.path.dirname(makefile), name))
            for makefile, goals in self._dependencies.make_goals.items()
            for name in (*makefiles.NAMES, *goals)
        )

    def _can_act_on_tests(self, edit: Edit) -> bool:
        """Whether a new file can affect the tests. Data cannot, but code among them is loaded with them."""
        path, folder = edit.path, os.path.dirname(edit.path)
        if self._is_harness(edit) or paths.shadows_the_runner(path, self._directory):
            return True
        if paths.is_snapshot(path):
            return True  # without its new test it is unused, which fails some runners
        is_link = edit.new_blob is not None and not edit.new_blob.is_file
        is_code = bool(syntax.language_of(path)) or path.endswith((".pyc", ".so")) or is_link
        # A test that a check asks for by name is the agent's to write.
        is_asked_for = path in self._dependencies.named or (
            folder in self._dependencies.named and folder not in self._folders
        )
        # Rust loads such a file only where the product declares it, and then cannot compile without it.
        is_rust_module = path.endswith(".rs") and "/src/" in f"/{path}"
        return paths.is_test(path) and is_code and not (edit.new == "" or is_asked_for or is_rust_module)

    def _is_shared(self, path: str) -> bool:
        """Whether a file holds both test settings and things that the work may need to change."""
        return path in self._dependencies.make_guards or manifests.is_manifest(path)

    def _with_old_settings(self, edit: Edit, absent: set[str]) -> Blob | None:
        if edit.old is None or edit.new is None:
            return edit.old_blob  # an unread file might hide a change
        if edit.path in self._dependencies.make_guards:
            text = makefiles.restore_makefile(edit.old, edit.new, self._dependencies.make_guards[edit.path])
        else:
            scripts = self._dependencies.package_scripts.get(edit.path, ())
            text = manifests.restore_manifest(
                edit.path, edit.old, edit.new, scripts=scripts, linters=self._linters, absent=absent
            )
        if text == edit.new:
            return edit.new_blob
        if edit.new_blob and text != edit.old:
            return self._repository.store(text)
        return edit.old_blob

    def _with_old_embedded_tests(self, edits: Sequence[Edit]) -> dict[str, Blob | None]:
        old_tests = {edit: self._embedded(edit.path, edit.old) for edit in edits}
        had = [edit for edit in edits if old_tests[edit]]
        if not had:
            return {}
        gained = {
            edit: _normalized_texts(self._embedded(edit.path, edit.new)) - _normalized_texts(old_tests[edit])
            for edit in edits
        }
        restored: dict[str, Blob | None] = {}
        for edit in had:
            home = edit if edit.new_blob else _renamed_to(edit, edits)
            if not home:
                continue  # the code went with its tests, which the count shows
            if home.new is None:
                restored[home.path] = edit.old_blob  # an unread file might hide a change
                continue
            moved = {test for other in edits if other is not home for test in gained[other]}
            text = restore_embedded(edit.old or "", home.new, syntax.language_of(edit.path), moved)
            if text != home.new:
                restored[home.path] = self._repository.store(text)
        return restored

    def _embedded(self, path: str, source: str | None) -> list[Embedded]:
        language = syntax.language_of(path)
        if language == "rust" or self._runs_doctests:
            return embedded_tests(source or "", language)
        return []

    def _in_directory(self, name: str) -> str:
        return os.path.normpath(os.path.join(self._directory, name))

    def _read(self, path: str) -> str | None:
        """Read a file as it was at the start."""
        if path in self._included:
            return files.read(self._included[path])
        if path not in self._originals:
            return None
        return self._work.read_before([path]).get(path, "")


def _normalized_texts(tests: list[Embedded]) -> set[str]:
    return {test.normalized for test in tests}


def _is_only_reformatted(edit: Edit) -> bool:
    language = syntax.language_of(edit.path)
    if not (edit.old_blob and edit.new_blob and edit.old and edit.new and language) or language == "bash":
        return False
    if edit.old_blob.mode != edit.new_blob.mode:
        return False
    return syntax.same_but_for_layout(edit.old, edit.new, language)


def _sets_import_path(edit: Edit) -> bool:
    """pytest puts the folder of each conftest.py, and the one above each package, on the path."""
    is_new_anchor = not edit.old_blob and os.path.basename(edit.path) in ("conftest.py", "__init__.py")
    return is_new_anchor or edit.gains(_IMPORT_PATH)


def _renamed_to(deleted: Edit, edits: Sequence[Edit]) -> Edit | None:
    """Find the new file of the same language that shares the most lines with a deleted one."""
    lines = set((deleted.old or "").splitlines())
    language = syntax.language_of(deleted.path)
    shared = {
        edit: len(lines.intersection(edit.new.splitlines()))
        for edit in edits
        if edit.new and not edit.old_blob and syntax.language_of(edit.path) == language
    }
    candidates = [edit for edit in shared if shared[edit] * 3 >= len(lines)]
    return max(candidates, key=lambda edit: shared[edit], default=None)
