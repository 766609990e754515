"""Split Python source into its definitions."""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from orbit_loop.gate.test_code.definitions import (
    Body,
    CodePart,
    Definition,
    Nesting,
    branches,
    code_in,
    field_text,
    fields,
    statement,
)
from orbit_loop.gate.test_code.shapes import is_docstring

_COMPOUND = frozenset({"if_statement", "try_statement", "with_statement"})
_CLAUSES = frozenset({"elif_clause", "else_clause", "except_clause", "finally_clause"})
_SHARES_ITS_NAME = re.compile(r"@[\w.]*\b(overload|setter|getter|deleter|register)\b")
_MUTATION = re.compile(r"(?:del +([\w.]+)|(\w+)(?:\[|\.(?:pop|clear|remove|discard|update|popitem)\())")


def split(body: Body) -> Iterator[Definition | Body]:
    nesting = body.nesting
    for node in body.statements:
        kind = node.kind()
        inner = node.field("definition") or node
        if kind.endswith(("import_statement", "import_from_statement")):
            yield Definition(CodePart.IMPORT, nesting, "", [node])
        elif inner.kind() == "function_definition":
            yield _function(node, inner, nesting)
        elif inner.kind() == "class_definition":
            yield from _class(node, inner, nesting)
        elif kind in _COMPOUND and re.search(r"(?m)^[ \t]*(async def|def|class|import|from) ", node.text()):
            yield from _compound(node, nesting)
        elif kind != "pass_statement" and not is_docstring(node):
            yield _simple(node, nesting)


def _function(node: SgNode, function: SgNode, nesting: Nesting) -> Definition:
    name = field_text(function, "name")
    decorators = [child.text() for child in node.children() if child.kind() == "decorator"]
    is_fixture = any(re.match(r"@[\w.]*fixture", decorator) for decorator in decorators)
    binds = name
    if name == "_" or any(_SHARES_ITS_NAME.match(decorator) for decorator in decorators):
        binds = ""
    if nesting.in_tests and name.startswith("test") and not is_fixture:
        return Definition(CodePart.TEST, nesting, name, [node], set(fields(function, "name")), binds)
    return Definition(CodePart.HELPER, nesting, name, [node], binds=binds)


def _class(node: SgNode, inner: SgNode, nesting: Nesting) -> Iterator[Definition | Body]:
    name = field_text(inner, "name")
    bases = field_text(inner, "superclasses").strip("()")
    holes = set(fields(inner, "body"))
    if bases in ("", "object"):
        holes.update(fields(inner, "superclasses"))
    # Any other class is collected or not by its name, so a new name is a change.
    if name.startswith("Test") or "Test" in bases:
        holes.update(fields(inner, "name"))
    header = Definition(CodePart.HEADER, nesting, name, [node], holes, name)
    yield header
    inside = nesting.inside(name, header)
    if name.startswith("Test") and bases in ("", "object") and node == inner:
        inside = nesting.inside(name)
    for block in fields(inner, "body"):
        yield Body(code_in(block), inside)


def _compound(node: SgNode, nesting: Nesting) -> Iterator[Definition | Body]:
    clauses = [node, *[child for child in node.children() if child.kind() in _CLAUSES]]
    blocks = [child for clause in clauses for child in clause.children() if child.kind() == "block"]
    return branches(node, blocks, nesting)


def _simple(node: SgNode, nesting: Nesting) -> Definition:
    for assignment in code_in(node)[:1]:
        target = field_text(assignment, "left")
        if assignment.kind() == "assignment" and "[" not in target:
            return Definition(CodePart.HELPER, nesting, target, [node], binds=target)
    mutation = _MUTATION.match(node.text())
    if mutation:
        return statement(node, nesting, binds=mutation[1] or mutation[2])
    return statement(node, nesting)
