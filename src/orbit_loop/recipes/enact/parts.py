"""Tell which package each part of a section is about.

A heading that names a package covers what stands under it. So does a list item or a paragraph that starts
with the name, and a table row that has it as a cell. A mere mention, as in "needs PKG-001", covers nothing.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from orbit_loop.core.errors import Refusal
from orbit_loop.goal.outline import Block, Span, TooDeep, outline, written
from orbit_loop.recipes.enact.sections import WORK, Section

_FOR_ALL = re.compile(r"(?i)\W*(for )?(all|every|global|common|shared)\b")
_DEPENDENCY = re.compile(r"(?i)\b(?:needs|depends|requires|after|before)\b")
_PARAGRAPH = 7  # ranks as a label does, below the headings; list items rank below it by their depth


class Part(NamedTuple):
    block: Block  # its line counts from the top of the Charter
    source: str
    owners: frozenset[str]  # in upper case; empty if it is about no one package
    header: Block | None  # of its table


class Names:
    """The names of a Charter's packages, which have the shape of the one that was asked for."""

    def __init__(self, package: str) -> None:
        if not re.fullmatch(r"[A-Za-z]\w*([-.]\w+)*", package, re.ASCII) or package.isalpha():
            raise Refusal(f"{package!r} is not the id of a package.", "Give one such as PKG-001.")
        numbered = re.fullmatch(r"(\D+)\d.*", package)
        if numbered:
            shape = rf"{re.escape(numbered[1])}\d\w*(?:[-.]\d\w*)*|{re.escape(package)}"
            if not numbered[1][-1].isalpha():  # PKG-AUTH is one too, but pkg-config is not
                shape += rf"|(?-i:{re.escape(numbered[1])}[A-Z]\w*)"
        else:
            shape = re.escape(re.sub(r"[A-Za-z]+$", "", package)) + r"\w+"
        name = rf"(?<![\w-])(?:{shape})(?![\w-])"
        self._name = re.compile(name, re.IGNORECASE)
        self.lead = re.compile(
            rf"\W{{0,8}}(?:(?:package|pkg|id)\b\W{{1,4}})?{name}(?:(?:\W{{1,4}}| and ){name})*", re.IGNORECASE
        )

    def within(self, text: str) -> list[str]:
        return [name.upper() for name in self._name.findall(text)]

    def as_text(self, spans: tuple[Span, ...]) -> tuple[Span, ...]:
        """Turn package names in backticks into plain text, so that none is taken for a command."""
        merged = [spans[0]]
        for code, after in zip(spans[1::2], spans[2::2], strict=True):
            if self._name.fullmatch(code.text):
                merged[-1] = Span(merged[-1].text + code.text + after.text, False)
            else:
                merged += [code, after]
        return tuple(merged)

    def leading(self, text: str) -> list[str]:
        lead = self.lead.match(text)
        if not lead:
            return []
        return self.within(lead[0])


def parts_of(section: Section, names: Names) -> Iterator[Part]:
    blocks = _blocks(section, names)
    scopes: list[tuple[int, frozenset[str]]] = []  # rank and owners, outermost first
    header = None
    starts = [_first_line(block, section) for block in blocks]
    starts.append(len(section.lines) + 1)
    for block, (start, end) in zip(blocks, pairwise(starts), strict=True):
        if block.kind == "header":
            header = block
        elif block.kind != "row":
            header = None
        rank, owners = _scope_of(block, names)
        while scopes and scopes[-1][0] >= rank:
            scopes.pop()
        inherited = scopes[-1][1] if scopes else frozenset[str]()
        if section.number == WORK and inherited and block.kind != "heading" and not owners & inherited:
            owners = frozenset()  # such as an item in the list of what a package needs
        if owners and block.kind != "row":
            scopes.append((rank, owners))
        source = "\n".join(section.lines[start - 1 : end - 1])
        yield Part(block._replace(line=section.line + block.line), source, owners or inherited, header)


def _scope_of(block: Block, names: Names) -> tuple[int, frozenset[str]]:
    """Return the rank from which a block ends earlier scopes, and the packages for which it opens one."""
    inside = _PARAGRAPH + block.depth + 1
    found: list[str] = []
    if block.kind == "heading":
        subject = _DEPENDENCY.split(block.text)[0]
        return block.level, frozenset(names.leading(block.text) or names.within(subject))
    if block.kind == "row":
        for cell in block.cells[:2]:
            found = names.leading(written(cell))
            if found:
                break
    elif block.kind in ("label", "paragraph") and (block.opens_item or not block.depth):
        found = names.leading(block.text)
        if found or block.opens_item or (block.kind == "label" and _FOR_ALL.match(block.text)):
            return _PARAGRAPH + block.depth, frozenset(found)
    return inside, frozenset(found)


def _blocks(section: Section, names: Names) -> list[Block]:
    try:
        blocks = [each for block in outline("\n".join(section.lines)) for each in _split(block, names)]
    except TooDeep as error:
        raise section.problem(
            section.line + error.args[0], "Lists nest too deep.", "Flatten them."
        ) from error
    return [block._replace(cells=tuple(map(names.as_text, block.cells))) for block in blocks]


def _split(block: Block, names: Names) -> Iterator[Block]:
    """Split a paragraph before each line that starts with the name of a package."""
    lines = block.source.split("\n")
    starts = [index for index, line in enumerate(lines) if index and names.leading(line)]
    if block.kind != "paragraph" or block.depth or not starts:
        yield block
        return
    for start, end in pairwise([0, *starts, len(lines)]):
        for each in outline("\n".join(lines[start:end])):
            yield each._replace(line=block.line + start + each.line - 1)


def _first_line(block: Block, section: Section) -> int:
    """Return the line on which a block's source starts, which for a code block is that of its fence."""
    if block.kind == "code" and block.line > 1:
        before = section.lines[block.line - 2]
        if "```" in before or "~~~" in before:
            return block.line - 1
    return block.line
