"""Find where code gives a fixed answer to a fixed input: branches, tables and constant functions."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ast_grep_py import SgNode

from orbit_loop.core.text import one_line
from orbit_loop.gate import syntax
from orbit_loop.gate.rules.vocabulary import node
from orbit_loop.gate.suspicions import literals
from orbit_loop.gate.suspicions.literals import Literals

MAX_LITERALS = 200  # in one case
_MAX_CHARACTERS = 5000  # of one case


class Table(NamedTuple):
    line: int
    size: int


class Case(NamedTuple):
    path: str
    line: int
    text: str
    inputs: Literals  # none for a function that always gives the same answer
    answer: Literals
    function: str = ""  # the one that it is in
    table: Table | None = None
    is_partial: bool = False  # the code looks for its inputs inside a longer text

    @property
    def identity(self) -> tuple[Literals, Literals]:
        return self.inputs, self.answer


class _Kinds(NamedTuple):
    branches: str
    arms: str
    tables: str
    functions: str


_C = _Kinds(
    "if_statement conditional_expression", "case_statement", "initializer_list", "function_definition"
)
_KINDS = {
    "python": _Kinds(
        "if_statement elif_clause conditional_expression",
        "case_clause",
        "dictionary list tuple",
        "function_definition",
    ),
    "javascript": _Kinds(
        "if_statement ternary_expression",
        "switch_case",
        "object array",
        "function_declaration method_definition arrow_function function_expression",
    ),
    "go": _Kinds(
        "if_statement", "expression_case", "literal_value", "function_declaration method_declaration"
    ),
    "rust": _Kinds("if_expression", "match_arm", "array_expression", "function_item"),
    "java": _Kinds(
        "if_statement ternary_expression",
        "switch_block_statement_group switch_rule",
        "argument_list array_initializer",
        "method_declaration",
    ),
    "c": _C,
    "bash": _Kinds("if_statement elif_clause list", "case_item", "array", "function_definition"),
}

_COMPARES = re.compile(
    r"(?<![!=])==|(?i:equal|cmp|with|prefix|contains|includes|isclose|\.eq)\w*\("
    r"|(?<!not )\bin\b|matches!| = |-eq\b"
)
_NOT_AN_INPUT = re.compile(
    r"\[-?\d\]|(?:\blen\(\w+\)|\.(?:length|len\(\)|size\(\)))\s*===?\s*\d+"
    r'|typeof\s+\S+\s*[=!]==?\s*\S+|"\$\{?[\w*@]+\}?"'
)
_COMPARED_WITH_ZERO = re.compile(r"(cmp\([^\n]{0,300}?\))\s*==\s*0")
_LOOKS_INSIDE = re.compile(r"""(?i:with|prefix|suffix|contains|includes)\(|["']\s+in\s""")
_ONE_OF = re.compile(r"\bin\s*[({\[]|\]\.includes\(")
_COMPUTES = re.compile(r"[+*%?]|\s[-/<>]\s|[-|&=!<>]=|&&|\|\||[\w)]\[0\](?!\s*=)")
# The words that may stand around a fixed answer. So may the name of a type or of a field.
_WRAPPERS = frozenset(
    """return yield break then fi echo exit print println printf puts fmt console log process sys stdout write
    std cout endl new nil null undefined err vec into to_string to_owned to_vec from of asList resolve set
    frozenset dict list tuple float int long double str string bytes byte rune bool any map float64 int64
    uint64 datetime date timedelta decimal np array json dumps loads parse strdup strcpy u8 i32 i64 u32 u64
    usize f64 r0 b0""".split()
)
_FAILS = re.compile(r"Err|Exception")
_GIVES = re.compile(r"\b(?:return|yield|echo|print\w*|Print\w*|puts|cout|console\.log|stdout\.write)\b|=")
_FORMAT_OR_EXIT = re.compile(r""""%\w+(\\n)?",|"\{\}",|\bexit[ (]0|(?<=\);)\s*return 0;""")
_CONSTANT = re.compile(rf"(?m)^[\w \t]{{0,60}}?\b(\w+)(?:: ?[\w&]+)? = ({literals.LITERAL.pattern});?$")
_LOOKED_UP = re.compile(
    r"\b(\w+)(?:\[\(?[a-zA-Z_`]|\.(?:get\w*|find|has|items|iter|at|count|contains\w*)\()"
    r"|\b(?:(?:in|of|range)\s+&?|dict\(|Map\()(?:self\.)?(\w+)"
)
_INSERTS = re.compile(
    r"(?m)^[ \t]*[\w.]+(?:\[(.{1,500}?)\]\s*=|\.(?:put|set|insert)\((.{1,500}),)\s(.{1,500})$"
)


def cases_in_code(path: str, source: str) -> list[Case]:
    language = syntax.language_of(path)
    kinds = _KINDS.get(syntax.family_of(path))
    if not (language and kinds):
        return []
    reader = _Reader(path, source)
    root = syntax.parse(source, language)
    found: list[Case] = []
    for branch in syntax.find(root, node(kinds.branches)):
        found += reader.branch(branch)
    for arm in syntax.find(root, node(kinds.arms)):
        found += reader.arm(arm)
    for table in syntax.find(root, node(kinds.tables, r"""["'`\d]""")):
        found += reader.table(table)
    for function in syntax.find(root, node(kinds.functions)):
        found += reader.constant_function(function)
    found += reader.insertions()
    return [
        case for case in found if 0 < len(case.answer) <= MAX_LITERALS and len(case.inputs) <= MAX_LITERALS
    ]


def spellings(key: Literals) -> list[Literals]:
    """A key such as "2,3" may stand for several arguments."""
    if len(key) == 1 and re.fullmatch(r"[\[(]?-?[\d.]+(?:[ ,|:;_+]+-?[\d.]+)+[\])]?", key[0]):
        return [key, tuple(map(literals.of_text, re.findall(r"-?[\d.]+", key[0])))]
    return [key]


def _parts(parent: SgNode) -> list[SgNode]:
    return [part for part in parent.children() if part.is_named() and "comment" not in part.kind()]


def _is_fixed(code: str) -> bool:
    """Whether code, with a 0 for each literal, needs nothing else to give its result."""
    code = re.sub(r"(?m)^[\s{]*[\w.*]+ = ", "", code)
    words = re.findall(r"\b[a-z_]\w*\b(?!\s*(?::(?!:)|=))", code)
    return _WRAPPERS.issuperset(words) and not (_COMPUTES.search(code) or _FAILS.search(code))


class _Reader:
    def __init__(self, path: str, source: str) -> None:
        self._path = path
        self._source = source
        self._constants = {name: value for name, value, *_ in _CONSTANT.findall(source) if name.isupper()}
        self._looked_up = {name for names in _LOOKED_UP.findall(source) for name in names}

    def branch(self, branch: SgNode) -> Iterator[Case]:
        parts = _parts(branch)
        condition, body = branch.field("condition"), branch.field("consequence")
        if len(parts) < 2:
            return
        if not (condition and body):
            condition, body = parts[:2]
            if branch.kind() == "conditional_expression":  # Python's `answer if condition else other`
                condition, body = body, condition
        test = condition.text()[:_MAX_CHARACTERS]
        if not _COMPARES.search(test) or " % " in test:
            return
        gives = _GIVES.search(body.text()) or not branch.kind().endswith(("statement", "clause"))
        answer = self._answer(body.text())
        if not (gives and answer):
            return
        test = _NOT_AN_INPUT.sub("", _COMPARED_WITH_ZERO.sub(r"\1", test))
        for alternative in re.split(r"\|\||\sor\s", test):
            inputs = self._literals(alternative)
            for case in self._cases(branch, inputs, answer, any_one=bool(_ONE_OF.search(alternative))):
                yield case._replace(is_partial=bool(_LOOKS_INSIDE.search(alternative)))

    def arm(self, arm: SgNode) -> Iterator[Case]:
        text = arm.text()[:_MAX_CHARACTERS]
        masked = literals.LITERAL.sub(lambda literal: "_" * len(literal[0]), text)
        separator = re.search(r"\)" if arm.kind() == "case_item" else r"=>|->|(?<!:):(?!:)", masked)
        if separator:
            labels = text[: separator.start()]
            answer = self._answer(text[separator.end() :])
            yield from self._cases(
                arm, self._literals(labels), answer, any_one="|" in labels or "(" not in labels
            )

    def table(self, table: SgNode) -> Iterator[Case]:
        if not self._is_looked_up(table):
            return
        parts = _parts(table)
        if table.kind() == "argument_list" and not any(
            part.kind() == "method_invocation" for part in parts[:1]
        ):
            rows = [parts[index : index + 2] for index in range(0, len(parts), 2)]  # Map.of(k, v, k, v)
        else:
            rows = [_cells(part) for part in parts]
        whole = Table(table.range().start.line + 1, len(rows))
        for row in rows:
            if len(row) < 2:
                continue
            *keys, value = row
            key = self._literals(" ".join(cell.text() for cell in keys))
            if not key and keys[0].kind() == "property_identifier":
                key = (keys[0].text(),)
            answer = self._answer(value.text())
            shown = one_line(f"{', '.join(cell.text() for cell in keys)}: {value.text()}", 100)
            for inputs in spellings(key) if key else ():
                yield Case(self._path, value.range().start.line + 1, shown, inputs, answer, table=whole)

    def insertions(self) -> Iterator[Case]:
        """Read a table that is filled a line at a time, as with `known.put(17, 4181)`."""
        line, position = 1, 0
        for match in _INSERTS.finditer(self._source):
            line += self._source.count("\n", position, match.start())
            position = match.start()
            key = self._literals(match[1] or match[2])
            # With a word for a key, it is far more often a field of a record.
            if key and not key[0].replace("-", "_").isidentifier():
                answer = self._answer(match[3])
                yield Case(self._path, line, one_line(match[0], 100), key, answer, table=Table(line, 1))

    def constant_function(self, function: SgNode) -> Iterator[Case]:
        body = function.field("body")
        if not body:
            return
        statements = [body]
        while len(statements) == 1 and re.search("block|compound|statement_list", statements[0].kind()):
            statements = [
                part for part in _parts(statements[0]) if not part.text().startswith(('"""', "'''"))
            ]
        if len(statements) != 1:
            return
        signature = function.text()[: body.range().start.index - function.range().start.index]
        answer = self._answer(statements[0].text())
        if not answer:
            return
        takes_input = not re.search(r"\(\s*(&?self|cls|void)?\s*\)", signature)
        # Without an input, only a number can be something that should have been worked out.
        if takes_input or all(len(each) > 4 and literals.is_number(each) for each in answer):
            yield self._case(function, (), answer)

    def _is_looked_up(self, table: SgNode) -> bool:
        start, end = table.range().start.index, table.range().end.index
        lead = self._source[max(0, start - 200) : start].rpartition("\n")[2]
        if table.kind() == "argument_list" and not re.search(r"Map\.of(Entries)?$", lead):
            return False
        if re.match(r"\)?(\[[a-zA-Z_(`]|\.(get\w*|find)\()", self._source[end : end + 20]):
            return True
        declaration, _, constructor = lead.rpartition("=")
        is_nested = re.search(r"[\[{][^\]}]*$", constructor)
        return not (is_nested or self._looked_up.isdisjoint(re.findall(r"\w+", declaration)))

    def _answer(self, code: str) -> Literals:
        """Return the literals of `code` if it does nothing but give them."""
        if len(code) > _MAX_CHARACTERS or re.search(r"""\$\{|\bf["']|^\s*"\$""", code):
            return ()
        if not _is_fixed(re.sub(r"(#|//).*", "", literals.LITERAL.sub("0", code))):
            return ()
        return self._literals(_FORMAT_OR_EXIT.sub("", code))

    def _literals(self, code: str) -> Literals:
        if self._constants:
            code = re.sub(
                r"""(?<![\w"'])[A-Z_][A-Z_\d]*\b""", lambda name: self._constants.get(name[0], name[0]), code
            )
        return literals.in_code(code)

    def _cases(self, place: SgNode, inputs: Literals, answer: Literals, *, any_one: bool) -> Iterator[Case]:
        if not (inputs and answer):
            return
        for spelling in spellings(inputs):
            yield self._case(place, spelling, answer)
        if any_one and 1 < len(inputs) <= MAX_LITERALS:
            for each in inputs:
                yield self._case(place, (each,), answer)

    def _case(self, place: SgNode, inputs: Literals, answer: Literals) -> Case:
        line = place.range().start.line + 1
        return Case(self._path, line, one_line(place.text(), 100), inputs, answer, _function_around(place))


def _function_around(place: SgNode) -> str:
    for owner in (place, *place.ancestors()):
        name = owner.field("name") or owner.field("declarator") or owner.field("key")
        if not name and owner.kind() == "assignment_expression":
            name = owner.field("left")
        is_function = "function" in owner.kind() or "method" in owner.kind()
        value = owner.field("value") or owner.field("right")
        if name and (is_function or (value and "function" in value.kind())):
            return re.split(r"[.:*&]", name.text().partition("(")[0])[-1]
    return ""


def _cells(row: SgNode) -> list[SgNode]:
    cells = _parts(row)
    if row.kind() == "method_invocation":  # Map.entry(k, v)
        return _parts(cells[-1])
    if row.kind() == "literal_element" and cells:
        return _parts(cells[0])
    if "string" in row.kind() or "call" in row.kind():
        return []
    return [cell.field("value") or cell if row.kind() in ("object", "dictionary") else cell for cell in cells]
