"""Read calls and names in the same way in every language."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from ast_grep_py import SgNode

from orbit_loop.gate.test_code.definitions import code_in, fields

CALLS = frozenset(
    """call call_expression new_expression method_invocation object_creation_expression macro_invocation
    invocation_expression""".split()
)
MEMBERS = frozenset(
    "attribute member_expression selector_expression field_expression field_access scoped_identifier".split()
)
FUNCTIONS = frozenset(
    """function_definition lambda arrow_function function_expression function_declaration generator_function
    method_definition func_literal method_declaration function_item closure_expression lambda_expression
    """.split()
)
_SEE_THROUGH = frozenset(
    """parenthesized_expression await await_expression non_null_expression generic_function generic_type
    expression_statement expression_list""".split()
)


class Chain(NamedTuple):
    """`expect(a).not.toBe(b)` has the words expect, not and toBe, and the calls expect and toBe."""

    words: list[str]
    calls: list[tuple[str, list[SgNode]]]  # each with its arguments
    start: SgNode | None  # what the chain hangs on, if that is no name

    @property
    def dotted(self) -> str:
        return ".".join(self.words)

    @property
    def arguments(self) -> list[SgNode]:
        return [argument for _, arguments in self.calls for argument in arguments]


def bare(node: SgNode) -> SgNode:
    """Return the expression inside any parentheses and `await`."""
    while node.kind() in _SEE_THROUGH:
        inner = code_in(node)
        if not inner or (node.kind() == "expression_list" and len(inner) > 1):
            break
        node = inner[0]
    return node


def chain_of(outermost: SgNode) -> Chain:
    words: list[str] = []
    calls: list[tuple[int, list[SgNode]]] = []
    node: SgNode | None = outermost
    while node:
        node = bare(node)
        kind = node.kind()
        if kind in CALLS:
            calls.append((len(words), _arguments(node)))
            if kind == "method_invocation":
                words += [name.text() for name in fields(node, "name")]
                node = node.field("object")
            else:
                node = next(iter(fields(node, "function", "constructor", "macro", "type")), None)
        elif kind in MEMBERS and len(code_in(node)) > 1:
            parts = code_in(node)
            words.append(parts[-1].text())
            node = parts[0]
        elif node.is_leaf() and node.text().replace("$", "_").isidentifier():
            words.append(node.text())
            node = None
        else:
            break
    named = [("".join(words[place : place + 1]), arguments) for place, arguments in reversed(calls)]
    return Chain(words[::-1], named, node)


def _arguments(call: SgNode) -> list[SgNode]:
    listed = call.field("arguments")
    if listed and listed.kind() in ("arguments", "argument_list"):
        return code_in(listed)
    if listed:
        return [listed]
    return [child for child in call.children() if child.kind() == "token_tree"]


def names_in(nodes: Iterable[SgNode], holes: Collection[SgNode] = ()) -> set[str]:
    """Return the names that code uses.

    A member is `.name`, what is called is also `name()`, and a relative path in JavaScript is `module:name`.
    """
    names = set()
    pending = list(nodes)[::-1]
    previous = ""
    while pending:
        node = pending.pop()
        if holes and node in holes:
            continue
        children = node.children()
        if node.kind() == "keyword_argument":
            children = children[1:]
        if children:
            pending += reversed(children)
            continue
        kind = node.kind()
        if kind.endswith(("identifier", "identifier_pattern")):
            word = node.text()
            if previous in (".", "::", "?."):
                names.add(f".{word}")
            else:
                names.add(word)
            previous = f"{word}()"
            continue
        if kind == "string_fragment" and node.text().startswith(("./", "../")):
            names.add(f"module:{module_name(node.text())}")
        if kind == "(" and previous.endswith("()"):
            names.add(previous)
        previous = kind
    return names


def word_of(name: str) -> str:
    return name.strip(".()")


def string_value(node: SgNode) -> str | None:
    if "string" not in node.kind():
        return None
    return re.sub(r"^\w*", "", node.text()).strip("\"'`")


def module_name(path: str) -> str:
    """Return the last word of a path or an import. A folder's index file has the folder's name."""
    steps = [step.partition(".")[0] for step in path.split("/")]
    named = [step for step in steps if step not in ("", "index", "src", "lib", "mod", "__init__")]
    return "".join(named[-1:])
