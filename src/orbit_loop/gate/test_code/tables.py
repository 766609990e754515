"""Tell whether a definition only gained rows in its tables of cases."""

import re
from collections.abc import Sequence

from ast_grep_py import SgNode

from orbit_loop.gate.test_code.definitions import CodePart, Definition, field_text, fields
from orbit_loop.gate.test_code.expressions import CALLS, FUNCTIONS, chain_of
from orbit_loop.gate.test_code.shapes import Shape
from orbit_loop.gate.test_code.sources import SourceFile

_LISTS = frozenset(
    """list tuple set dictionary array object literal_value array_expression array_initializer
    element_value_array_initializer template_string token_tree""".split()
)
_SUBSCRIPTS = frozenset({"subscript", "subscript_expression", "index_expression"})
_ENDS_THE_ROWS = _LISTS | _SUBSCRIPTS | FUNCTIONS | {"comparison_operator"}
_LOOPS = frozenset(
    "for_statement for_in_statement range_clause for_expression enhanced_for_statement".split()
)
_ASSIGNMENTS = frozenset(
    """assignment variable_declarator short_var_declaration var_spec let_declaration const_item static_item
    init_declarator""".split()
)
_TAKES_ROWS = re.compile(r"parametrize|parameterized|expand|fixture|each|for|forEach|for_each|\w+Source")
_KEEPS_ROWS = re.compile(
    r"enumerate|zip|sorted|list|tuple|dict|product|chain|items|keys|values|entries|freeze|concat"
    r"|iter|into_iter|copied|cloned|vec|of|asList|stream"
)
_ROW_ATTRIBUTE = re.compile(r"#\[(test_)?case\b")
_NAMES_CASES = re.compile(r"(?i)case|table|tests|params|examples|rows|vectors|scenarios")
_NAMES_AN_EXPECTATION = re.compile(r"(?i)expect|want|allow|ignore|skip|exclude|xfail|known")
_ASSERTS = re.compile(r"(?i)(\w+\.)?(assert|expect|require|\w*equal)")
_MAX_USES = 200
_MAX_CLIMB = 16


def only_gains_rows(old: Definition, new: Definition, source: SourceFile) -> bool:
    pending = [(old.shape, new.shape)]
    while pending:
        before, after = pending.pop()
        if before.key == after.key:
            continue
        if (before.kind, before.text) != (after.kind, after.text):
            return False
        if len(before.parts) == len(after.parts):
            pending += zip(before.parts, after.parts, strict=True)
            continue
        added = _added_rows(before.parts, after.parts)
        if not added:
            return False
        if all(row.node and _ROW_ATTRIBUTE.match(row.node.text()) for row in added):
            continue
        if not after.node or not _is_table(after.node, new, source):
            return False
    return True


def _added_rows(old: Sequence[Shape], new: Sequence[Shape]) -> list[Shape]:
    """Return the new rows, or none if an old row is missing or is overridden by a new one."""
    added = []
    kept = 0
    for row in new:
        if kept < len(old) and old[kept].key == row.key:
            kept += 1
        else:
            added.append(row)
    keys = {row.parts[0].key for row in old if row.kind == "pair"}
    for row in added:
        if row.kind == "pair" and row.parts[0].key in keys:
            return []
        if keys and row.kind in ("dictionary_splat", "spread_element"):
            return []
    if kept < len(old):
        return []
    return added


def _is_table(node: SgNode, definition: Definition, source: SourceFile) -> bool:
    if node.kind() == "argument_list":  # Java writes a list as a call
        call = node.parent()
        if not call or field_text(call, "name") not in ("of", "asList"):
            return False
        if field_text(call, "object") == "Arguments":
            return False
    elif node.kind() not in _LISTS:
        return False
    user = _user_of(node)
    if not user:
        return False
    if user.kind() == "return_statement":
        return (
            definition.language == "java" and definition.part is CodePart.HELPER and "Stream" in user.text()
        )
    if user.kind() not in _ASSIGNMENTS:
        return True
    targets = fields(user, "left", "name", "pattern", "declarator")
    return bool(targets) and _names_a_table(targets[0], definition, source)


def _names_a_table(target: SgNode, definition: Definition, source: SourceFile) -> bool:
    name = target.text().partition("[")[0]
    if _NAMES_AN_EXPECTATION.search(name):
        return False
    uses = source.uses.get(name, [])
    if definition.title != name and len(uses) > 2:
        uses = [use for use in definition.nodes[-1].find_all(kind="identifier") if use.text() == name]
    if len(uses) > _MAX_USES or any(_is_in_an_assertion(use) for use in uses):
        return False
    if _NAMES_CASES.search(name) and definition.title == name:
        return True
    users = [_user_of(use) for use in uses]
    return any(user and user.kind() not in (*_ASSIGNMENTS, "return_statement") for user in users)


def _user_of(node: SgNode) -> SgNode | None:
    """Return the loop, parametrizing call, assignment or return that takes the rows of `node` as they are."""
    for _ in range(_MAX_CLIMB):
        parent = node.parent()
        if not parent:
            return None
        kind = parent.kind()
        if kind in _LOOPS:
            return parent if node in fields(parent, "right", "value") else None
        if kind in _ASSIGNMENTS or kind == "return_statement":
            return parent
        if kind in CALLS or kind == "annotation":
            callee = field_text(parent, "name") or "".join(chain_of(parent).words[-1:])
            if _TAKES_ROWS.fullmatch(callee):
                return None if _is_in_an_assertion(parent) else parent
            if not _KEEPS_ROWS.fullmatch(callee):
                return None
        elif kind in _ENDS_THE_ROWS or kind.endswith(("statement", "block", "comprehension")):
            return None
        node = parent
    return None


def _is_in_an_assertion(node: SgNode) -> bool:
    for _ in range(_MAX_CLIMB):
        parent = node.parent()
        if not parent or parent.kind().endswith("block"):
            return False
        if parent.kind() in _SUBSCRIPTS:
            return False  # one row of it is
        if parent.kind() == "assert_statement":
            return True
        if parent.kind() in CALLS and _ASSERTS.match(chain_of(parent).dotted):
            return True
        node = parent
    return False
