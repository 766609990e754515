"""Markers in comments, which read the same in every language."""

import re
from typing import NamedTuple

from orbit_loop.gate.rules.vocabulary import NO_COVERAGE, TODO, Match, node

_KINDS = {
    "java": "line_comment block_comment",
    "kotlin": "line_comment multiline_comment",
    "rust": "line_comment block_comment",
    "swift": "comment multiline_comment",
}


class Marker(NamedTuple):
    what: str
    clues: str  # as for a rule
    pattern: re.Pattern[str]  # what it matches must survive a formatter that wraps the comment anew


_FIRST_WORDS = r"(?:[^\w\n]+\w+){0,3}"
MARKERS = [
    Marker(
        TODO,
        "todo fixme",
        # It opens a line or is followed by a colon or a name. "Add it to the TODO list" is prose.
        re.compile(
            rf"(?m)(?:^[ \t#/*!@-]*(?:(?:TODO|FIXME)\b|(?i:todo|fixme):)|\b(?:TODO|FIXME)[:(]){_FIRST_WORDS}"
        ),
    ),
    Marker(
        NO_COVERAGE,
        "cov branch ignore",
        re.compile(
            r"(?i)pragma[:\s]?\s*no\s*(?:cover|branch)|\b(?:istanbul|c8|v8)\s+ignore\s+\w+|:nocov:"
            r"|node:coverage\s+(?:ignore|disable)|[lg]r?cov_excl_\w+|coverage-ignore|@codeCoverageIgnore"
        ),
    ),
]


def comment(language: str) -> Match:
    return node(_KINDS.get(language, "comment"))
