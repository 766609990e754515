"""Tests that live inside source files: Rust's test modules and doc examples, and Python's doctests."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ast_grep_py import SgNode

from orbit_loop.gate import syntax

_RUST_TEST = re.compile(r"#\[(cfg\(test\)|(\w+::)?test\b)")
_RUST_PREAMBLE = ("attribute_item", "line_comment", "block_comment")


class Embedded(NamedTuple):
    start: int
    end: int
    essence: str  # what must stay the same


def has_embedded_tests(source: str, language: str | None, *, doctests: bool) -> bool:
    if language == "rust":
        return "test" in source or "```" in source
    return language == "python" and doctests and ">>> " in source


def restore_embedded(old: str, new: str, language: str) -> str:
    """The new source with the old tests. Tests that it added are left out, as new test files are."""
    find = _rust if language == "rust" else _python
    before, after = (_numbered(find(syntax.parse(source, language))) for source in (old, new))
    if all(name in after and after[name].essence == test.essence for name, test in before.items()):
        return new
    restored = new
    for name, test in sorted(after.items(), key=lambda item: -item[1].start):
        if name in before:
            restored = (
                restored[: test.start] + old[before[name].start : before[name].end] + restored[test.end :]
            )
    lost = [test for (name, _), test in before.items() if (name, _) not in after and name.startswith("test ")]
    return restored + "".join(f"\n{old[test.start : test.end]}\n" for test in lost)


def _numbered(tests: Iterator[tuple[str, Embedded]]) -> dict[tuple[str, int], Embedded]:
    seen: Counter[str] = Counter()
    numbered = {}
    for name, test in tests:
        seen[name] += 1
        numbered[name, seen[name]] = test
    return numbered


def _python(root: SgNode) -> Iterator[tuple[str, Embedded]]:
    for string in syntax.find(
        root, {"kind": "string", "inside": {"kind": "expression_statement", "nthChild": 1}}
    ):
        examples = re.findall(r"(?m)^\s*>>>.*(?:\n[ \t]*\S.*)*", string.text().strip("\"'"))
        span = string.range()
        if examples:
            yield (
                syntax.name_of(string),
                Embedded(span.start.index, span.end.index, " ".join(" ".join(examples).split())),
            )


def _rust(parent: SgNode) -> Iterator[tuple[str, Embedded]]:
    preamble: list[SgNode] = []
    for node in parent.children():
        if node.kind() in _RUST_PREAMBLE:
            preamble.append(node)
            continue
        if preamble and any(_RUST_TEST.match(part.text()) for part in preamble):
            essence = re.sub(r"[\s,]", "", "".join(part.text() for part in (*preamble, node)))
            yield (
                f"test {syntax.name_of(node)}",
                Embedded(preamble[0].range().start.index, node.range().end.index, essence),
            )
        else:
            for marker in ("//!", "///"):
                docs = [part for part in preamble if part.text().startswith(marker)]
                if examples := re.findall(r"(?s)```.*?```", "".join(part.text() for part in docs)):
                    owner = syntax.name_of(node if marker == "///" else parent)
                    span = docs[0].range().start.index, docs[-1].range().end.index
                    yield f"{marker} {owner}", Embedded(*span, re.sub(r"\s", "", "".join(examples)))
            if node.kind() in ("mod_item", "impl_item", "trait_item") and (body := node.field("body")):
                yield from _rust(body)
        preamble = []
