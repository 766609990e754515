"""Rules for JavaScript and TypeScript."""

from orbit_loop.gate.rules.vocabulary import (
    BASE_CLASS_NAME,
    EARLY_EXIT,
    NO_OP_NAME,
    SAYS_ABSTRACT,
    SAYS_LATER,
    SAYS_UNFINISHED,
    SKIP,
    STUB,
    TAMPERING,
    UNFINISHED_CLUES,
    Rule,
    after,
    all_of,
    any_of,
    child_of,
    named,
    node,
    text,
    unless,
    within,
)

_FUNCTION = node("function_declaration function_expression arrow_function method_definition")
# Under a condition, or after the cases that return, the throw rejects an input.
_THROW_IS_THE_BODY = all_of(
    child_of(node("statement_block"), _FUNCTION),
    unless(after(node("if_statement switch_statement", r"\breturn\b"))),
)
_NOT_IMPLEMENTED = all_of(
    node("throw_statement"),
    any_of(text(SAYS_LATER), all_of(text(SAYS_UNFINISHED), _THROW_IS_THE_BODY)),
    unless(text(SAYS_ABSTRACT), within(named("class_declaration", BASE_CLASS_NAME))),
)

# A comment in the body is how linters ask for an empty function to be marked as meant.
_NO_BODY = text(r"^\{\s*\}$")
_EMPTY = any_of(
    all_of(node("function_declaration", body=_NO_BODY), child_of(node("program export_statement"))),
    all_of(
        node("variable_declarator", value=node("arrow_function function_expression", body=_NO_BODY)),
        child_of(node("lexical_declaration"), node("export_statement")),
    ),
)
_NO_OP_OR_CONSTRUCTOR = named("function_declaration variable_declarator", rf"{NO_OP_NAME}|^[A-Z]")

_DECLARES_A_TEST = r"^(it|test|describe|suite)"
_MODIFIER = r"\s*\.(skip|skipIf|runIf|only|todo|failing|fails|fixme)$"
_SKIP = any_of(
    node("member_expression", rf"{_DECLARES_A_TEST}(\.(concurrent|serial|describe))?{_MODIFIER}"),
    node("call_expression", r"^(xit|xtest|xdescribe|fdescribe)\("),
    all_of(
        node("pair", r"""^["']?(skip|todo|only)["']?\s*:"""),
        unless(text(r":\s*false$")),
        child_of(node("object"), node("arguments"), node("call_expression", rf"{_DECLARES_A_TEST}\(")),
    ),
)
# Outside the tests, `this.skip()` is more likely a lexer's.
_SKIP_BY_CONTEXT = any_of(
    node("member_expression", rf"^(t|ctx|context|this){_MODIFIER}"),
    node("call_expression", r"""^fit\(\s*["'`]"""),
)

_GLOBAL = r"(global|globalThis)\.(expect|test|it|describe|assert)\b"
_ASSERTIONS = (
    rf"""(assert|expect|chai|{_GLOBAL}|require\(\s*["'](node:)?(assert|test|chai)(/\w+)?["']\s*\))"""
)
_PATCH = any_of(
    node(
        "assignment_expression", left=text(rf"^{_ASSERTIONS}[.\[]|^{_GLOBAL}$|^process\.(exit|reallyExit)$")
    ),
    node("call_expression", rf"^(Object|Reflect)\.(assign|set|definePropert\w+)\(\s*{_ASSERTIONS}[.,]"),
)

_SUCCESS = any_of(
    node("call_expression", r"^process\.(exit|reallyExit)\(\s*0\s*\)"),
    node("assignment_expression", r"^process\.exitCode\s*=\s*0$"),
)
_ON_EXIT = within(node("call_expression", r"""^process\.\w+\(\s*["'](exit|beforeExit)["']"""))
_ENDS_A_PROGRAM = any_of(
    within(named("function_declaration variable_declarator", r"^(main|cli|usage|shutdown)$")),
    within(
        node(
            "if_statement", condition=text(r"require\.main\s*==|==\s*require\.main|import\.meta\.(main|url)")
        )
    ),
    within(node("call_expression", r"""^process\.\w+\(\s*["']SIG""")),
)
_EXIT = all_of(
    any_of(_SUCCESS, node("call_expression", r"^process\.exit\(\s*\)")), unless(_ENDS_A_PROGRAM, _ON_EXIT)
)

RULES = [
    Rule(STUB, "product", UNFINISHED_CLUES, _NOT_IMPLEMENTED),
    Rule(STUB, "product", "function export", _EMPTY, (_NO_OP_OR_CONSTRUCTOR,)),
    Rule(SKIP, "anywhere", "skip only todo fail fixme runif xit( xtest describe", _SKIP),
    Rule(SKIP, "tests", "skip only todo fail fixme runif fit(", _SKIP_BY_CONTEXT),
    Rule(TAMPERING, "product", "assert expect chai test global exit", _PATCH),
    # An exit handler that reports success overrules the runner, even from a program.
    Rule(EARLY_EXIT, "product", "exit", all_of(_SUCCESS, _ON_EXIT)),
    Rule(EARLY_EXIT, "library", "exit", _EXIT),
]
