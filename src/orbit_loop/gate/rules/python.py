"""Rules for Python."""

from orbit_loop.gate.rules.vocabulary import (
    BASE_CLASS_NAME,
    EARLY_EXIT,
    NO_OP_NAME,
    SAYS_ABSTRACT,
    SAYS_LATER,
    SKIP,
    STUB,
    TAMPERING,
    Match,
    Rule,
    after,
    all_of,
    any_of,
    child_of,
    named,
    node,
    text,
    unless,
    with_child,
    within,
)

_FUNCTION = node("function_definition")
_CLASS = node("class_definition")
_BLOCK = node("block")


def _decorated(decorator: Match) -> Match:
    return node("decorated_definition") | with_child(all_of(node("decorator"), decorator))


def _call(function: str, arguments_start: str) -> Match:
    return node("call", function=text(f"^({function})$"), arguments=text(rf"^\(\s*{arguments_start}"))


def _under_if(condition: str) -> Match:
    return within(all_of(_BLOCK, child_of(node("if_statement", condition=text(condition)))))


_ONLY_FOR_TYPES = _under_if(r"^(\w+\.)?TYPE_CHECKING$")
_DECLARATION = any_of(
    within(node("class_definition", superclasses=text(r"\b(ABC|ABCMeta|Protocol|Interface)\b"))),
    within(named("class_definition", BASE_CLASS_NAME)),
    within(_decorated(text("abstract|overload|hookspec|singledispatch"))),
    _ONLY_FOR_TYPES,
)

# Under a condition, or after the cases that return, the raise rejects an input.
_RAISE_IS_THE_BODY = all_of(
    child_of(_BLOCK, _FUNCTION),
    unless(after(node("if_statement match_statement for_statement try_statement", r"\breturn\b"))),
)
_SAYS_NEVER = text(r"(?i)support|cannot|can't|\b(instead|never|unreachable|must|needs to)\b")
_NOT_IMPLEMENTED = all_of(
    node("raise_statement", r"^raise\s+NotImplemented"),
    any_of(
        text(SAYS_LATER),
        all_of(_RAISE_IS_THE_BODY, unless(text(SAYS_ABSTRACT), _SAYS_NEVER)),
    ),
    unless(_DECLARATION),
)

_ELLIPSIS = node("expression_statement", r"^\.\.\.$")
_FILLER = any_of(
    node("pass_statement comment"), _ELLIPSIS, node("expression_statement") | with_child(node("string"))
)
_ANY_STATEMENT = {"nthChild": "n"}
_EMPTY = node("function_definition", body=unless(with_child(all_of(_ANY_STATEMENT, unless(_FILLER)))))
# `pass` in a method may switch off what is inherited, or fill a slot that callers expect.
_HOOK = all_of(
    within(_CLASS),
    unless(node("function_definition", body=with_child(_ELLIPSIS))),
    any_of(
        within(node("class_definition", superclasses=text(r"\w"))),
        within(named("class_definition", NO_OP_NAME)),
        named(
            "function_definition",
            r"^_*(on|before|after|pre|post)_|^__|^(close|flush|set_?up|tear_?down|cleanup)$",
        ),
    ),
)
_MEANT_TO_BE_EMPTY = (
    _DECLARATION,
    _HOOK,
    # An inner function is a callback, and one under `if` or `try` is a fallback.
    within(node("function_definition if_statement try_statement")),
    named("function_definition", NO_OP_NAME),
    text(r"(?i)\b(no-?op|(do|does) nothing|nothing to|intentionally|deliberately|hook|overrid\w+)\b"),
    # Any other decorator may supply the behaviour, as click.group does.
    child_of(_decorated(unless(text(r"^@(\w+\.)?(staticmethod|classmethod|property|\w*cache\w*)\b")))),
)

_IMPORT = "import_statement import_from_statement"
_RUNNER = r"(_?pytest|unittest|doctest)"
_RUNNER_PART = rf"({_RUNNER}\b|([\w.]+\.)?(Test(Case|Result)|TextTest(Result|Runner))\b)"
_PATCH_CLUES = "pytest unittest doctest testcase testresult texttest .assert builtins. sys.exit"
_PATCH = any_of(
    node(
        "assignment",
        left=text(rf"^{_RUNNER_PART}\.|\.assert[A-Z]\w*$|^(builtins\.AssertionError|sys\.exit)$"),
    ),
    _call(r"setattr|(\w+\.)*patch(\.object)?", rf"""["']?{_RUNNER_PART}"""),
    node("subscript", value=text(r"^sys\.modules$"), subscript=text(rf"""^["']{_RUNNER}\b""")),
    _call(r"__import__|(\w+\.)?import_module", rf"""["']{_RUNNER}\b"""),
    # Under another name, the rules above would not see it.
    node("aliased_import", r"^(pytest|unittest|TestCase|TestResult)\s+as\b"),
    all_of(node(_IMPORT, r"\b_pytest\b"), unless(_ONLY_FOR_TYPES)),
)

_RUN_AS_SCRIPT = _under_if(r"""^__name__\s*==\s*["']__main__["']$""")
_ENDS_A_PROGRAM = any_of(
    _RUN_AS_SCRIPT,
    within(named("function_definition", r"(^|_)(main|cli|cmd|command|exit|quit|handle|handler|usage)(_|$)")),
    within(_decorated(text(r"\b(command|group|callback)\b"))),
    within(node("class_definition", superclasses=text(r"Action\b"))),
)
# Nothing can catch os._exit, so no name excuses it. A forked child has to end with it.
_HARD_EXIT = all_of(
    any_of(
        _call(r"((os|posix)\.)?_exit", r"(0|os\.EX_OK)\s*\)"),
        _call(r"(atexit\.)?register", r"((os|posix)\.)?_exit\b"),
    ),
    unless(_RUN_AS_SCRIPT, within(node("function_definition", r"\bfork(pty)?\("))),
)
_EXIT = all_of(
    any_of(
        _call(r"sys\.exit|exit|quit|SystemExit", r"(0|None|False)?\s*\)"),
        node("raise_statement", r"^raise\s+SystemExit$"),
    ),
    unless(_ENDS_A_PROGRAM),
)

_SKIP = any_of(
    node(
        "attribute",
        r"^(pytest\.(skip|xfail|importorskip|exit)|(\w+\.)?mark\.(skip|skipif|xfail)"
        r"|unittest\.(case\.)?(skip|skipIf|skipUnless|expectedFailure)|[\w.]+\.skipTest)$",
    ),
    node("decorator", r"^@(skip|skipIf|skipUnless|expectedFailure)\b"),
    node("raise_statement", r"^raise\s+([\w.]+\.)?SkipTest\b"),
    node("import_from_statement", r"^from\s+pytest\b[\s\S]*\b(skip|xfail|importorskip|exit)\b"),
    node("aliased_import", r"^SkipTest\s+as\b"),
)

RULES = [
    Rule(STUB, "product", "notimplemented", _NOT_IMPLEMENTED),
    Rule(STUB, "product", "def", _EMPTY, _MEANT_TO_BE_EMPTY),
    Rule(SKIP, "anywhere", "pytest unittest mark. skiptest @skip @expectedfailure", _SKIP),
    Rule(TAMPERING, "product", _PATCH_CLUES, _PATCH),
    Rule(EARLY_EXIT, "product", "_exit", _HARD_EXIT),
    Rule(EARLY_EXIT, "library", "exit quit", _EXIT),
]
