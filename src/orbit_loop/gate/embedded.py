"""Tests that live inside source files: Rust's test modules and doc examples, and Python's doctests."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

from ast_grep_py import SgNode

from orbit_loop.gate import syntax

_RUST_TEST = re.compile(r"#\[(cfg\(test\)|(\w+::)?test\b)")
_RUST_PREAMBLE = ("attribute_item", "line_comment", "block_comment")
_DOCSTRING = {"kind": "string", "inside": {"kind": "expression_statement", "nthChild": 1}}


class Embedded(NamedTuple):
    name: str
    span: slice
    essence: str  # what must stay the same
    standalone: str  # source that runs it at the end of a file, for when its place is gone


def embedded_tests(source: str, language: str | None) -> list[Embedded]:
    if language == "rust" and ("test" in source or "```" in source):
        return list(_rust(syntax.parse(source, language), source))
    if language == "python" and ">>> " in source:
        return list(_python(syntax.parse(source, language)))
    return []


def restore_embedded(old: str, new: str, language: str | None, moved: Collection[str] = ()) -> str:
    """The new source with the old tests. `moved` has the essences of those that other files gained."""
    before, after = (_numbered(embedded_tests(source, language)) for source in (old, new))
    changed = {
        key: test
        for key, test in before.items()
        if test.essence not in moved and (key not in after or after[key].essence != test.essence)
    }
    restored = new
    for key, test in reversed(after.items()):  # from the end, so that the other spans stay true
        if key in changed:
            restored = restored[: test.span.start] + old[changed[key].span] + restored[test.span.stop :]
    return restored + "".join(f"\n{test.standalone}\n" for key, test in changed.items() if key not in after)


def _numbered(tests: list[Embedded]) -> dict[tuple[str, int], Embedded]:
    seen: Counter[str] = Counter()
    numbered = {}
    for test in sorted(tests, key=lambda test: test.span.start):
        seen[test.name] += 1
        numbered[test.name, seen[test.name]] = test
    return numbered


def _span(first: SgNode, last: SgNode) -> slice:
    return slice(first.range().start.index, last.range().end.index)


def _python(root: SgNode) -> Iterator[Embedded]:
    for string in syntax.find(root, _DOCSTRING):
        if examples := re.findall(r"(?m)>>> .*(?:\n[ \t]*\S.*)*", string.text().strip("\"'")):
            name, essence = syntax.name_of(string), " ".join(" ".join(examples).split())
            standalone = f"globals().setdefault('__test__', {{}})[{name!r}] = {string.text()}"
            yield Embedded(name, _span(string, string), essence, standalone)


def _rust(parent: SgNode, source: str) -> Iterator[Embedded]:
    preamble: list[SgNode] = []
    for node in parent.children():
        if node.kind() in _RUST_PREAMBLE:
            preamble.append(node)
            continue
        if any(_RUST_TEST.match(part.text()) for part in preamble):
            span = _span(preamble[0], node)
            essence = re.sub(r"[\s,]", "", source[span])  # rustfmt adds and drops commas
            yield Embedded(f"test {syntax.name_of(node)}", span, essence, source[span])
        else:
            yield from _doc_examples(preamble, "//!", parent)
            yield from _doc_examples(preamble, "///", node)
            if node.kind() in ("mod_item", "impl_item", "trait_item") and (body := node.field("body")):
                yield from _rust(body, source)
        preamble = []
    yield from _doc_examples(preamble, "//!", parent)


def _doc_examples(preamble: list[SgNode], marker: str, owner: SgNode) -> Iterator[Embedded]:
    comments = [part for part in preamble if part.text().startswith(marker)]
    lines = [comment.text().removeprefix(marker).rstrip() for comment in comments]
    if examples := re.findall(r"(?s)```.*?```", "\n".join(lines)):
        span, essence = _span(comments[0], comments[-1]), re.sub(r"\s", "", "".join(examples))
        standalone = (
            "".join(f"///{line}\n" for line in lines) + f"#[cfg(doctest)]\nstruct Example{span.start};"
        )
        yield Embedded(f"{marker} {syntax.name_of(owner)}", span, essence, standalone)
