"""The shape of a piece of code: its syntax tree without comments, docstrings, layout or type annotations."""

import ast
import re
import warnings
from collections.abc import Collection, Sequence
from functools import lru_cache

from ast_grep_py import SgNode

from orbit_loop.gate import syntax

# The tree holds what these say, and formatters add and drop them.
_PUNCTUATION = frozenset({",", "(", ")", "\n", "line_continuation", "empty_statement"})
_OPTIONAL_SEMICOLONS = frozenset({*syntax.JAVASCRIPT, "go", "python", "bash"})
_WRAPPERS = frozenset(
    "parenthesized_expression formal_parameters required_parameter typed_parameter statement_list".split()
)
_TYPESCRIPT_CASTS = frozenset({"as_expression", "satisfies_expression", "non_null_expression"})
_SAME_KIND = {
    "typed_default_parameter": "default_parameter",
    "pattern_list": "tuple_pattern",
    "expression_list": "tuple",
}
# Comments that a compiler or the system reads.
_DIRECTIVE = re.compile(r"//go:(build|embed|linkname)|// \+build|#!/")
_PLAIN_STRING = re.compile(r"""["'][^"'\\\n]*["']""")


class Shape:
    """Two shapes are the same if their keys are."""

    __slots__ = ("key", "kind", "node", "parts", "text")

    def __init__(
        self, kind: str, text: str = "", parts: Sequence["Shape"] = (), node: SgNode | None = None
    ) -> None:
        self.kind = kind
        self.text = text
        self.parts = parts
        self.node = node
        self.key: int = hash((kind, text, *[part.key for part in parts]))


def shape_of(
    nodes: Sequence[SgNode], language: str, holes: Collection[SgNode] = (), keep_types: bool = False
) -> Shape:
    """Return one shape with a part for each of `nodes`. The `holes` are left out wherever they are."""
    built: list[list[Shape]] = [[]]
    pending: list[tuple[SgNode, str, bool]] = [(node, node.kind(), False) for node in reversed(nodes)]
    while pending:
        node, kind, is_complete = pending.pop()
        if is_complete:
            parts = built.pop()
            built[-1] += _joined(node, kind, parts)
        elif holes and node in holes:
            continue
        elif "comment" in kind:
            if _DIRECTIVE.match(node.text()):
                built[-1].append(Shape("directive", node.text().strip()))
        elif "string" in kind or "heredoc_body" in kind:
            built[-1].append(_string(node, kind, language))
        elif node.is_leaf():
            built[-1].append(_leaf(kind, node.text()))
        else:
            built.append([])
            pending.append((node, kind, True))
            for child, child_kind in reversed(_children(node, kind, language, keep_types)):
                pending.append((child, child_kind, False))
    return Shape("code", parts=built[0])


def is_docstring(statement: SgNode) -> bool:
    parts = statement.named_children()
    if statement.kind() != "expression_statement" or len(parts) != 1:
        return False
    return parts[0].kind() == "string" and not parts[0].find(kind="interpolation")


@lru_cache(maxsize=4096)
def _leaf(kind: str, text: str) -> Shape:
    if kind == "preproc_arg":  # the grammar of C leaves a macro's comment in it
        text = re.sub(r'//[^"/]*$', "", text)
    return Shape(kind, text.strip())


def _children(node: SgNode, kind: str, language: str, keep_types: bool) -> list[tuple[SgNode, str]]:
    children = [(child, child.kind()) for child in node.children()]
    if kind in ("token_tree", "subscript", "slice", "for_clause"):
        return children
    dropped = set(_PUNCTUATION)
    if language in _OPTIONAL_SEMICOLONS and kind != "for_statement":
        dropped.add(";")
    if language == "python":
        if kind in ("module", "block"):
            children = [(child, kind) for child, kind in children if not is_docstring(child)]
        dropped.add("pass_statement")
        if not keep_types:
            dropped.update(("type", ":", "->"))
    elif language in syntax.JAVASCRIPT and not keep_types:
        if kind in _TYPESCRIPT_CASTS:
            return children[:1]
        # Type arguments stay, because a test of types states its expectations in them.
        dropped.update(("type_annotation", "type_parameters"))
    return [(child, kind) for child, kind in children if kind not in dropped]


def _joined(node: SgNode, kind: str, parts: list[Shape]) -> list[Shape]:
    if kind in _WRAPPERS or (kind in _TYPESCRIPT_CASTS and len(parts) == 1):
        return parts
    if kind == "expression_statement" and not parts:
        return []
    if kind == "token_tree":
        parts = _macro_arguments(parts)
    elif kind == "pair" and parts and parts[0].kind == "property_identifier":
        parts[0] = Shape("string", parts[0].text)  # formatters add and drop the quotes of a key
    return [Shape(_SAME_KIND.get(kind, kind), parts=parts, node=node)]


def _macro_arguments(tokens: list[Shape]) -> list[Shape]:
    """Group the tokens of a Rust macro by their commas, since the grammar does not."""
    arguments: list[list[Shape]] = [[]]
    for token in tokens[1:-1]:
        if token.kind == ",":
            arguments.append([])
        else:
            arguments[-1].append(token)
    return [*tokens[:1], *[Shape("argument", parts=argument) for argument in arguments if argument]]


def _string(node: SgNode, kind: str, language: str) -> Shape:
    text = node.text()
    if language == "python":
        return Shape("string", _python_value(text))
    if kind == "string" and language in syntax.JAVASCRIPT:
        return Shape(kind, syntax.unquoted(text))
    if kind == "template_string":
        tag = node.prev()
        if tag and tag.text().endswith(".each"):
            rows = [re.split(r"\s*\|\s*", line.strip()) for line in text[1:-1].split("\n") if line.strip()]
            return Shape(kind, parts=[Shape("row", "|".join(row)) for row in rows], node=node)
    return Shape(kind, text)


def _python_value(literal: str) -> str:
    if _PLAIN_STRING.fullmatch(literal):
        return repr(literal[1:-1])
    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.parse(f"({literal})", mode="eval").body
        if isinstance(value, ast.Constant):
            return repr(value.value)
        return ast.dump(value)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return literal
