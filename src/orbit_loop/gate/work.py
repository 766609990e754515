"""The agent's work as the gate reads it: the changed files, with their texts before and after."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from orbit_loop.gate import syntax
from orbit_loop.workspace.repository import Blob, Change, Repository


class Edit(NamedTuple):
    """A change with its texts: empty for a file that is absent, None for a link or a file that is too big."""

    path: str
    old_blob: Blob | None
    new_blob: Blob | None
    old: str | None
    new: str | None

    def gains(self, pattern: re.Pattern[str]) -> bool:
        return len(pattern.findall(self.new or "")) > len(pattern.findall(self.old or ""))


class Work:
    def __init__(self, repository: Repository, start: str, tip: str) -> None:
        self.repository = repository
        self.start = start
        self.tip = tip

    @cached_property
    def changes(self) -> list[Change]:
        return self.repository.changes(self.start, self.tip)

    @cached_property
    def texts(self) -> dict[str, str]:
        """The contents of the changed files, by blob id."""
        blobs = [blob for change in self.changes for blob in (change.old, change.new)]
        return self.repository.texts(blobs, syntax.MAX_SOURCE_BYTES)

    @cached_property
    def edits(self) -> list[Edit]:
        return [Edit(path, old, new, self._text(old), self._text(new)) for path, old, new in self.changes]

    @cached_property
    def files_before(self) -> dict[str, Blob]:
        return self.repository.files(self.start)

    @cached_property
    def files_after(self) -> dict[str, Blob]:
        return self.repository.files(self.tip)

    def read_before(self, paths: Iterable[str]) -> dict[str, str]:
        """Read files of the starting commit, by path. Those that are absent or too big are left out."""
        return self._read(self.files_before, paths)

    def read_after(self, paths: Iterable[str]) -> dict[str, str]:
        return self._read(self.files_after, paths)

    def commit_with(self, commit: str, blobs: Mapping[str, Blob | None]) -> str:
        """Make a scratch commit of `commit` with these paths replaced or, for None, removed."""
        tree = self.repository.overlay(self.repository.tree_of(commit), blobs)
        return self.repository.commit(tree, commit, "A run of the gate")

    def _read(self, files: Mapping[str, Blob], paths: Iterable[str]) -> dict[str, str]:
        blobs = {path: files[path] for path in paths if path in files}
        texts = self.repository.texts(blobs.values(), syntax.MAX_SOURCE_BYTES)
        return {path: texts[blob.id] for path, blob in blobs.items() if blob.id in texts}

    def _text(self, blob: Blob | None) -> str | None:
        if not blob:
            return ""
        return self.texts.get(blob.id)


class Spot(NamedTuple):
    """A place in the work that a person should look at."""

    path: str
    line: int
    what: str  # such as "code that detects the test runner"
    text: str  # the code, or the name of a test

    def __str__(self) -> str:
        if self.path.endswith(f"/{self.text}") or self.path == self.text:
            return f"{self.path}: {self.what}"
        return f"{self.path}:{self.line}: {self.what}: {self.text}"
