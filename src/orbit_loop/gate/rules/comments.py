"""Markers in comments, which read the same in every language."""

import re

from orbit_loop.gate import syntax
from orbit_loop.gate.rules.vocabulary import NO_COVERAGE, TODO, Marker, Match, any_of, child_of, node

_KINDS = {
    "java": "line_comment block_comment",
    "kotlin": "line_comment multiline_comment",
    "rust": "line_comment block_comment",
    "swift": "comment multiline_comment",
}


_DOCSTRING = node("string") | child_of(node("expression_statement"))
# In settings files and build scripts, which have no grammar here. `#define` and `#!` are not comments.
_PLAIN_COMMENT = re.compile(r"(?m)(?<!\S)(?:#(?![a-z!\[])|// ).*|<!--(?s:.*?)(?:-->|\Z)")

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


def without_comments(path: str, source: str) -> str:
    """Take out the comments and docstrings. Every other line keeps its number."""
    language = syntax.language_of(path)
    if not language:
        return _PLAIN_COMMENT.sub(lambda match: "\n" * match[0].count("\n"), source)
    prose = comment(language)
    if language == "python":
        prose = any_of(prose, _DOCSTRING)
    parts = []
    position = 0
    for found in syntax.find(syntax.parse(source, language), prose):
        start, end = found.range().start.index, found.range().end.index
        if start >= position and not source.startswith("#!/", start):
            parts += [source[position:start], "\n" * source.count("\n", start, end)]
            position = end
    return "".join(parts) + source[position:]
