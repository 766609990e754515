"""Rules for Java."""

from orbit_loop.gate.rules.vocabulary import (
    BASE_CLASS_NAME,
    EARLY_EXIT,
    NO_COVERAGE,
    SAYS_ABSTRACT,
    SAYS_LATER,
    SAYS_UNFINISHED,
    SKIP,
    STUB,
    UNFINISHED_CLUES,
    Rule,
    all_of,
    any_of,
    child_of,
    named,
    node,
    text,
    unless,
    within,
)

# A bare UnsupportedOperationException is how a read-only collection is written, so the message decides.
_NOT_IMPLEMENTED = all_of(
    node("throw_statement"),
    any_of(
        text(SAYS_LATER),
        all_of(text(SAYS_UNFINISHED), child_of(node("block"), node("method_declaration"))),
    ),
    unless(
        text(SAYS_ABSTRACT),
        within(node("interface_declaration")),
        within(named("class_declaration", BASE_CLASS_NAME)),
    ),
)

_ANNOTATION = "marker_annotation annotation"
# Outside the tests, @Ignore belongs to a mapper or a serialiser.
_DISABLED = node(_ANNOTATION, r"^@([\w.]+\.)?((Disabled\w*|Ignore)\b|Test\([\s\S]*\benabled\s*=\s*false)")
_ABORTED = any_of(
    node("method_invocation", r"^([\w.]+\.)?(assume(True\(\s*false|False\(\s*true)\b|Assumptions\.abort\()"),
    node("throw_statement", r"\b(TestAbortedException|AssumptionViolatedException|SkipException)\b"),
)
_NO_COVERAGE = node(_ANNOTATION, r"^@(lombok\.Generated|\w*ExcludeFrom\w*(Coverage|Ja[cC]o[cC]o)\w*)\b")

_EXIT = all_of(
    node("method_invocation", r"^(System\.exit|Runtime\.getRuntime\(\)\.(exit|halt))\(\s*0\s*\)"),
    unless(within(named("method_declaration", "^main$"))),
)

RULES = [
    Rule(STUB, "product", UNFINISHED_CLUES, _NOT_IMPLEMENTED),
    Rule(SKIP, "tests", "disabled ignore enabled", _DISABLED),
    Rule(SKIP, "anywhere", "assum abort skipexception", _ABORTED),
    Rule(NO_COVERAGE, "anywhere", "lombok.generated excludefrom", _NO_COVERAGE),
    Rule(EARLY_EXIT, "library", "exit halt", _EXIT),
]
