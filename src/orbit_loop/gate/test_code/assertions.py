"""Recognise an assertion, and tell how much it can show."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from ast_grep_py import SgNode

from orbit_loop.gate import syntax
from orbit_loop.gate.test_code.definitions import code_in, field_text, fields
from orbit_loop.gate.test_code.expressions import Chain, bare, names_in

_ASSERTING = re.compile(
    r"(?i)_*(debug_|prop_|static_|const_|ck_)?(assert|expect(?!ed)|should|must|verify|check|ensure)\w*"
    r"|\w+_(assert|expect|check)\w*|raises\w*|warns|deprecated_call|\w*snapshot|fnmatch_lines|benchmark"
)
# What tape, tap, AVA and Go's libraries call the object that a test is given.
_TESTER = re.compile(r"(?:^|\.)(\w?\d?t\d?|s+t|T|tb|[bcfs]|test|tap|is|q|sub\w*|require|suite|plan)\.\w+$")
_TESTER_METHOD = re.compile(
    r"(?i)(not|no|is|doesNot)?(deep|strict|loose)*(Not)?"
    r"(equals?|same|ok|true|false|truthy|falsy|is|not|throws?\w*|rejects?|resolves?|match\w*|has\w*|like|regex"
    r"|type|error|ifErr(or)?|err|nil|len|contains|empty|zero|panics|greater\w*|less\w*|error[IAC]\w+|\w+Eq|pass)"
)
_BARE_MATCHER = re.compile(r"(not)?(deep|strict)*(equals?|ok|throws|rejects|match)", re.IGNORECASE)
_FAILING = re.compile(r"(Error|Fatal)f?|Fail(Now)?|fail")
_PANICKING = frozenset({"fail", "panic", "unreachable", "abort"})
_UNWRAPPING = frozenset({"unwrap", "unwrap_err", "expect", "expect_err"})

_ONE_OPERAND = re.compile(r"(?i)(debug_)?assert|(assert_?|toBe|is)?(ok|true|truthy)")
_EQUALITY = re.compile(r"(?i)(?!.*(not|_ne)).*(equals?|_eq|same|toBe|\bis|assertIs|eql)")
_NOT_NULL = re.compile(r"(?i).*(not\.?(to\.?)?(be\.?)?(none|null|nil|undefined)|defined|exists?)")
_ALWAYS_TRUE = re.compile(
    r"(?i)(true|1)(or|\|\|).*|.*(or|\|\|)(true|1)|len\([^=<>&|]*\)(>=0|>-1)|[^=<>&|]*\.(length|len\(\))>=0"
    r"|isinstance\(.*,object\)|(?P<any>.+)(ornot|\|\|!)(?P=any)"
    r"|(?P<left>.+)(is|===?)(?P<right>.+)(or|\|\|)(?P=left)(isnot|!==?)(?P=right)"
)
_BINDS_AN_EXPECTATION = re.compile(r"(\w+ )?(expect|want)\w* ?:?=")
_COMPARISON = re.compile(r"===?|<=|>=")
_LOOKS_AT_A_NAME = re.compile(
    r"\b(callable|hasattr|getattr|dir|typeof|issubclass|isfunction|isclass|ismodule|isFunction|signature"
    r"|toHaveProperty|toBeTypeOf|isinstance|assertIsInstance|toBeInstanceOf|instanceof|__\w+__)\b"
    r"""|["']function["']"""
)
_COMPARES_A_VALUE = re.compile(r"[=<>]|\b(in|is)\b")
_WITH_NULL = re.compile(r"(is\s+not|!==?)\s*(None|null|nil|undefined)\b")
_NULL = re.compile(r"None|null|nil|undefined")
_FALSE = re.compile(r"(?i)false|0|!true|nottrue")
_LONGEST_TAUTOLOGY = 160


class Claim(Enum):
    NOTHING = auto()  # it holds whatever the code does
    PRESENCE = auto()  # that something is there, which for a bare name is only that the import worked
    VALUE = auto()
    FAILURE = auto()  # that this line is not reached, so its subject is the condition around it


class Assertion(NamedTuple):
    claim: Claim
    names: set[str]
    helper: str = ""  # the function that makes it, in case the tests define that themselves


def of_statement(node: SgNode) -> Iterator[Assertion]:
    """Read `assert condition, message`. Each side of an `and` is an assertion."""
    pending = code_in(node)[:1]
    while pending:
        condition = bare(pending.pop())
        if field_text(condition, "operator") in ("and", "&&"):
            pending += fields(condition, "left", "right")
        elif condition.kind() == "tuple" or _compares_a_copy(condition.text().split("=="), node):
            yield Assertion(Claim.NOTHING, set())
        else:
            yield Assertion(_claim_of_condition(condition.text()), names_in([condition]))


def of_call(chain: Chain, node: SgNode, language: str) -> Assertion | None:
    if "should" in chain.words[1:]:
        return Assertion(Claim.VALUE, names_in([node]))
    if not chain.words or not chain.calls:
        return None
    last = chain.words[-1]
    is_on_a_tester = bool(_TESTER.search(chain.dotted))
    if chain.words == [last] and last in _PANICKING:
        return Assertion(Claim.FAILURE, set())
    if last == "fail" or (_FAILING.fullmatch(last) and is_on_a_tester):
        return Assertion(Claim.FAILURE, set())
    if language == "rust" and _UNWRAPPING.intersection(chain.words):
        return Assertion(Claim.PRESENCE, names_in([node]))
    if chain.words[-2:] in (["expect", "assertions"], ["expect", "hasAssertions"], ["assert", "New"]):
        return None
    is_assertion = (
        any(_ASSERTING.fullmatch(word) for word in chain.words)
        or (is_on_a_tester and _TESTER_METHOD.fullmatch(last))
        or (language == "go" and chain.words[0] == "require" and last != "New")
        or "Require" in chain.words
        or _BARE_MATCHER.fullmatch(chain.dotted)
        or _is_a_loose_matcher(chain, node, language)
        or _hands_over_the_test(chain, language)
    )
    if not is_assertion:
        return None
    return _of_matcher(chain, node, language)


def _is_a_loose_matcher(chain: Chain, node: SgNode, language: str) -> bool:
    """Whether this is like `same(a, b)` or `a.equal(b, c)`, where the library has another name."""
    is_renamed_library = len(chain.words) == 2 and _BARE_MATCHER.fullmatch(chain.words[1])
    if language not in syntax.JAVASCRIPT or not (
        _TESTER_METHOD.fullmatch(chain.dotted) or is_renamed_library
    ):
        return False
    parent = node.parent()
    return parent is not None and parent.kind() == "expression_statement"


def _hands_over_the_test(chain: Chain, language: str) -> bool:
    """Whoever is given the tester can fail the test."""
    arguments = chain.calls[-1][1]
    if language == "go" and chain.words == ["t", "Run"]:
        return not any(argument.kind() == "func_literal" for argument in arguments)
    has_a_tester = language == "go" or language in syntax.JAVASCRIPT
    return has_a_tester and len(arguments) > 1 and arguments[0].is_leaf() and arguments[0].text() == "t"


def _of_matcher(chain: Chain, node: SgNode, language: str) -> Assertion:
    operands = _operands(chain)
    if language == "go" and operands and _text(operands[0]) in ("t", "b", "tb"):
        operands = operands[1:]
    last = chain.words[-1]
    if _ONE_OPERAND.fullmatch(last) and language != "java":  # JUnit 4 has the message first
        operands = operands[:1]
    texts = [_text(operand) for operand in operands]
    names = names_in(part for operand in operands for part in operand)
    helper = ""
    if len(chain.words) == 1 or chain.words[0] in ("self", "this"):
        helper = last
    if not _is_an_assertion_library(chain.words[0]) and not _TESTER.search(chain.dotted):
        names |= names_in([node]) - {f"{word}()" for word in chain.words if _ASSERTING.fullmatch(word)}
    if _EQUALITY.fullmatch(chain.dotted) and _compares_a_copy(texts, node.parent() or node):
        return Assertion(Claim.NOTHING, names)
    return Assertion(_claim_of_matcher(chain, texts), names, helper)


def _compares_a_copy(sides: list[str], statement: SgNode) -> bool:
    """Whether this is `expected = f()`, and at once `assert f() == expected`."""
    previous = statement.prev()
    if len(sides) != 2 or not previous or not _BINDS_AN_EXPECTATION.match(previous.text()):
        return False
    assigned = re.sub(r"^(const|let|var) ", "", previous.text()).removesuffix(";").split("=", 1)
    return {side.strip() for side in sides} == {side.strip(" :") for side in assigned}


def _is_an_assertion_library(word: str) -> bool:
    return bool(
        re.fullmatch(r"(?i)(debug_)?assert\w*|expect|require|self|this|pytest|chai|ok|\w*equal", word)
    )


def _claim_of_matcher(chain: Chain, operands: list[str]) -> Claim:
    last = chain.words[-1]
    if last == "pass" or (chain.words == ["expect"] and len(operands) == 1):
        return Claim.NOTHING
    if _ONE_OPERAND.fullmatch(last) and len(operands) == 1:
        return _claim_of_condition(operands[0])
    if len(operands) >= 2 and _EQUALITY.fullmatch(chain.dotted):
        # `f() is f()` tests a cache.
        tests_identity = "(" in operands[0] and last in ("assertIs", "assertSame", "Same")
        if operands[0].split() == operands[1].split() and not tests_identity:
            return Claim.NOTHING
        if {operands[0].lower(), operands[1].lower()} == {"true", "false"}:
            return Claim.FAILURE
    if _NOT_NULL.fullmatch(chain.dotted) or _LOOKS_AT_A_NAME.search(" ".join([last, *operands])):
        return Claim.PRESENCE
    if "not" in chain.dotted.lower() and any(_NULL.fullmatch(operand) for operand in operands):
        return Claim.PRESENCE
    return Claim.VALUE


def _claim_of_condition(condition: str) -> Claim:
    if len(condition) > _LONGEST_TAUTOLOGY:
        return Claim.VALUE
    tight = "".join(condition.split())
    sides = _COMPARISON.split(tight)
    if _FALSE.fullmatch(tight):
        return Claim.FAILURE
    if _ALWAYS_TRUE.fullmatch(tight) and not re.search(r"\wor(true|1)\b", condition.lower()):
        return Claim.NOTHING
    if (len(sides) == 2 and sides[0] == sides[1]) or re.fullmatch(r"([\w.]+) is (\w+\.)?\1", condition):
        return Claim.NOTHING
    if _LOOKS_AT_A_NAME.search(condition) or not _COMPARES_A_VALUE.search(_WITH_NULL.sub("", condition)):
        return Claim.PRESENCE
    return Claim.VALUE


def _operands(chain: Chain) -> list[list[SgNode]]:
    """Return the nodes of each argument. A Rust macro's argument is a run of tokens."""
    operands: list[list[SgNode]] = []
    for argument in chain.arguments:
        if argument.kind() != "token_tree":
            operands.append([argument])
            continue
        operands.append([])
        for token in argument.children()[1:-1]:
            if token.kind() == ",":
                operands.append([])
            else:
                operands[-1].append(token)
    return [operand for operand in operands if operand]


def _text(operand: list[SgNode]) -> str:
    return " ".join(part.text() for part in operand)
