"""A patch as pages of masked lines, each page of a bounded size."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from orbit_loop.views.web.sanitize import harmless
from orbit_loop.workspace.repository import Repository

_PAGE_WEIGHT = 80_000
_ROW_WEIGHT = 40  # of its markup, so that a page of empty lines is bounded too
_LONGEST_LINE = 2000
_KINDS = {"+": "added", "-": "removed", " ": "context"}
_UNFINISHED_KEY = re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?=[\w+/=\s]*\Z)")


class DiffRow(NamedTuple):
    kind: str
    text: str


class Diff(NamedTuple):
    old: str
    new: str
    pages: list[list[DiffRow]]
    is_cut: bool  # it goes on after the last page


@lru_cache(maxsize=2)  # commits never change, and a person turns the pages of one diff at a time
def read_diff(repository: Repository, old: str, new: str, limit: int) -> Diff | None:
    """None where there is no new commit."""
    if new in ("", old):
        return None
    patch = repository.diff(old, new, "--no-prefix", limit=limit)
    whole_lines = patch.split("\n")[:-1]  # a line that the limit cut may hold half a secret
    return Diff(old, new, _paginate(_masked(_classify(whole_lines))), len(patch.encode()) >= limit)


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
    return name if old_and_new == f"{name} {name}" else old_and_new


def _masked(rows: Iterable[DiffRow]) -> Iterator[DiffRow]:
    """A run of lines at a time and without their signs, as a private key spans many."""
    opening = ""  # where a key is replaced, the line that gives it away is in an earlier run
    for kind, run in groupby(rows, key=lambda row: row.kind):
        text = (opening if kind in _KINDS.values() else "") + "\n".join(row.text for row in run)
        opening = match[0] if (match := _UNFINISHED_KEY.search(text)) else ""
        for line in harmless(text).split("\n"):
            hidden = len(line) - _LONGEST_LINE
            yield DiffRow(
                kind, f"{line[:_LONGEST_LINE]}… ({hidden:,} more characters)" if hidden > 0 else line
            )


def _paginate(rows: Iterable[DiffRow]) -> list[list[DiffRow]]:
    pages: list[list[DiffRow]] = []
    room, file = 0, None
    for row in rows:
        if room <= 0:
            pages.append([DiffRow("file", f"{file} (continued)")] if file and row.kind != "file" else [])
            room = _PAGE_WEIGHT
        if row.kind == "file":
            file = row.text
        pages[-1].append(row)
        room -= len(row.text) + _ROW_WEIGHT
    return pages
