"""Read the `NAME=value` lines of goal.md, with any Markdown around them."""

import re
import shlex
from contextlib import suppress
from difflib import get_close_matches
from typing import NamedTuple

from orbit_loop.config.parsers import words
from orbit_loop.config.resolve import ATTRIBUTE_OF
from orbit_loop.config.settings import DECLARED

FOOTER = re.compile(r"(NEXUS_LOOP_\w+|ORBIT_BLOCKED)\b")

_LONGEST_SPAN = 4096
_IN_CODE_SPAN = re.compile(r"(?:[\w ]{1,30}: *)?(`+) ?(?P<statement>\w+ ?=.*?) ?\1(?!`)(?P<rest>.*)")
_MARKED_NAME = re.compile(r"^[*`]+(\w+)(:?)[*`]+")
_STATEMENT = re.compile(r"(?:export\s+)?([A-Za-z][A-Za-z0-9_]*)(\s*=\s*|\s*:\s+)(.*)", re.DOTALL)
_COMMENT = re.compile(r"\s[#(—–].*")
_UNIT = re.compile(r"\s*(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|days?)\b", re.IGNORECASE)


class SettingLine(NamedTuple):
    """A line with the shape of a setting. Its name may be anything."""

    name: str
    written: str  # the value, with any comment
    assigns: bool  # with `=`, where `:` may be mere prose
    in_code_span: bool
    rest: str  # after the code span

    @property
    def attribute(self) -> str | None:
        return ATTRIBUTE_OF.get(self.name.upper())

    @property
    def value(self) -> str:
        value = self.written
        if DECLARED[ATTRIBUTE_OF[self.name.upper()]].parse is not words:
            value = _COMMENT.sub("", value).strip().strip("`*")
            unit = _UNIT.match(self.rest)
            if unit:
                value += unit[0]
        return _unquoted(value)

    @property
    def is_bare(self) -> bool:
        """Whether the line is `NAME=value` and nothing else."""
        return self.assigns and self.name.isupper() and not self.rest.strip() and " " not in self.written

    @property
    def is_misspelt(self) -> bool:
        if len(self.name) >= 40 or "_" not in self.name or FOOTER.match(self.name):
            return False
        return bool(get_close_matches(self.name.upper(), ATTRIBUTE_OF, cutoff=0.85))


def setting_line(line: str) -> SettingLine | None:
    line = line.strip()
    span = _IN_CODE_SPAN.fullmatch(line[:_LONGEST_SPAN])
    if span:
        statement, rest = span["statement"], span["rest"]
    else:
        statement, rest = _MARKED_NAME.sub(r"\1\2", line), ""
    match = _STATEMENT.fullmatch(statement)
    if not match:
        return None
    name, operator, value = match.groups()
    return SettingLine(name, value.strip(), assigns="=" in operator, in_code_span=bool(span), rest=rest)


def _unquoted(value: str) -> str:
    if re.fullmatch(r"""(['"]).*\1""", value):
        with suppress(ValueError):  # unbalanced, or several words
            (value,) = shlex.split(value)
    return value
