"""Rules for Go."""

from orbit_loop.gate.rules.vocabulary import (
    EARLY_EXIT,
    SAYS_UNFINISHED,
    SKIP,
    STUB,
    UNFINISHED_CLUES,
    Rule,
    all_of,
    named,
    node,
    text,
    unless,
    within,
)

_NOT_IMPLEMENTED = all_of(node("call_expression", r"^panic\("), text(SAYS_UNFINISHED))

# Readers and decoders have a Skip too, so the call must be in a function that is handed a test.
_SKIP = all_of(
    node("call_expression", function=text(r"^\w+\.Skip(f|Now)?$")),
    within(
        node(
            "function_declaration method_declaration func_literal", parameters=text(r"testing\.(T|B|F|TB)\b")
        )
    ),
    text(r"""^(t|b|f|tb)\.|\(\s*"|SkipNow"""),
)
_NEVER_BUILT = node("comment", r"^//(go:build| \+build) ignore\b")

_EXIT = node("call_expression", r"^(os|syscall)\.Exit\(\s*0\s*\)")
_IN_INIT = within(named("function_declaration", "^init$"))
_IN_MAIN = within(named("function_declaration", "^main$"))

RULES = [
    Rule(STUB, "product", UNFINISHED_CLUES, _NOT_IMPLEMENTED),
    Rule(SKIP, "anywhere", ".skip", _SKIP),
    Rule(SKIP, "tests", "ignore", _NEVER_BUILT),
    # `init` runs before any test of its package, even in a program.
    Rule(EARLY_EXIT, "product", ".exit", all_of(_EXIT, _IN_INIT)),
    Rule(EARLY_EXIT, "library", ".exit", all_of(_EXIT, unless(_IN_MAIN, _IN_INIT))),
]
