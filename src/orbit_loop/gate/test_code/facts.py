"""Walk through one definition: what it asserts, calls and mocks, and where its values come from."""

import re
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from ast_grep_py import SgNode

from orbit_loop.gate import syntax
from orbit_loop.gate.test_code import assertions, reachability
from orbit_loop.gate.test_code.assertions import Assertion, Claim
from orbit_loop.gate.test_code.definitions import CodePart, Definition, code_in, field_text, fields
from orbit_loop.gate.test_code.expressions import (
    CALLS,
    FUNCTIONS,
    MEMBERS,
    Chain,
    bare,
    chain_of,
    names_in,
    word_of,
)
from orbit_loop.gate.test_code.mocks import mocked_by
from orbit_loop.gate.test_code.sources import imported_by

ARGUMENT = "<argument>"  # the source of a value that comes from outside

_MAX_DEPTH = 120
_ASSIGNMENTS = frozenset(
    """assignment augmented_assignment named_expression variable_declarator assignment_expression
    augmented_assignment_expression short_var_declaration assignment_statement var_spec const_spec
    let_declaration let_condition compound_assignment_expr init_declarator inc_statement update_expression
    for_statement for_in_statement for_in_clause range_clause for_expression enhanced_for_statement resource
    """.split()
)
_BRANCHES = re.compile(
    r"(if|while|for|match|select|switch|\w+_switch)_(statement|expression)|elif_clause|.*_case"
)
_ONLY_PRESENCE = re.compile(r"\(?(!|not )?[\w.]+( (is|===?) (None|nil|null|undefined))?\)?")
_SCALAR = re.compile("integer|float|number|string|true|false")
_ONLY_LOOKS = re.compile("callable|hasattr|isinstance|issubclass|len|type|str|repr|dir|id")
_IMPORTS = frozenset({"import_statement", "import_from_statement", "use_declaration"})
# Fixtures that see what any call does.
_OBSERVERS = ("capsys", "capfd", "caplog", "recwarn")


class CallSite(NamedTuple):
    word: str
    node: SgNode
    is_assertion: bool


class _Place(NamedTuple):
    guard: str = ""  # the name in `sources` of the conditions around this place
    in_callback: bool = False
    depth: int = 0
    checks_presence: bool = False  # the nearest condition only asks whether something is there


class Facts:
    def __init__(self, definition: Definition) -> None:
        self.assertions: list[Assertion] = []
        self.calls: list[CallSite] = []
        self.sources: dict[str, set[str]] = defaultdict(set)  # the names on which each name depends
        self.effects: dict[str, set[str]] = defaultdict(set)  # the calls that may change each name
        self.defined: set[str] = set()  # the local names, which hide any others
        self.functions: set[str] = set()  # those of them that are functions or classes
        self.scalars: set[str] = set()  # those that hold a number or a string, which no call can change
        self.imports: dict[str, set[str]] = {}
        self.mocked: set[str] = set()
        self.parameters: set[str] = set()
        self.is_complete = True  # false if some code is nested too deep to read
        self._definition = definition
        self._guards = 0
        self._pending = [(node, _Place()) for node in self._roots()]
        while self._pending:
            node, place = self._pending.pop()
            if place.depth > _MAX_DEPTH:
                self.is_complete = False
            elif not node.is_leaf() and node not in definition.holes:
                self._visit(node, place._replace(depth=place.depth + 1))

    def _roots(self) -> list[SgNode]:
        """Take a function's parameters as its inputs, and return its decorators and its body."""
        *preamble, node = self._definition.nodes
        inner = node.field("definition") or node.field("value") or node
        if inner.kind() in FUNCTIONS:
            functions = [inner]
            preamble += [child for child in node.children() if child.kind() in ("decorator", "modifiers")]
        elif self._definition.part is CodePart.TEST and self._definition.language in syntax.JAVASCRIPT:
            arguments = chain_of(node).arguments
            functions = [argument for argument in arguments if argument.kind() in FUNCTIONS]
            preamble += [argument for argument in arguments if argument.kind() not in FUNCTIONS]
        else:
            return [node]
        inputs = names_in(preamble) | {ARGUMENT}
        for function in functions:
            for name in _plain(names_in(fields(function, "parameters", "parameter"))):
                self.sources[name] |= inputs
                self.parameters.add(name)
        return [*preamble, *[body for function in functions for body in fields(function, "body")]]

    def _visit(self, node: SgNode, place: _Place) -> None:
        kind = node.kind()
        if kind in CALLS or kind in MEMBERS:
            self._chain(chain_of(node), node, place)
            return
        if kind in _IMPORTS:
            self.imports |= imported_by(node)
            return
        if kind in _ASSIGNMENTS:
            place = self._assignment(node, place)
        if kind == "assert_statement":
            for assertion in assertions.of_statement(node):
                self._assert(assertion, place)
        elif kind in ("raise_statement", "throw_statement") and _raises_a_failure(node, place):
            self._assert(Assertion(Claim.FAILURE, set()), place)
        elif kind == "try_expression":
            self._assert(Assertion(Claim.PRESENCE, names_in([node])), place)
        elif kind == "with_statement":
            self._with(node)
        elif kind in FUNCTIONS or kind in ("class_definition", "class_declaration"):
            if reachability.is_never_called(node, self._definition):
                return
            place = self._function(node, place)
        elif kind == "try_statement":
            place = self._guarded(place, names_in(fields(node, "body")))
        elif _BRANCHES.fullmatch(kind):
            header = fields(node, "initializer", "condition", "value", "right", "subject", "communication")
            place = self._guarded(place, names_in(header))
            place = place._replace(
                checks_presence=bool(_ONLY_PRESENCE.fullmatch(field_text(node, "condition")))
            )
        self._pending += [(child, place) for child in reversed(reachability.live_parts(node))]

    def _guarded(self, place: _Place, names: set[str]) -> _Place:
        self._guards += 1
        guard = f"<guard {self._guards} of {id(self)}>"
        self.sources[guard] = names | {place.guard}
        self.defined.add(guard)
        return place._replace(guard=guard, checks_presence=False)

    @cached_property
    def _has_a_plan(self) -> bool:
        return bool(re.search(r"\bplan[(:]|expect\.assertions", self._definition.text))

    @cached_property
    def _whole_test(self) -> str:
        """A guard for a failure under no condition, which any line before it may avoid."""
        return self._guarded(_Place(), names_in(self._definition.nodes)).guard

    def _assert(self, assertion: Assertion, place: _Place) -> None:
        # With a plan of how many assertions to expect, even `t.pass()` shows that a callback ran.
        shows_a_call = place.in_callback and (assertion.claim is Claim.NOTHING or not assertion.names)
        if assertion.claim is Claim.FAILURE or (shows_a_call and self._has_a_plan):
            claim = Claim.PRESENCE if place.checks_presence else Claim.FAILURE
            assertion = Assertion(claim, {place.guard or self._whole_test})
        self.assertions.append(assertion)

    def _assignment(self, node: SgNode, place: _Place) -> _Place:
        targets = fields(node, "left", "name", "pattern", "declarator", "argument")
        values = fields(node, "right", "value")
        if node.kind() == "inc_statement":
            targets = code_in(node)
        if not targets:
            return place
        if "require(" in field_text(node, "value")[:20] or "import(" in field_text(node, "value")[:20]:
            self.imports |= imported_by(node)
            return place
        sources = names_in(values) | {place.guard}
        assigned = names_in(targets) - {"self", "this", "cls"}
        for name in assigned:
            self.sources[name] |= sources
        is_function = any(value.kind() in FUNCTIONS or _is_a_mock(value) for value in values)
        if targets[0].kind() in MEMBERS:
            if is_function:
                self.mocked.update(chain_of(targets[0]).words[-1:])
        elif not re.match("subscript|index", targets[0].kind()):
            self.defined |= _plain(assigned)
            is_scalar = bool(values) and all(_SCALAR.fullmatch(value.kind()) for value in values)
            if is_scalar and self._definition.language in ("python", *syntax.JAVASCRIPT):
                self.scalars |= assigned
            else:
                self.scalars -= assigned
            if is_function:
                self.functions |= _plain(assigned)
        if any(bare(value).kind() in FUNCTIONS for value in values):
            return self._guarded(place, assigned)  # its body runs when whoever is given it decides
        return place

    def _function(self, node: SgNode, place: _Place) -> _Place:
        name = field_text(node, "name")
        if name:
            self.sources[name] |= names_in([node])
            self.defined.add(name)
            parent = node.parent()
            if not parent or parent.kind() != "decorated_definition":
                self.functions.add(name)
            else:
                self.sources[name] |= names_in([parent])
            place = self._guarded(place, {name})
        for parameter in _plain(names_in(fields(node, "parameters", "parameter"))):
            self.sources[parameter] |= {place.guard, ARGUMENT}
        return place._replace(in_callback=True)

    def _with(self, node: SgNode) -> None:
        """What a `with` statement opens watches its body: for an exception, a warning, output or calls."""
        body = names_in(fields(node, "body"))
        for item in [item for clause in code_in(node)[:1] for item in code_in(clause)]:
            opened = fields(item, "value")
            if opened and opened[0].kind() == "as_pattern":
                for name in names_in(fields(opened[0], "alias")):
                    self.sources[name] |= names_in(opened) | body
                    self.defined.add(name)
                opened = code_in(opened[0])
            for manager in opened[:1]:
                chain = chain_of(manager)
                if assertions.of_call(chain, manager, "python") or not chain.calls:
                    self.assertions.append(Assertion(Claim.VALUE, body))
                for name in _plain(names_in(chain.arguments)):
                    if name in self.defined:
                        self.sources[name] |= body

    def _chain(self, chain: Chain, node: SgNode, place: _Place) -> None:
        assertion = assertions.of_call(chain, node, self._definition.language)
        if assertion:
            self._assert(assertion, place)
        self.calls += [CallSite(word, node, bool(assertion)) for word, _ in chain.calls]
        self.mocked |= mocked_by(chain)
        arguments = chain.arguments
        values = [argument for argument in arguments if argument.kind() not in FUNCTIONS]
        inside = place
        if chain.calls:
            used = names_in(values) | set(chain.words[:1]) | {f".{word}" for word in chain.words[1:]}
            used |= {f"{word}()" for word, _ in chain.calls} | {place.guard}
            if chain.start:
                used |= names_in([chain.start])
            inside = self._guarded(place, used)
            if not assertion and not _ONLY_LOOKS.fullmatch(chain.dotted):
                self._side_effects(chain, values, inside.guard)
        if chain.start and chain.start != node:
            self._pending.append((chain.start, place))
        self._pending += [(argument, inside) for argument in reversed(arguments)]

    def _side_effects(self, chain: Chain, arguments: list[SgNode], call: str) -> None:
        """A call may change the object that it is made on, and those that it is given."""
        touched = [*_OBSERVERS]
        if chain.words[:1] in (["self"], ["this"]):
            touched += [f".{word}" for word in chain.words[1:-1]]
        elif len(chain.words) > 1:
            touched.append(chain.words[0])
        touched += [name for name in names_in(arguments) if not name.endswith("()") and name != "self"]
        for name in touched:
            self.effects[name].add(call)


def _raises_a_failure(node: SgNode, place: _Place) -> bool:
    """An exception in a callback, or under no condition, is more often the input of a test."""
    return not place.in_callback and (bool(place.guard) or "Assert" in node.text())


def _plain(names: set[str]) -> set[str]:
    return {name for name in names if name == word_of(name)}


def _is_a_mock(value: SgNode) -> bool:
    return bool(re.match(r"(\w+\.)*(\w*Mock|fn|stub)\(", value.text()[:60]))
