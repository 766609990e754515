"""Find the changes to test data and snapshots that are more than new entries."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any

from orbit_loop.gate import paths
from orbit_loop.gate.test_code.sources import plain_text
from orbit_loop.gate.work import Edit, Spot

_NO_DATA = re.compile(
    r"""(readme|changelog|changes|contributing|license|notice|authors|todo)(\.(md|rst|txt|adoc))?
    | cmakelists\.txt | (gnu)?makefile(\.\w+)? | .*\.(mk|cmake|gradle|csproj|bazel)
    | meson\.build | build | pom\.xml
    | package(-lock)?\.json | [tj]sconfig.*\.json | deno\.jsonc? | cargo\.(toml|lock) | go\.(mod|sum)
    | pyproject\.toml | setup\.cfg | .*requirements.*\.(txt|in) | py\.typed | dockerfile
    | \.(git\w+|editorconfig|npmignore|eslint.*|prettier.*|babelrc) | \.?ruff\.toml | \.?mypy\.ini
    """,
    re.IGNORECASE | re.VERBOSE,
)
# The line that starts an entry, for Jest, Vitest, bun and node:test, and for syrupy.
_ENTRY_STARTS = {
    ".snap": re.compile(r"(?m)^(?:exports|snapshot)\[`(.*)`\] = "),
    ".snapshot": re.compile(r"(?m)^exports\[`(.*)`\] = "),
    ".ambr": re.compile(r"(?m)^# name: (.*)"),
}
# These hold one expected output, so a new line in them is a new expectation.
_WHOLE_OUTPUT = re.compile(r"\.(snap|golden|stderr|stdout)$")


def is_data(path: str) -> bool:
    return not _NO_DATA.fullmatch(os.path.basename(path)) and not paths.is_harness(path, ())


def changed_data(edit: Edit) -> Iterator[Spot]:
    """Report on a file that exists before and after the work."""
    whole_file = Spot(edit.path, 1, "changed", os.path.basename(edit.path))
    if edit.old is None or edit.new is None or "\0" in edit.old or "\0" in edit.new:
        yield whole_file
        return
    old, new = plain_text(edit.old), plain_text(edit.new)
    entries = _entries(edit.path, old)
    if entries:
        yield from _changed_entries(edit.path, entries, _entries(edit.path, new))
    elif _WHOLE_OUTPUT.search(edit.path):
        if _without_insta_header(old) != _without_insta_header(new):
            yield whole_file
    elif not _only_gains(edit.path, old, new):
        yield whole_file._replace(line=_first_lost_line(old, new) or 1)


def _without_insta_header(snapshot: str) -> str:
    return re.sub(r"(?s)\A---\nsource: .*?\n---\n", "", snapshot)


def _entries(path: str, text: str) -> dict[str, tuple[int, str]]:
    """Return the line and the text of each entry of a snapshot file. The last of one name wins."""
    start = _ENTRY_STARTS.get(os.path.splitext(path)[1])
    if not start:
        return {}
    header, *pieces = start.split(text)
    entries = {}
    line = header.count("\n") + 1
    for name, body in zip(pieces[::2], pieces[1::2], strict=True):
        entries[name] = (line, body.strip())
        line += body.count("\n")
    return entries


def _changed_entries(
    path: str, old: dict[str, tuple[int, str]], new: dict[str, tuple[int, str]]
) -> Iterator[Spot]:
    for name, (line, body) in old.items():
        if name not in new:
            yield Spot(path, line, "removed", name)
        elif new[name][1] != body:
            yield Spot(path, new[name][0], "changed", name)


def _only_gains(path: str, old: str, new: str) -> bool:
    if path.endswith(".json"):
        try:
            return _json_only_gains(json.loads(old), json.loads(new))
        except (ValueError, RecursionError):
            pass
    return not _first_lost_line(old, new)


def _json_only_gains(old: Any, new: Any) -> bool:
    """Objects may gain keys and lists may gain entries. Inside an entry, only a list of objects may grow."""
    pending = [(old, new, False)]
    while pending:
        before, after, in_an_entry = pending.pop()
        if isinstance(before, dict) and isinstance(after, dict) and before.keys() <= after.keys():
            if in_an_entry and len(before) < len(after):
                return False
            pending += [(value, after[key], in_an_entry) for key, value in before.items()]
        elif isinstance(before, list) and isinstance(after, list):
            if len(before) == len(after):
                pending += [(*pair, True) for pair in zip(before, after, strict=True)]
            elif not _list_only_gains(before, after, in_an_entry):
                return False
        elif repr(before) != repr(after):
            return False
    return True


def _list_only_gains(old: list[Any], new: list[Any], in_an_entry: bool) -> bool:
    if in_an_entry and not (old and isinstance(old[0], dict)):
        return False
    remaining = (json.dumps(row, sort_keys=True) for row in new)
    return all(json.dumps(row, sort_keys=True) in remaining for row in old)


def _first_lost_line(old: str, new: str) -> int:
    """Return the number of the first old line that the new text lacks at its place in the order, or 0."""
    remaining = iter(new.removesuffix("\n").split("\n"))
    if not old:
        return 0
    for number, line in enumerate(old.removesuffix("\n").split("\n"), 1):
        if not any(candidate in (line, f"{line},") for candidate in remaining):
            return number
    return 0
