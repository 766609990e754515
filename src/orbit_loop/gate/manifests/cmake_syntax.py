"""Read a CMake file as a tree of commands, and write it again without its comments and layout."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_TOKEN = re.compile(
    r"""\#?\[(=*+)\[.*?(?:\]\1\]|\Z) | \#[^\n]*
    | [()] | (?:"(?:[^"\\]|\\.)*+"? | \\. | [^\s()\#"\\])++""",
    re.VERBOSE | re.DOTALL,
)
_BLOCKS = ("if", "foreach", "while", "function", "macro", "block")
BRANCHES = ("elseif", "else")


class Statement(NamedTuple):
    """A command, or a block with its body. The body of an `if` ends with its other branches."""

    name: str
    arguments: tuple[str, ...]  # as written, with their quotes
    body: tuple["Statement", ...] = ()

    @property
    def is_block(self) -> bool:
        return self.name in _BLOCKS or self.name in BRANCHES

    @property
    def words(self) -> list[str]:
        return [argument.strip('"') for argument in self.arguments]


def parse(text: str) -> tuple[Statement, ...]:
    return _body(_commands(text), closer=None)


def render(statements: Iterable[Statement]) -> str:
    lines = []
    for statement in statements:
        lines.append(f"{statement.name}({' '.join(statement.arguments)})\n{render(statement.body)}")
        if statement.name in _BLOCKS:
            lines.append(f"end{statement.name}()\n")
    return "".join(lines)


def walk(statements: Iterable[Statement]) -> Iterator[Statement]:
    for statement in statements:
        yield statement
        yield from walk(statement.body)


def _commands(text: str) -> Iterator[Statement]:
    tokens = (match[0] for match in _TOKEN.finditer(text) if not match[0].startswith("#"))
    for name in tokens:
        if next(tokens, "") != "(":
            raise ValueError(f"{name} is not a command.")
        arguments = []
        depth = 1
        for token in tokens:
            depth += (token == "(") - (token == ")")
            if not depth:
                break
            arguments.append(token)
        if depth:
            raise ValueError(f"{name} is not closed.")
        yield Statement(name.lower(), tuple(arguments))


def _body(commands: Iterator[Statement], closer: str | None) -> tuple[Statement, ...]:
    body: list[Statement] = []
    for command in commands:
        if command.name == closer:
            return tuple(body)
        if command.name in BRANCHES:
            return (*body, command._replace(body=_body(commands, "endif")))
        if command.name in _BLOCKS:
            command = command._replace(body=_body(commands, f"end{command.name}"))
        body.append(command)
    if closer:
        raise ValueError(f"{closer} is missing.")
    return tuple(body)
