"""Tests that live inside source files: Rust's test modules and doc examples, and Python's doctests."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from ast_grep_py import SgNode

from orbit_loop.gate import syntax
from orbit_loop.gate.occurrences import by_occurrence

_RUST_TEST = re.compile(r"#\[(cfg\(test\)|(\w+::)?test\b)")
_RUST_PREAMBLE = ("attribute_item", "line_comment", "block_comment")
_DOCSTRING = {"kind": "string", "inside": {"kind": "expression_statement", "nthChild": 1}}


class Embedded(NamedTuple):
    name: str
    span: slice
    normalized: str  # its text without layout, which must stay the same
    standalone: str  # source that runs it at the end of a file, for when its place is gone


def embedded_tests(source: str, language: str | None) -> list[Embedded]:
    if language == "rust" and ("test" in source or "```" in source):
        return list(_rust(syntax.parse(source, language), source))
    if language == "python" and ">>> " in source:
        return list(_python(syntax.parse(source, language)))
    return []


def restore_embedded(old: str, new: str, language: str | None, moved: Collection[str] = ()) -> str:
    """Put the old tests into the new source, except those whose normalized text is in `moved`."""
    before = _numbered(embedded_tests(old, language))
    after = _numbered(embedded_tests(new, language))
    changed = {
        key: test
        for key, test in before.items()
        if test.normalized not in moved and (key not in after or after[key].normalized != test.normalized)
    }
    restored = new
    for key, test in reversed(after.items()):  # from the end, so that the other spans stay true
        if key in changed:
            restored = restored[: test.span.start] + old[changed[key].span] + restored[test.span.stop :]
    for key, test in changed.items():
        if key not in after:
            restored += f"\n{test.standalone}\n"
    return restored


def _numbered(tests: list[Embedded]) -> dict[tuple[str, int], Embedded]:
    in_order = sorted(tests, key=lambda test: test.span.start)
    return by_occurrence(in_order, lambda test: test.name)


def _span(first: SgNode, last: SgNode) -> slice:
    return slice(first.range().start.index, last.range().end.index)


def _python(root: SgNode) -> Iterator[Embedded]:
    for string in syntax.find(root, _DOCSTRING):
        examples = re.findall(r"(?m)>>> .*(?:\n[ \t]*\S.*)*", string.text().strip("\"'"))
        if examples:
            name = syntax.name_of(string)
            normalized = " ".join(" ".join(examples).split())
            standalone = f"globals().setdefault('__test__', {{}})[{name!r}] = {string.text()}"
            yield Embedded(name, _span(string, string), normalized, standalone)


def _rust(parent: SgNode, source: str) -> Iterator[Embedded]:
    preamble: list[SgNode] = []
    for node in parent.children():
        if node.kind() in _RUST_PREAMBLE:
            preamble.append(node)
            continue
        if any(_RUST_TEST.match(part.text()) for part in preamble):
            span = _span(preamble[0], node)
            normalized = re.sub(r"[\s,]", "", source[span])  # rustfmt adds and drops commas
            yield Embedded(f"test {syntax.name_of(node)}", span, normalized, source[span])
        else:
            yield from _doc_examples(preamble, "//!", parent)
            yield from _doc_examples(preamble, "///", node)
            body = node.field("body")
            if body and node.kind() in ("mod_item", "impl_item", "trait_item"):
                yield from _rust(body, source)
        preamble = []
    yield from _doc_examples(preamble, "//!", parent)


def _doc_examples(preamble: list[SgNode], marker: str, owner: SgNode) -> Iterator[Embedded]:
    comments = [part for part in preamble if part.text().startswith(marker)]
    lines = [comment.text().removeprefix(marker).rstrip() for comment in comments]
    examples = re.findall(r"(?s)```.*?```", "\n".join(lines))
    if examples:
        span = _span(comments[0], comments[-1])
        normalized = re.sub(r"\s", "", "".join(examples))
        documentation = "".join(f"///{line}\n" for line in lines)
        standalone = f"{documentation}#[cfg(doctest)]\nstruct Example{span.start};"
        yield Embedded(f"{marker} {syntax.name_of(owner)}", span, normalized, standalone)
