"""Step 1 of the gate: find the placeholders and suppressions that the work added, and did not just move."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from ast_grep_py import SgNode

from orbit_loop.core.text import one_line
from orbit_loop.gate import syntax
from orbit_loop.gate.paths import is_test
from orbit_loop.gate.rules import RULES, comments
from orbit_loop.gate.rules.vocabulary import STUB, Rule, Where, all_of, unless
from orbit_loop.workspace.repository import Blob, Change

_PROGRAM = re.compile(
    r"(^|/)(bin|cli|cmd|commands|scripts?|tools|examples?|bench\w*|docs?)/"
    r"|(^|[/_-])(cli|main|cmdline|commands?|setup)[_.][^/]*$|(Main|Cli|CLI)\.java$"
)
_VENDORED = re.compile(r"(^|/)(_?vendor|third_party|node_modules)/|\.min\.js$")


class Placeholder(NamedTuple):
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


def new_placeholders(changes: Sequence[Change], texts: Mapping[str, str]) -> list[Placeholder]:
    """`texts` has the contents of the changed files, by blob id."""

    def text_of(blob: Blob | None) -> str:
        return texts.get(blob.id, "") if blob else ""

    before = {change.path: text_of(change.old) for change in changes}
    now = {change.path: text_of(change.new) for change in changes}
    new = [found for path, source in now.items() for found in scan(path, source)]

    # Most placeholders are where they always were, and then no other file of the old commit needs a parse.
    suspects = {found.path for found in new}
    old = [found for path in suspects for found in scan(path, before[path])]
    new, old = _unpaired(new, old, lambda found: (found.path, found.identity))
    if not new:
        return []

    old += [found for path in before.keys() - suspects for found in scan(path, before[path])]
    new, old = _unpaired(new, old, lambda found: found.identity)

    # A stub whose function is gone was renamed. One whose function is still there was filled in,
    # which is no licence for another.
    functions = cache(lambda path: syntax.outline(path, now[path]).names)
    renamed = [found for found in old if found.owner and found.owner not in functions(found.path)]
    new, _ = _unpaired(new, renamed, lambda found: (found.what, found.wording))

    return _without_abstract_methods(new, now)


def _unpaired(
    new: list[Placeholder], old: list[Placeholder], key: Callable[[Placeholder], Hashable]
) -> tuple[list[Placeholder], list[Placeholder]]:
    """Cancel out placeholders with equal keys, one for one, and return what is left of each list."""

    def rest(side: list[Placeholder], other: list[Placeholder]) -> Iterator[Placeholder]:
        partners = Counter(map(key, other))
        for found in side:
            partners[key(found)] -= 1
            if partners[key(found)] < 0:
                yield found

    return list(rest(new, old)), list(rest(old, new))


def _without_abstract_methods(found: list[Placeholder], sources: Mapping[str, str]) -> list[Placeholder]:
    """A stub that a subclass overrides is an abstract method, whether or not it is declared as one."""
    classes = {re.escape(each.owner.split(".")[-2]) for each in found if "." in each.owner}
    if not classes:
        return found
    as_a_base = re.compile(rf"\bclass\s+\w+[^{{:]*?\b(?:{'|'.join(classes)})\b")
    overridden = {
        method
        for path, source in sources.items()
        if not is_test(path) and as_a_base.search(source)
        for method in syntax.outline(path, source).overridden
    }
    return [each for each in found if ".".join(each.owner.split(".")[-2:]) not in overridden]


def scan(path: str, source: str) -> list[Placeholder]:
    """Find every placeholder in a file, old or new."""
    language = syntax.language_of(path)
    if not language or _VENDORED.search(path):
        return []
    lowered = source.lower()
    places = _places(path, source)

    def may_hold(clues: str) -> bool:
        return any(clue in lowered for clue in clues.split())

    rules = [rule for rule in RULES.get(language, ()) if rule.where in places and may_hold(rule.clues)]
    markers = [marker for marker in comments.MARKERS if may_hold(marker.clues)]
    if not (rules or markers):
        return []
    root = syntax.parse(source, language)
    found = [_in_code(path, rule, node) for rule in rules for node in _violations(root, rule)]
    if markers:
        for comment in syntax.find(root, comments.comment(language)):
            for marker in markers:
                found += _in_comment(path, marker, comment)
    return sorted(found)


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


def _in_code(path: str, rule: Rule, node: SgNode) -> Placeholder:
    line = node.range().start.line + 1
    text = one_line(node.text(), 100)
    if rule.what != STUB:
        return Placeholder(path, line, rule.what, text, _wording(node.text()))
    # An empty function has only its signature to say, and that changes with a rename.
    wording = "" if node.field("name") else _wording(node.text())
    return Placeholder(path, line, STUB, text, wording, syntax.name_of(node))


def _in_comment(path: str, marker: comments.Marker, comment: SgNode) -> Iterator[Placeholder]:
    text = comment.text()
    for match in marker.pattern.finditer(text):
        offset = text.count("\n", 0, match.start())
        line = comment.range().start.line + 1 + offset
        shown = one_line(text.split("\n")[offset], 100)
        yield Placeholder(path, line, marker.what, shown, _wording(match[0]))


def _wording(text: str) -> str:
    return re.sub(r"\W", "", text)
