"""The parts into which a source file is split: tests, helpers, imports and other statements."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from ast_grep_py import SgNode

from orbit_loop.gate import syntax
from orbit_loop.gate.test_code.shapes import Shape, shape_of

_SEPARATORS = {"rust": "::"} | dict.fromkeys(syntax.JAVASCRIPT, " > ")
_TITLE_LENGTH = 80


class CodePart(Enum):
    TEST = auto()
    HELPER = auto()  # anything else with a name: a function, fixture, constant or type
    STATEMENT = auto()
    HEADER = auto()  # of a class, suite, module, loop or condition, without its body
    IMPORT = auto()


class Nesting(NamedTuple):
    language: str
    in_tests: bool  # false for product code, which in Rust shares a file with tests
    titles: tuple[str, ...] = ()
    conditions: tuple["Definition", ...] = ()  # the headers that decide whether and how a test here runs

    def inside(self, title: str = "", condition: "Definition | None" = None) -> "Nesting":
        inner = self
        if title:
            inner = inner._replace(titles=(*self.titles, title))
        if condition:
            inner = inner._replace(conditions=(*self.conditions, condition))
        return inner


class Body(NamedTuple):
    """Statements that are still to be split."""

    statements: list[SgNode]
    nesting: Nesting


@dataclass(eq=False)
class Definition:
    part: CodePart
    nesting: Nesting
    title: str
    nodes: Sequence[SgNode]
    holes: Collection[SgNode] = ()  # what is no part of its shape: a test's name, and nested definitions
    binds: str = ""  # the name that it takes over from an earlier definition
    detail: str = ""  # what its nodes do not show: the output of a Go example, or which branch it heads

    @property
    def language(self) -> str:
        return self.nesting.language

    @cached_property
    def name(self) -> str:
        return _SEPARATORS.get(self.language, ".").join((*self.nesting.titles, self.title))

    @property
    def line(self) -> int:
        return self.nodes[-1].range().start.line + 1

    @cached_property
    def text(self) -> str:
        return "\n".join(node.text() for node in self.nodes)

    @property
    def declared(self) -> list[str]:
        """The names in its title: `b` of `a.b`, and each name of a pattern."""
        return re.findall(r"(?<![\w$])[\w$]++(?!\.)", self.title)

    @cached_property
    def conditions(self) -> list[Shape]:
        if self.part is not CodePart.TEST:
            return []
        return [condition.shape for condition in self.nesting.conditions]

    @cached_property
    def shape(self) -> Shape:
        own = shape_of(self.nodes, self.language, self.holes)
        return Shape("definition", self.detail, [*self.conditions, own])

    def is_same_as(self, other: "Definition") -> bool:
        # Most definitions are untouched, and their text is much cheaper than their shape.
        same_conditions = [shape.key for shape in self.conditions] == [s.key for s in other.conditions]
        return same_conditions and (self.text == other.text or self.shape.key == other.shape.key)


def statement(node: SgNode, nesting: Nesting, binds: str = "") -> Definition:
    """A statement has no name, so its first words stand for one."""
    title = " ".join(node.text()[: _TITLE_LENGTH * 4].split())[:_TITLE_LENGTH]
    return Definition(CodePart.STATEMENT, nesting, title, [node], binds=binds)


def field_text(node: SgNode, field: str) -> str:
    child = node.field(field)
    if not child:
        return ""
    return child.text()


def fields(node: SgNode, *names: str) -> list[SgNode]:
    return [child for name in names for child in node.field_children(name)]


def code_in(node: SgNode) -> list[SgNode]:
    return [child for child in node.named_children() if "comment" not in child.kind()]


def branches(node: SgNode, blocks: list[SgNode], nesting: Nesting) -> Iterator[Body]:
    """Split the blocks of a loop or a condition. The rest of it is part of each test inside."""
    holes = set(blocks)
    for number, block in enumerate(blocks):
        condition = Definition(CodePart.HEADER, nesting, "", [node], holes, detail=f"branch {number}")
        yield Body(code_in(block), nesting.inside(condition=condition))
