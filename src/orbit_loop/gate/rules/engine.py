"""Apply rules to a file, and tell the hits that the work added from those that it only moved."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol, TypeVar

from ast_grep_py import SgNode

from orbit_loop.core.text import one_line
from orbit_loop.gate import syntax
from orbit_loop.gate.paths import is_test
from orbit_loop.gate.rules import comments
from orbit_loop.gate.rules.vocabulary import STUB, Marker, Rule, Where, all_of, unless

_PROGRAM = re.compile(
    r"(^|/)(bin|cli|cmd|commands|scripts?|tools|examples?|bench\w*|docs?)/"
    r"|(^|[/_-])(cli|main|cmdline|commands?|setup)[_.][^/]*$|(Main|Cli|CLI)\.java$"
)
_VENDORED = re.compile(r"(^|/)(_?vendor|third_party|node_modules)/|\.min\.js$")


class Hit(NamedTuple):
    path: str
    line: int
    what: str
    text: str
    wording: str  # what a formatter leaves as it is
    owner: str = ""  # for a stub, the function that it stands in for, as `Class.method`

    @property
    def identity(self) -> tuple[str, str, str]:
        """A key that stays the same when the code is moved or reformatted."""
        return self.what, self.wording, self.owner

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.what}: {self.text}"


class Movable(Protocol):
    @property
    def path(self) -> str: ...

    @property
    def identity(self) -> Hashable: ...


_Found = TypeVar("_Found", bound=Movable)


def is_vendored(path: str) -> bool:
    return bool(_VENDORED.search(path))


def added_and_removed(
    before: Mapping[str, str], now: Mapping[str, str], scan: Callable[[str, str], Iterable[_Found]]
) -> tuple[list[_Found], list[_Found]]:
    """Compare what `scan` finds in two versions of the same files. If nothing was added, both are empty."""
    new = [found for path, source in now.items() for found in scan(path, source)]

    # Most hits are where they always were, and then no other file of the old commit needs a parse.
    suspects = {found.path for found in new}
    old = [found for path in suspects for found in scan(path, before[path])]
    new, old = unpaired(new, old, lambda found: (found.path, found.identity))
    if not new:
        return [], []

    old += [found for path in before.keys() - suspects for found in scan(path, before[path])]
    return unpaired(new, old, lambda found: found.identity)


def unpaired(
    new: list[_Found], old: list[_Found], key: Callable[[_Found], Hashable]
) -> tuple[list[_Found], list[_Found]]:
    """Cancel out hits with equal keys, one for one, and return what is left of each list."""

    def rest(side: list[_Found], other: list[_Found]) -> Iterator[_Found]:
        partners = Counter(map(key, other))
        for found in side:
            partners[key(found)] -= 1
            if partners[key(found)] < 0:
                yield found

    return list(rest(new, old)), list(rest(old, new))


def hits(
    path: str, source: str, rules: Sequence[Rule], markers: Sequence[Marker], language: str | None = None
) -> list[Hit]:
    """Apply `rules` to the code of a source file, and `markers` to its comments."""
    language = language or syntax.language_of(path)
    if not language or is_vendored(path):
        return []
    lowered = source.lower()
    places = _places(path, source)
    rules = [rule for rule in rules if rule.where in places and _has_clue(lowered, rule.clues)]
    markers = [marker for marker in markers if _has_clue(lowered, marker.clues)]
    if not (rules or markers):
        return []
    root = syntax.parse(source, language)
    found = [_in_code(path, rule, node) for rule in rules for node in _violations(root, rule)]
    if markers:
        for comment in syntax.find(root, comments.comment(language)):
            for marker in markers:
                found += _marked(path, marker, comment.text(), comment.range().start.line + 1)
    return sorted(found)


def hits_outside_comments(path: str, source: str, markers: Sequence[Marker]) -> list[Hit]:
    """Apply `markers` to the text of any file, without its comments and docstrings."""
    lowered = source.lower()
    markers = [marker for marker in markers if _has_clue(lowered, marker.clues)]
    markers = [marker for marker in markers if marker.pattern.search(source)]
    if not markers:
        return []
    code = comments.without_comments(path, source)
    return sorted(hit for marker in markers for hit in _marked(path, marker, code, 1))


def _has_clue(lowered: str, clues: str) -> bool:
    return any(clue in lowered for clue in clues.split())


def _places(path: str, source: str) -> set[Where]:
    if is_test(path):
        return {"anywhere", "tests"}
    if _PROGRAM.search(path) or source.startswith("#!"):
        return {"anywhere", "product"}
    return {"anywhere", "product", "library"}


def _violations(root: SgNode, rule: Rule) -> list[SgNode]:
    nodes = syntax.find(root, rule.match)
    if nodes and rule.excuses:
        return syntax.find(root, all_of(rule.match, unless(*rule.excuses)))
    return nodes


def _in_code(path: str, rule: Rule, node: SgNode) -> Hit:
    line = node.range().start.line + 1
    text = one_line(node.text(), 100)
    if rule.what != STUB:
        return Hit(path, line, rule.what, text, _wording(node.text()))
    # An empty function has only its signature to say, and that changes with a rename.
    wording = "" if node.field("name") else _wording(node.text())
    return Hit(path, line, STUB, text, wording, syntax.name_of(node))


def _marked(path: str, marker: Marker, text: str, line: int) -> Iterator[Hit]:
    """`text` starts at `line` of the file."""
    position = 0
    for match in marker.pattern.finditer(text):
        line += text.count("\n", position, match.start())
        position = match.start()
        lead = text[max(0, position - 80) : position].rpartition("\n")[2]
        rest = text[position : position + 200].partition("\n")[0]
        yield Hit(path, line, marker.what, one_line(lead + rest, 100), _wording(match[0]))


def _wording(text: str) -> str:
    return re.sub(r"\W", "", text)
