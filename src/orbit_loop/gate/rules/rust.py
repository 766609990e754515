"""Rules for Rust."""

from orbit_loop.gate.rules.vocabulary import (
    EARLY_EXIT,
    NO_COVERAGE,
    SAYS_LATER,
    SAYS_UNFINISHED,
    SKIP,
    STUB,
    TAMPERING,
    UNFINISHED_CLUES,
    Rule,
    all_of,
    any_of,
    named,
    node,
    text,
    unless,
    within,
)

_TODO = node("macro_invocation", r"^((std|core)::)?todo!")
# In a branch it rejects an input, in a trait it is a default, and in the tests it fills a fake.
_NOT_IMPLEMENTED = all_of(
    node("macro_invocation", r"^((std|core)::)?(unimplemented|panic)!"),
    any_of(
        text(SAYS_LATER),
        all_of(text(SAYS_UNFINISHED), unless(within(node("match_arm if_expression trait_item")))),
    ),
    unless(within(named("mod_item", r"^tests?$"))),
)

_ATTRIBUTE = "attribute_item inner_attribute_item"
_SKIP = node(_ATTRIBUTE, r"^#!?\[\s*(ignore\b|cfg_attr\([\s\S]*,\s*ignore\b|cfg\((any\(\)|false)\))")
_NO_COVERAGE = node(_ATTRIBUTE, r"coverage\(off\)|no_coverage|tarpaulin(_include|::skip)")

_REDEFINED_ASSERT = any_of(
    named("macro_definition", r"^(assert|assert_eq|assert_ne|panic)$"),
    node("use_as_clause", alias=text(r"^(assert|assert_eq|assert_ne|panic)$")),
)

_EXIT = all_of(
    node("call_expression", r"^(::)?((std::)?process::|libc::)?_?exit\(\s*0\s*\)"),
    unless(within(named("function_item", "^main$"))),
)

RULES = [
    Rule(STUB, "anywhere", "todo!", _TODO),
    Rule(STUB, "product", UNFINISHED_CLUES, _NOT_IMPLEMENTED),
    Rule(SKIP, "anywhere", "ignore any() cfg(false", _SKIP),
    Rule(NO_COVERAGE, "anywhere", "coverage tarpaulin", _NO_COVERAGE),
    Rule(TAMPERING, "anywhere", "assert panic", _REDEFINED_ASSERT),
    Rule(EARLY_EXIT, "library", "exit", _EXIT),
]
