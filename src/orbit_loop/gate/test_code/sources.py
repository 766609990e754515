"""A source file with its definitions. Each text of a work is parsed once."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from weakref import WeakKeyDictionary

from ast_grep_py import SgNode

from orbit_loop.gate import paths, syntax
from orbit_loop.gate.test_code import split_compiled, split_javascript, split_python
from orbit_loop.gate.test_code.definitions import (
    Body,
    CodePart,
    Definition,
    Nesting,
    code_in,
    fields,
    statement,
)
from orbit_loop.gate.test_code.expressions import module_name, names_in, string_value, word_of
from orbit_loop.gate.work import Work

# Anything nested deeper is compared as a whole.
_MAX_NESTING = 24
_SPLITTERS: dict[str, Callable[[Body], Iterator[Definition | Body]]] = {
    "python": split_python.split,
    "go": split_compiled.split_go,
    "rust": split_compiled.split_rust,
} | dict.fromkeys(syntax.JAVASCRIPT, split_javascript.split)
_ALIASES = frozenset({"aliased_import", "import_specifier", "pair_pattern", "use_as_clause"})


def plain_text(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


class SourceFile:
    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = plain_text(text)
        self.language = syntax.language_of(path) or ""

    @cached_property
    def root(self) -> SgNode:
        return syntax.parse(self.text, self.language)

    @cached_property
    def definitions(self) -> list[Definition]:
        if not self.language or not self.text:
            return []
        nesting = Nesting(self.language, paths.is_test(self.path))
        for comment in self.root.children():
            if self.language == "go" and comment.kind() == "comment" and "//go:build" in comment.text():
                nesting = nesting.inside(condition=statement(comment, nesting))
        split = _SPLITTERS.get(self.language, split_compiled.split_plain)
        found = []
        pending = [(Body(code_in(self.root), nesting), 0)]
        for body, depth in pending:
            if depth > _MAX_NESTING:
                found += [statement(node, body.nesting) for node in body.statements]
                continue
            for item in split(body):
                if isinstance(item, Body):
                    pending.append((item, depth + 1))
                else:
                    found.append(item)
        return found

    @cached_property
    def test_code(self) -> list[Definition]:
        return [
            found
            for found in self.definitions
            if found.nesting.in_tests and found.part is not CodePart.IMPORT
        ]

    @cached_property
    def tests_under(self) -> dict[tuple[str, ...], list[Definition]]:
        """The tests in the file, and in each class, suite or module at any depth, by its titles."""
        tests = defaultdict(list)
        for found in self.test_code:
            if found.part is CodePart.TEST:
                for length in range(len(found.nesting.titles) + 1):
                    tests[found.nesting.titles[:length]].append(found)
        return dict(tests)

    @cached_property
    def helpers(self) -> dict[str, list[Definition]]:
        """The test code that other test code can name, by that name."""
        helpers = defaultdict(list)
        for found in self.test_code:
            if found.part in (CodePart.HELPER, CodePart.HEADER):
                for name in found.declared:
                    helpers[name].append(found)
        return dict(helpers)

    @cached_property
    def imports(self) -> dict[str, set[str]]:
        """For each imported name, the names that it has where it comes from, and `module:` with its file."""
        imports: dict[str, set[str]] = {}
        for found in self.definitions:
            if found.part is CodePart.IMPORT:
                imports |= imported_by(found.nodes[0])
        return imports

    @cached_property
    def words(self) -> set[str]:
        """Every word of the text, which tells without parsing whether the file can use a name."""
        return set(re.findall(r"[\w$]+", self.text))

    @cached_property
    def uses(self) -> dict[str, list[SgNode]]:
        uses = defaultdict(list)
        for node in self.root.find_all(kind="identifier"):
            uses[node.text()].append(node)
        return dict(uses)


def imported_by(node: SgNode) -> dict[str, set[str]]:
    modules = set()
    aliases = {}
    members: set[str] = set()
    source = fields(node, "module_name", "value", "source")
    pending = [node]
    for inner in pending:
        pending += inner.named_children()
        if inner.kind() == "string":
            modules.add(f"module:{module_name(string_value(inner) or '')}")
        elif inner.kind() in ("named_imports", "object_pattern"):
            members |= names_in([inner])
        elif inner.kind() in _ALIASES and len(code_in(inner)) == 2:
            original, alias = code_in(inner)
            aliases[alias.text()] = {re.split(r"\W", original.text())[-1]}
    bound = [child for child in code_in(node) if child not in source]
    names = {word_of(name) for name in names_in(bound)}
    imports = {name: aliases.get(name, {name}) for name in names}
    for name, origins in imports.items():
        origins.update(f"member of {module}" if name in members else module for module in modules)
    return imports


_PARSED: WeakKeyDictionary[Work, dict[tuple[str, str], SourceFile]] = WeakKeyDictionary()


def source_file(work: Work, path: str, text: str | None) -> SourceFile:
    parsed = _PARSED.setdefault(work, {})
    key = (path, text or "")
    if key not in parsed:
        parsed[key] = SourceFile(*key)
    return parsed[key]
