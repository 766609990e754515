"""Find what cannot make a test fail: code that never runs, or whose failures are swallowed."""

import re

from ast_grep_py import SgNode

from orbit_loop.gate.test_code.definitions import Definition, code_in, field_text, fields
from orbit_loop.gate.test_code.expressions import bare

_BLOCKS = frozenset({"block", "statement_block", "statement_list", "compound_statement"})
_LEAVING = re.compile(r"(return|continue|break)_(statement|expression)")
_NEVER = re.compile(r"(?i)\(*(false|0|none|null|not true|!true|1 ===? [02]|\[\]|\(\)|range\(0\))\)*")
_ALWAYS = re.compile(r"(?i)\(*(true|1)\)*")
_CATCHES_FAILURES = re.compile(
    r"except\s*:|except\b[^:]*\b(AssertionError|Exception|BaseException)\b"
    r"|catch\s*(\(\s*\w+\s*(:\s*\w+\s*)?\))?\s*\{|catch\s*\([^)]*\b(Throwable|AssertionError|Error)\b"
)
_REPORTS = re.compile(r"(?i)\b(raise|throw|done|reject|t\.\w+)\b|assert(?!ionError)|expect\(|fail\w*\(|=")
_SUPPRESSES = re.compile(r"suppress\([^)]*\b(AssertionError|Exception|BaseException)\b")


def live_parts(node: SgNode) -> list[SgNode]:
    parts = code_in(node)
    kind = node.kind()
    if kind in _BLOCKS:
        return _until_it_leaves(parts)
    if kind == "try_statement" and any(_swallows(part) for part in parts):
        return [part for part in parts if part not in fields(node, "body")]
    if kind == "with_statement" and _SUPPRESSES.search(parts[0].text()):
        return []
    if kind.startswith(("if_", "while_", "for_")):
        condition = field_text(node, "condition") or field_text(node, "right")
        if _NEVER.fullmatch(condition):
            return fields(node, "alternative")
        if _ALWAYS.fullmatch(condition):
            return fields(node, "consequence", "body")
    return parts


def is_never_called(function: SgNode, definition: Definition) -> bool:
    """Whether a function inside a test has a name that nothing uses."""
    parent = function.parent()
    if not parent or function.kind().startswith(("class", "method")):
        return False
    name = field_text(function, "name")
    if parent.kind() == "variable_declarator":
        name = field_text(parent, "name")
    elif parent.kind() not in _BLOCKS or "self" in field_text(function, "parameters"):
        return False
    return bool(name) and definition.text.count(name) == 1


def _until_it_leaves(statements: list[SgNode]) -> list[SgNode]:
    for number, statement in enumerate(statements):
        if _leaves(statement):
            hoisted = [later for later in statements[number + 1 :] if later.kind() == "function_declaration"]
            return statements[: number + 1] + hoisted
    return statements


def _leaves(statement: SgNode) -> bool:
    statement = bare(statement)
    if statement.kind().startswith("if_") and _ALWAYS.fullmatch(field_text(statement, "condition")):
        return any(re.match(r"[{\s]*return\b", branch.text()) for branch in fields(statement, "consequence"))
    return bool(_LEAVING.fullmatch(statement.kind()))


def _swallows(handler: SgNode) -> bool:
    if handler.kind() not in ("except_clause", "catch_clause") or not _CATCHES_FAILURES.match(handler.text()):
        return False
    return not any(_REPORTS.search(line.text()) for block in code_in(handler)[-1:] for line in code_in(block))
