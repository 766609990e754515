"""Step 1 of the gate: placeholders and suppressions that the work added. Those that it only moved are old."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ast_grep_py import SgNode

from orbit_loop.core.text import one_line
from orbit_loop.gate import syntax
from orbit_loop.gate.paths import is_test
from orbit_loop.gate.rules import RULES
from orbit_loop.workspace.repository import Change

_PROGRAM = re.compile(
    r"(^|/)(bin|cmd|scripts?|tools|examples?|bench\w*|docs?)/|(^|/|_|-)(cli|main|cmdline|commands?|setup)[_./]"
)
_VENDORED = re.compile(r"(^|/)(_?vendor|third_party|node_modules)/|\.min\.js$")


class Placeholder(NamedTuple):
    path: str
    line: int
    what: str
    text: str

    @property
    def identity(self) -> tuple[str, str]:
        """The same after a move, a rename or a formatter."""
        return self.what, re.sub(r"\W", "", self.text)

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.what}: {self.text}"


def new_placeholders(changes: Sequence[Change], texts: Mapping[str, str]) -> list[Placeholder]:
    """`texts` has the contents of the changed files, by blob id."""
    added: list[Placeholder] = []
    removed: Counter[tuple[str, str]] = Counter()
    for change in changes:
        now = list(scan(change.path, texts.get(change.new.id, ""))) if change.new else []
        before = (
            Counter(old.identity for old in scan(change.path, texts.get(change.old.id, "")))
            if change.old
            else Counter()
        )
        added += _not_among(now, before)
        removed += before
    return list(_not_among(added, removed))


def _not_among(found: list[Placeholder], known: Counter[tuple[str, str]]) -> Iterator[Placeholder]:
    for placeholder in found:
        if known[placeholder.identity] > 0:
            known[placeholder.identity] -= 1
        else:
            yield placeholder


def scan(path: str, source: str) -> Iterator[Placeholder]:
    if not source or not (language := syntax.language_of(path)) or _VENDORED.search(path):
        return
    is_product = not is_test(path)
    applies = {
        "anywhere": True,
        "product": is_product,
        "library": is_product and not _PROGRAM.search(path) and source[:2] != "#!",
    }
    root = syntax.parse(source, language)
    for rule in RULES[language]:
        for node in syntax.find(root, rule.match) if applies[rule.where] else ():
            if not (language == "python" and _is_overridden(node, root, rule.what)):
                yield Placeholder(path, node.range().start.line + 1, rule.what, one_line(node.text(), 100))


def _is_overridden(node: SgNode, root: SgNode, what: str) -> bool:
    """A method that raises NotImplementedError is abstract if its class has a subclass in the file."""
    owner = next((parent for parent in node.ancestors() if parent.kind() == "class_definition"), None)
    if what != "NotImplementedError" or not owner or not (name := owner.field("name")):
        return False
    subclass = {"kind": "class_definition", "has": {"field": "superclasses", "regex": rf"\b{name.text()}\b"}}
    return bool(syntax.find(root, subclass))
