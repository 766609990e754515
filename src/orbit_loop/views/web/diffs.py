"""Split a patch into pages of a bounded size, with its secrets masked."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from orbit_loop.views.web.sanitize import sanitize
from orbit_loop.workspace.repository import Repository

_PAGE_WEIGHT = 80_000
_ROW_WEIGHT = 40  # of its markup, so that a page of empty lines is bounded too
_MAX_LINE_LENGTH = 2000
_KINDS = {"+": "added", "-": "removed", " ": "context"}
_UNFINISHED_KEY = re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?=[\w+/=\s]*\Z)")


class DiffRow(NamedTuple):
    kind: str
    text: str


class Diff(NamedTuple):
    old: str
    new: str
    pages: list[list[DiffRow]]
    is_cut: bool  # the patch goes on after the last page


@lru_cache(maxsize=2)  # commits never change, and a person turns the pages of one diff at a time
def read_diff(repository: Repository, old: str, new: str, limit: int) -> Diff | None:
    """Return None if there is no new commit."""
    if new in ("", old):
        return None
    patch = repository.diff(old, new, "--no-prefix", limit=limit)
    whole_lines = patch.split("\n")[:-1]  # a line that the limit cut may hold half a secret
    rows = _masked(_classify(whole_lines))
    return Diff(old, new, _paginate(rows), is_cut=len(patch.encode()) >= limit)


def _classify(lines: Iterable[str]) -> Iterator[DiffRow]:
    in_hunk = False
    for line in lines:
        if line.startswith("diff --git "):
            in_hunk = False
            yield DiffRow("file", _file_name(line.removeprefix("diff --git ")))
        elif line.startswith("@@"):
            in_hunk = True
            yield DiffRow("note", line)
        elif in_hunk and line[:1] in _KINDS:
            yield DiffRow(_KINDS[line[0]], line[1:])
        elif not line.startswith(("index ", "--- ", "+++ ")):
            yield DiffRow("note", line)


def _file_name(old_and_new: str) -> str:
    name = old_and_new[: len(old_and_new) // 2]
    if old_and_new == f"{name} {name}":
        return name
    return old_and_new


def _masked(rows: Iterable[DiffRow]) -> Iterator[DiffRow]:
    """Mask a run of lines at a time, without their signs, because a private key spans many lines."""
    key_header = ""  # when a key is replaced, its BEGIN line is in an earlier run
    for kind, run in groupby(rows, key=lambda row: row.kind):
        text = "\n".join(row.text for row in run)
        if kind in _KINDS.values():
            text = key_header + text
        match = _UNFINISHED_KEY.search(text)
        key_header = match[0] if match else ""
        for line in sanitize(text).split("\n"):
            yield DiffRow(kind, _shortened(line))


def _shortened(line: str) -> str:
    hidden = len(line) - _MAX_LINE_LENGTH
    if hidden <= 0:
        return line
    return f"{line[:_MAX_LINE_LENGTH]}… ({hidden:,} more characters)"


def _paginate(rows: Iterable[DiffRow]) -> list[list[DiffRow]]:
    pages: list[list[DiffRow]] = []
    room = 0
    file = ""
    for row in rows:
        if room <= 0:
            pages.append([])
            if file and row.kind != "file":
                pages[-1].append(DiffRow("file", f"{file} (continued)"))
            room = _PAGE_WEIGHT
        if row.kind == "file":
            file = row.text
        pages[-1].append(row)
        room -= len(row.text) + _ROW_WEIGHT
    return pages
