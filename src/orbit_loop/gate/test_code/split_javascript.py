"""Split JavaScript and TypeScript into their definitions."""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from orbit_loop.gate import syntax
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
from orbit_loop.gate.test_code.expressions import FUNCTIONS, Chain, bare, chain_of, string_value

DEFAULT_EXPORT = "default"

_SUITE = re.compile(r"(\w+\.)?([xf]?describe|x?context|suite)(\.\w+)*")
_TEST = re.compile(r"(\w+\.)?([xf]?it|x?test|specify|tape?|step|bench)(\.\w+)*")
_HOOK = re.compile(r"(\w+\.)?((before|after)(Each|All)?|setup|teardown)")
_HAS_TESTS = re.compile(r"""(?<![.\w])(it|test|describe)(\.\w+)*\(|\.(test|step)\(\s*["'`]""")
_REQUIRE = re.compile(r"""(await\s+import|require)\(\s*["'][^"']*["']\s*\)(\.\w+)*""")
_LEAVES_EARLY = re.compile(r"(if\s*\(.{0,200}?\)[\s{]*)?(return|continue|break)\b", re.DOTALL)
_MUTATION = re.compile(r"(?:delete\s+)?(\w+)(?:\[|\.length\s*=|\.(?:pop|shift|splice|clear|delete)\()")
_DECLARATIONS = frozenset({"lexical_declaration", "variable_declaration"})


def split(body: Body) -> Iterator[Definition | Body]:
    nesting = body.nesting
    for outer in body.statements:
        node = outer.field("declaration") or outer
        kind = node.kind()
        if kind == "import_statement" or (kind == "export_statement" and not node.field("value")):
            yield Definition(CodePart.IMPORT, nesting, "", [node])
        elif kind in _DECLARATIONS:
            yield from _variables(node, nesting)
        elif kind in ("class_declaration", "abstract_class_declaration"):
            name = field_text(node, "name")
            yield Definition(CodePart.HEADER, nesting, name, [node], set(fields(node, "body")), name)
            for members in fields(node, "body"):
                yield Body(code_in(members), nesting.inside(name))
        elif node.field("name") or kind == "field_definition":
            name = field_text(node, "name") or field_text(node, "property")
            binds = name if kind == "function_declaration" else ""
            yield Definition(CodePart.HELPER, nesting, name, [node], binds=binds)
        elif kind != "empty_statement" and string_value(bare(node)) != "use strict":
            yield from _other(node, nesting)
            if nesting.in_tests and _LEAVES_EARLY.match(node.text()):
                nesting = nesting.inside(condition=statement(node, nesting))
        if outer != node and outer.text().startswith("export default"):
            yield Definition(CodePart.HELPER, nesting, DEFAULT_EXPORT, [node])


def _variables(declaration: SgNode, nesting: Nesting) -> Iterator[Definition]:
    for variable in code_in(declaration):
        name = field_text(variable, "name")
        if _REQUIRE.fullmatch(field_text(variable, "value")):
            yield Definition(CodePart.IMPORT, nesting, "", [variable])
        else:
            # Inside a loop or a condition, the name belongs to that block alone.
            is_in_a_block = any(not condition.title for condition in nesting.conditions)
            title = " ".join(name.split())
            yield Definition(CodePart.HELPER, nesting, title, [variable], binds="" if is_in_a_block else name)


def _other(node: SgNode, nesting: Nesting) -> Iterator[Definition | Body]:
    expression = bare(node)
    chain = chain_of(expression)
    if nesting.in_tests and _declares_tests(chain):
        yield from _test_or_suite(node, chain, nesting)
    elif nesting.in_tests and chain.calls and _HOOK.fullmatch(chain.dotted):
        yield Definition(CodePart.HELPER, nesting, chain.dotted, [node])
    elif _REQUIRE.fullmatch(expression.text()):
        yield Definition(CodePart.IMPORT, nesting, "", [node])
    elif nesting.in_tests and _HAS_TESTS.search(node.text()) and _blocks(node):
        yield from branches(node, _blocks(node), nesting)
    elif expression.kind() in ("assignment_expression", "export_statement"):
        yield from _assignment(node, expression, nesting)
    else:
        mutation = _MUTATION.match(node.text())
        yield statement(node, nesting, binds=mutation[1] if mutation else "")


def _assignment(node: SgNode, assignment: SgNode, nesting: Nesting) -> Iterator[Definition]:
    target = field_text(assignment, "left")
    if target not in ("", "module.exports"):
        mutation = _MUTATION.match(node.text())
        yield Definition(CodePart.HELPER, nesting, target, [node], binds=mutation[1] if mutation else target)
        return
    for value in fields(assignment, "right", "value"):
        if value.kind() != "object":
            yield Definition(CodePart.HELPER, nesting, DEFAULT_EXPORT, [value])
            continue
        for member in code_in(value):
            name = field_text(member, "key") or field_text(member, "name")
            if name:
                yield Definition(CodePart.HELPER, nesting, name.strip("\"'"), [member])


def _declares_tests(chain: Chain) -> bool:
    if not chain.calls or chain.start or _HOOK.fullmatch(chain.words[-1]):
        return False
    if not (_TEST.fullmatch(chain.dotted) or _SUITE.fullmatch(chain.dotted)):
        return False
    arguments = chain.calls[-1][1]
    if any(argument.kind() in FUNCTIONS for argument in arguments):
        return True
    # A test may have its function elsewhere, but `pattern.test("text")` is none.
    is_method = len(chain.words) == 2 and chain.words[1] == "test" and chain.words[0] != "Deno"
    has_title = bool(arguments) and arguments[0].kind() in ("string", "template_string", "object")
    return has_title and not (is_method and len(arguments) == 1)


def _test_or_suite(node: SgNode, chain: Chain, nesting: Nesting) -> Iterator[Definition | Body]:
    arguments = chain.calls[-1][1]
    title, title_nodes = _title(arguments[0])
    functions = [argument for argument in arguments if argument.kind() in FUNCTIONS]
    blocks = [block for function in functions for block in fields(function, "body")]
    statements = []
    for block in blocks:
        statements += code_in(block) if block.kind() == "statement_block" else [block]
    header = Definition(CodePart.HEADER, nesting, title, [node], {*title_nodes, *blocks})
    inside = nesting.inside(title, header)
    if len(arguments) == 2 and chain.words[-1] in ("describe", "context", "suite", "test", "it"):
        inside = nesting.inside(title)
    if _SUITE.fullmatch(chain.dotted) and functions:
        yield Body(statements, inside)
        return
    subtests = []
    if any(_HAS_TESTS.search(block.text()) for block in blocks):
        subtests = [inner for inner in statements if _declares_tests(chain_of(inner))]
    yield Definition(CodePart.TEST, nesting, title, [node], {*title_nodes, *subtests})
    yield Body(subtests, inside)


def _title(first: SgNode) -> tuple[str, list[SgNode]]:
    """Return a test's title and the node that holds it. Deno also takes it from an object or a function."""
    if first.kind() == "object":
        named = [pair for pair in code_in(first) if field_text(pair, "key") == "name"]
        first = next((value for pair in named for value in fields(pair, "value")), first)
    if first.kind() in ("string", "template_string"):
        return syntax.unquoted(first.text()), [first]
    if first.kind() in FUNCTIONS or first.kind() == "object":
        return field_text(first, "name") or "<anonymous>", fields(first, "name")
    return " ".join(first.text().split()), [first]


def _blocks(node: SgNode) -> list[SgNode]:
    """Return the outermost blocks of a statement that hold tests."""
    blocks = []
    pending = [node]
    while pending:
        inner = pending.pop()
        if inner.kind() != "statement_block":
            pending += reversed(inner.named_children())
        elif _HAS_TESTS.search(inner.text()):
            blocks.append(inner)
    return blocks
