"""Read the branches of a source file that give a fixed answer, and the functions that always give one."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from ast_grep_py import SgNode

from orbit_loop.core.text import one_line
from orbit_loop.gate import syntax
from orbit_loop.gate.rules.vocabulary import node
from orbit_loop.gate.suspicions import literals
from orbit_loop.gate.suspicions.cases import MAX_LITERALS, Case
from orbit_loop.gate.suspicions.fixed_values import MAX_CHARACTERS, FixedValues
from orbit_loop.gate.suspicions.literals import Literals

_MAX_INNER_FUNCTIONS = 50  # between a branch and the start of the function that it is in


class _Kinds(NamedTuple):
    branches: str
    arms: str
    functions: str


_KINDS = {
    "python": _Kinds("if_statement elif_clause conditional_expression", "case_clause", "function_definition"),
    "javascript": _Kinds(
        "if_statement ternary_expression",
        "switch_case",
        "function_declaration method_definition arrow_function function_expression",
    ),
    "go": _Kinds("if_statement", "expression_case", "function_declaration method_declaration"),
    "rust": _Kinds("if_expression", "match_arm", "function_item"),
    "java": _Kinds(
        "if_statement ternary_expression", "switch_block_statement_group switch_rule", "method_declaration"
    ),
    "c": _Kinds("if_statement conditional_expression", "case_statement", "function_definition"),
    "bash": _Kinds("if_statement elif_clause list", "case_item", "function_definition"),
}

_COMPARES = re.compile(
    r"(?<![!=])==|(?i:equal|cmp|with|prefix|contains|includes|isclose|\.eq)\w{0,20}\("
    r"|(?<!not )\bin\b|matches!| = |-eq\b"
)
_ALL_BUT_ONE = re.compile(rf"\(?\w+ !==? (?:{literals.LITERAL.pattern})\)?")
_NOT_AN_INPUT = re.compile(
    r"\[-?\d\]|(?:\blen\([\w.]+\)|\.(?:length|len\(\)|size\(\)))\s*===?\s*\d+"
    r'|typeof\s+\S+\s*[=!]==?\s*\S+|"\$\{?[\w*@]+\}?"'
)
_COMPARED_WITH_ZERO = re.compile(r"(cmp\([^\n]{0,300}?\))\s*==\s*0")
_LOOKS_INSIDE = re.compile(r"""(?i:with|prefix|suffix|contains|includes)\(|["']\s+in\s""")
_ONE_OF = re.compile(r"\bin\s*[({\[]|\]\.includes\(")
_GIVES = re.compile(r"\b(?:return|yield|echo|[pP]rint\w*|puts|cout|console\.log|stdout\.write)\b")
_ASSIGNED_NAME = re.compile(r"\b(\w++)(?:\s*:[^=\n]*)?\s*[=:]\s*$")


class _Function(NamedTuple):
    start: int
    end: int
    name: str


class Branches:
    def __init__(self, path: str, source: str, values: FixedValues) -> None:
        self._path = path
        self._source = source
        self._values = values
        self._returned = set(re.findall(r"\breturn (\w+)[;, }]*$", source, re.MULTILINE))
        self._functions: list[_Function] = []

    def cases(self, root: SgNode) -> Iterator[Case]:
        kinds = _KINDS.get(syntax.family_of(self._path))
        if not kinds:
            return
        for function in syntax.find(root, node(kinds.functions)):
            self._note(function)
            yield from self._constant_function(function)
        for branch in syntax.find(root, node(kinds.branches)):
            yield from self._branch(branch)
        for arm in syntax.find(root, node(kinds.arms)):
            yield from self._arm(arm)

    def _note(self, function: SgNode) -> None:
        span = function.range()
        declared = function.field("name") or function.field("declarator")
        if declared:
            names = re.findall(r"\w+", declared.text().partition("(")[0])
        else:
            names = _ASSIGNED_NAME.findall(self._source[max(0, span.start.index - 80) : span.start.index])
        if names:
            self._functions.append(_Function(span.start.index, span.end.index, names[-1]))

    def _branch(self, branch: SgNode) -> Iterator[Case]:
        condition, body = _condition_and_body(branch)
        if not (condition and body):
            return
        test = condition.text()[:MAX_CHARACTERS]
        if _ALL_BUT_ONE.fullmatch(test):
            body = branch.field("alternative") or branch.next()
        elif not _COMPARES.search(test) or " % " in test:
            return
        if not body:
            return
        code = body.text().removeprefix("else").removeprefix(":")
        answer = self._values.given_by(code)
        if not answer or (branch.kind().endswith(("statement", "clause")) and not self._gives(code)):
            return
        test = _NOT_AN_INPUT.sub("", _COMPARED_WITH_ZERO.sub(r"\1", test))
        for alternative in re.split(r"\|\||\sor\s", test):
            inputs = self._values.within(alternative)
            for case in self._cases(branch, inputs, answer, any_one=bool(_ONE_OF.search(alternative))):
                yield case._replace(is_partial=bool(_LOOKS_INSIDE.search(alternative)))

    def _gives(self, statements: str) -> bool:
        """Whether these return or print a value, or put it where a later line returns it."""
        assigned = re.findall(r"\b(\w++) = ", statements)
        return bool(_GIVES.search(statements) or self._returned.intersection(assigned))

    def _arm(self, arm: SgNode) -> Iterator[Case]:
        text = arm.text()[:MAX_CHARACTERS]
        masked = literals.LITERAL.sub(lambda literal: "_" * len(literal[0]), text)
        separator = re.search(r"\)" if arm.kind() == "case_item" else r"=>|->|(?<!:):(?!:)", masked)
        if separator:
            labels = text[: separator.start()]
            answer = self._values.given_by(text[separator.end() :])
            any_one = "|" in labels or "(" not in labels
            yield from self._cases(arm, self._values.within(labels), answer, any_one=any_one)

    def _constant_function(self, function: SgNode) -> Iterator[Case]:
        body = function.field("body")
        if not body:
            return
        statements = [body]
        while len(statements) == 1 and re.search("block|compound|statement_list", statements[0].kind()):
            parts = syntax.operands(statements[0])
            statements = [part for part in parts if not part.text().startswith(('"""', "'''"))]
        if len(statements) != 1:
            return
        answer = self._values.given_by(statements[0].text())
        if not answer:
            return
        signature = self._source[function.range().start.index : body.range().start.index]
        takes_input = not re.search(r"\(\s*(&?self|cls|void)?\s*\)", signature)
        # Without an input, only a long number can be something that should have been worked out.
        if takes_input or all(len(each) > 4 and literals.is_number(each) for each in answer):
            yield self._case(function, (), answer)

    def _cases(self, place: SgNode, inputs: Literals, answer: Literals, *, any_one: bool) -> Iterator[Case]:
        """With `any_one`, each of the inputs may also lead to the answer by itself."""
        if not (inputs and answer):
            return
        case = self._case(place, inputs, answer)
        choices = literals.spellings(inputs)
        if any_one and 1 < len(inputs) <= MAX_LITERALS:
            choices += [(each,) for each in inputs]
        for choice in choices:
            yield case._replace(inputs=choice)

    def _case(self, place: SgNode, inputs: Literals, answer: Literals) -> Case:
        span = place.range()
        start = span.start.index
        shown = one_line(self._source[start : min(span.end.index, start + 500)], 100)
        return Case(self._path, span.start.line + 1, shown, inputs, answer, self._function_at(start))

    def _function_at(self, position: int) -> str:
        # Asking a node for its ancestors takes time in the square of its depth.
        later = bisect_right(self._functions, position, key=lambda function: function.start)
        earlier = self._functions[max(0, later - _MAX_INNER_FUNCTIONS) : later]
        return next((function.name for function in reversed(earlier) if function.end > position), "")


def _condition_and_body(branch: SgNode) -> tuple[SgNode | None, SgNode | None]:
    if branch.field("consequence"):
        return branch.field("condition"), branch.field("consequence")
    parts = syntax.operands(branch)
    if len(parts) < 2:
        return None, None
    if branch.kind() == "conditional_expression":  # Python's `answer if condition else other`
        return parts[1], parts[0]
    return parts[0], parts[1]
