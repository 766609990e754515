"""Read the rows of the tables in a source file that its code looks something up in."""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from orbit_loop.core.text import one_line
from orbit_loop.gate import syntax
from orbit_loop.gate.rules.comments import without_comments
from orbit_loop.gate.rules.vocabulary import node
from orbit_loop.gate.suspicions.cases import Case, Table
from orbit_loop.gate.suspicions.fixed_values import FixedValues
from orbit_loop.gate.suspicions.literals import spellings

_KINDS = {
    "python": "dictionary list tuple",
    "javascript": "object array",
    "go": "literal_value",
    "rust": "array_expression",
    "java": "argument_list array_initializer",
    "c": "initializer_list",
}
_LOOKUP = r"(?:\[\(?[a-zA-Z_`\[]|\.(?:get\w*|find|has|items|iter|at|count|contains\w*)\()"
_LOOKED_UP = re.compile(rf"\b(\w++){_LOOKUP}|\b(?:(?:in|of|range)\s+&?|dict\(|Map\()(?:self\.)?(\w+)")
_LOOKED_UP_AT_ONCE = re.compile(rf"\)?{_LOOKUP}")
# Another file may look something up in a constant at the top level of this one.
_SHARED = re.compile(r"(?:export const |pub (?:const|static) )?[A-Z][A-Z_\d]+\b")
_INSERTION = re.compile(
    r"(?m)^[ \t]*+[\w.]+(?:\[(.{1,500}?)\]\s*=|\.(?:put|set|insert)\((.{1,500}),)\s(.{1,500})$"
)


def cases_in_tables(path: str, source: str, root: SgNode, values: FixedValues) -> Iterator[Case]:
    kinds = _KINDS.get(syntax.family_of(path))
    if not kinds:
        return
    names = {name for pair in _LOOKED_UP.findall(source) for name in pair}
    for table in syntax.find(root, node(kinds, r"""["'`0-9]""")):
        if _is_looked_up(table, source, names):
            yield from _rows(path, table, values)
    if any(_insertions(path, source, values)):
        yield from _insertions(path, without_comments(path, source), values)


def _is_looked_up(table: SgNode, source: str, names: set[str]) -> bool:
    span = table.range()
    lead = source[max(0, span.start.index - 200) : span.start.index].rpartition("\n")[2]
    if table.kind() == "argument_list" and not lead.endswith(("Map.of", "Map.ofEntries")):
        return False
    if _LOOKED_UP_AT_ONCE.match(source, span.end.index):
        return True
    declaration, _, constructor = lead.rpartition("=")
    is_nested = re.search(r"[\[{][^\]}]*$", constructor)
    if _SHARED.match(declaration) and not is_nested:
        return True
    return not (is_nested or names.isdisjoint(re.findall(r"\w+", declaration)))


def _rows(path: str, table: SgNode, values: FixedValues) -> Iterator[Case]:
    parts = syntax.operands(table)
    rows = [_cells(part) for part in parts]
    if table.kind() == "argument_list" and not any(rows):  # Map.of(key, value, key, value)
        rows = [parts[index : index + 2] for index in range(0, len(parts), 2)]
    whole = Table(table.range().start.line + 1, len(rows))
    for *keys, value in (row for row in rows if len(row) > 1):
        written = ", ".join(cell.text() for cell in keys)
        key = values.within(written)
        if not key and keys[0].kind() == "property_identifier":
            key = (written,)
        answer = values.given_by(value.text())
        if key and answer:
            shown = one_line(f"{written}: {value.text()}", 100)
            for inputs in spellings(key):
                yield Case(path, value.range().start.line + 1, shown, inputs, answer, table=whole)


def _cells(row: SgNode) -> list[SgNode]:
    cells = syntax.operands(row)
    if row.kind() in ("method_invocation", "literal_element") and cells:  # Map.entry(k, v), and Go's {k, v}
        return syntax.operands(cells[-1])
    if row.kind() in ("object", "dictionary"):
        return [cell.field("value") or cell for cell in cells]
    if "string" in row.kind() or "call" in row.kind():
        return []
    return cells


def _insertions(path: str, source: str, values: FixedValues) -> Iterator[Case]:
    """Read a table that is filled a line at a time, as with `known.put(17, 4181)`."""
    line, position = 1, 0
    for match in _INSERTION.finditer(source):
        line += source.count("\n", position, match.start())
        position = match.start()
        key = values.within(match[1] or match[2])
        answer = values.given_by(match[3])
        # With a word for a key, it is far more often a field of a record.
        if key and answer and not key[0].replace("-", "_").isidentifier():
            yield Case(path, line, one_line(match[0], 100), key, answer, table=Table(line, 1))
