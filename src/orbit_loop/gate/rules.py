"""What counts as a placeholder, a suppression or an act on the test harness, as ast-grep rules by language."""

from typing import Any, Literal, NamedTuple

Match = dict[str, Any]


class Rule(NamedTuple):
    what: str
    match: Match
    where: Literal["anywhere", "product", "library"] = (
        "anywhere"  # a library is product code that is no program
    )


def _kinds(kinds: str, regex: str = "", **more: Any) -> Match:
    return {"any": [{"kind": kind} for kind in kinds.split()], **({"regex": regex} if regex else {}), **more}


def _within(match: Match) -> Match:
    return {"inside": {**match, "stopBy": "end"}}


def _named(kinds: str, regex: str) -> Match:
    return _kinds(kinds, has={"field": "name", "regex": regex})


def _unless(*matches: Match) -> Match:
    return {"not": {"any": list(matches)}}


def _comment_rules(kinds: str) -> list[Rule]:
    suppressions = r"(?i)pragma:? ?no ?(cover|branch)|\b(istanbul|c8|v8) ignore|node:coverage (ignore|disable)|LCOV_EXCL|:nocov:"
    return [
        Rule("a TODO", _kinds(kinds, r"(?m)^[\s#/*!-]*(TODO|FIXME)\b|\b(TODO|FIXME)[:(]")),
        Rule("a coverage exclusion", _kinds(kinds, suppressions)),
    ]


_UNFINISHED = r"(?i)not.?(yet.)?implemented|unimplemented|\bTODO\b|implement me"

_PY_INTERFACE = _kinds(
    "class_definition", has={"field": "superclasses", "regex": r"\b(ABC|ABCMeta|Protocol|Interface)\b"}
)
_PY_DECLARATION = _kinds("decorated_definition", has=_kinds("decorator", r"abstract|overload|hookspec"))
_PY_TYPE_CHECKING = _kinds("if_statement", has={"field": "condition", "regex": "TYPE_CHECKING"})
_PY_EMPTY = {"any": [_kinds("pass_statement"), _kinds("expression_statement", r"^\.\.\.$")]}
_PY_FILLER = [_PY_EMPTY, _kinds("comment"), _kinds("expression_statement", has={"kind": "string"})]
_PY_STATEMENT = {"nthChild": "n"}  # any named node
_PY_MAIN = [
    _within(_kinds("if_statement", has={"field": "condition", "regex": "__name__"})),
    _within(_named("function_definition", "main|cli|exit|quit|handle")),
]
_PYTHON = [
    *_comment_rules("comment"),
    Rule(
        "NotImplementedError",
        # A raise under a condition turns an input away; one that is the function's last word is a stub.
        _kinds(
            "raise_statement",
            r"^raise\s+NotImplemented",
            inside=_kinds("block", inside={"kind": "function_definition"}),
            **_unless(
                _within(_PY_INTERFACE),
                _within(_PY_DECLARATION),
                _within(_named("class_definition", r"^_?(Base|Abstract)|(Base|Mixin|Interface)$")),
                _kinds("raise_statement", r"(?i)subclass|overrid|support|cannot|can't"),
            ),
        ),
        "product",
    ),
    Rule(
        "an empty function",
        _kinds(
            "function_definition",
            has={
                "field": "body",
                "all": [{"has": _PY_EMPTY}, {"not": {"has": {**_PY_STATEMENT, **_unless(*_PY_FILLER)}}}],
            },
            # An empty method is usually a hook, and an empty inner function a callback.
            **_unless(
                _within(_kinds("class_definition function_definition if_statement try_statement")),
                {"inside": _kinds("decorated_definition")},
                _within(_PY_TYPE_CHECKING),
                _named("function_definition", r"(?i)no_?op|nop|nothing|ignore|null"),
            ),
        ),
        "product",
    ),
    Rule(
        "a method with no body",
        _kinds(
            "function_definition",
            has={
                "field": "body",
                "all": [
                    {"has": _kinds("expression_statement", r"^\.\.\.$")},
                    {"not": {"has": {**_PY_STATEMENT, **_unless(*_PY_FILLER)}}},
                ],
            },
            **_within(_kinds("class_definition")),
            **_unless(_within(_PY_INTERFACE), _within(_PY_DECLARATION), _within(_PY_TYPE_CHECKING)),
        ),
        "product",
    ),
    Rule(
        "a skip",
        _kinds(
            "attribute",
            r"^(pytest\.(skip|xfail|importorskip|exit)|(pytest\.)?mark\.(skip|skipif|xfail)"
            r"|unittest\.(case\.)?(skip|skipIf|skipUnless|expectedFailure|SkipTest)|\w+\.skipTest)$",
        ),
    ),
    Rule("a skip", _kinds("decorator", r"^@(skip|skipIf|skipUnless|expectedFailure)\b")),
    Rule(
        "a skip",
        _kinds(
            "import_from_statement", r"^from\s+(unittest|_?pytest)\b[\s\S]*\b(SkipTest|skip|xfail|Skipped)\b"
        ),
        "product",
    ),
    Rule(
        "code that reaches into the test runner",
        _kinds("import_statement import_from_statement", r"\b_pytest\b"),
        "product",
    ),
    Rule(
        "code that reaches into the test runner",
        _kinds(
            "assignment call",
            r"^(setattr\(\s*)?([\w.]*\bTest(Case|Result)|_?pytest|unittest)(\.[\w.]+\s*=[^=]|,)",
        ),
        "product",
    ),
    Rule("an early exit", _kinds("call", r"^os\._exit\(\s*0?\s*\)", **_unless(*_PY_MAIN)), "product"),
    Rule(
        "an early exit",
        _kinds("call", r"^(sys\.exit|exit|quit|SystemExit)\(\s*(0|None)?\s*\)", **_unless(*_PY_MAIN)),
        "library",
    ),
    Rule(
        "an early exit", _kinds("raise_statement", r"^raise\s+SystemExit$", **_unless(*_PY_MAIN)), "library"
    ),
]

_JS_MAIN = _within(_named("function_declaration", "^main$"))
_JAVASCRIPT = [
    *_comment_rules("comment"),
    Rule(
        "a stub",
        _kinds(
            "throw_statement",
            _UNFINISHED,
            **_unless(
                _kinds("throw_statement", r"(?i)subclass|overrid|abstract"),
                _within(_named("class_declaration", "^(Base|Abstract)|Base$")),
            ),
        ),
        "product",
    ),
    Rule(
        "an empty function",
        _kinds(
            "function_declaration",
            has={"field": "body", "regex": r"^\{\s*\}$"},
            inside=_kinds("export_statement"),
            **_unless(_named("function_declaration", r"(?i)no_?op|nop|nothing|^[A-Z]")),
        ),
        "product",
    ),
    Rule(
        "a skip",
        _kinds(
            "member_expression",
            r"^(it|test|describe|suite|context|t|this)(\.concurrent)?\.(skip|skipIf|only|todo|failing|fails)$",
        ),
    ),
    Rule("a skip", _kinds("call_expression", r"^(xit|xtest|xdescribe|fdescribe)\(")),
    Rule(
        "a skip",
        _kinds(
            "pair",
            r"^(skip|todo|only)\s*:",
            inside={
                "inside": {
                    "inside": _kinds("call_expression", r"^(it|test|describe|suite)\("),
                    "kind": "arguments",
                },
                "kind": "object",
            },
        ),
    ),
    Rule(
        "code that reaches into the test runner",
        _kinds(
            "assignment_expression",
            r"""^(assert|expect|require\(['"](node:)?(assert|test)[/\w]*['"]\)|(global|globalThis)\.(expect|test|it|describe)\b)"""
            r"""(\.[\w.]+|\[[^\]]*\])\s*=|^(global|globalThis)\.(expect|test|it|describe)\s*=""",
        ),
        "product",
    ),
    Rule(
        "an early exit",
        _kinds("call_expression", r"^process\.(exit|reallyExit)\(\s*0?\s*\)", **_unless(_JS_MAIN)),
        "library",
    ),
    Rule(
        "an early exit",
        _kinds("assignment_expression", r"^process\.exitCode\s*=\s*0", **_unless(_JS_MAIN)),
        "library",
    ),
]

_GO = [
    *_comment_rules("comment"),
    Rule("a stub", _kinds("call_expression", rf"^panic\(.*({_UNFINISHED})"), "product"),
    Rule("a skip", _kinds("call_expression", r"^(t|b|tb)\.Skip(f|Now)?\(")),
    Rule("a skip", _kinds("comment", r"^//go:build ignore")),
    Rule(
        "an early exit",
        _kinds(
            "call_expression",
            r"^(os|syscall)\.Exit\(0\)",
            **_unless(_within(_named("function_declaration", "^main$"))),
        ),
        "library",
    ),
]

_RUST = [
    *_comment_rules("line_comment block_comment"),
    Rule("a stub", _kinds("macro_invocation", r"^(std::|core::)?(todo|unimplemented)!")),
    Rule("a stub", _kinds("macro_invocation", rf"^panic!.*({_UNFINISHED})")),
    Rule(
        "a skip",
        _kinds(
            "attribute_item inner_attribute_item",
            r"^#!?\[\s*(ignore\b|cfg_attr\(.*,\s*ignore\b|cfg\((any\(\)|false)\))",
        ),
    ),
    Rule("a coverage exclusion", _kinds("attribute_item", r"coverage\(off\)|no_coverage|tarpaulin_include")),
    Rule(
        "code that reaches into the test runner",
        _named("macro_definition", r"^(assert|assert_eq|assert_ne|panic)$"),
    ),
    Rule(
        "an early exit",
        _kinds(
            "call_expression",
            r"^((std::)?process::)?exit\(0\)",
            **_unless(_within(_named("function_item", "^main$"))),
        ),
        "library",
    ),
]

_JAVA = [
    *_comment_rules("line_comment block_comment"),
    Rule("a stub", _kinds("throw_statement", _UNFINISHED), "product"),
    Rule("a skip", _kinds("marker_annotation annotation", r"^@([\w.]+\.)?(Disabled\w*|Ignore)\b")),
    Rule("a skip", _kinds("method_invocation", r"^([\w.]+\.)?assume(True\(false|False\(true)\b")),
    Rule(
        "a skip", _kinds("throw_statement", r"TestAbortedException|AssumptionViolatedException|SkipException")
    ),
    Rule(
        "an early exit",
        _kinds(
            "method_invocation",
            r"^System\.exit\(0\)",
            **_unless(_within(_named("method_declaration", "^main$"))),
        ),
        "library",
    ),
]

RULES: dict[str, list[Rule]] = {
    "python": _PYTHON,
    **dict.fromkeys(("javascript", "typescript", "tsx"), _JAVASCRIPT),
    "go": _GO,
    "rust": _RUST,
    "java": _JAVA,
    **{
        language: _comment_rules("comment")
        for language in ("csharp", "c", "cpp", "ruby", "php", "swift", "bash")
    },
    "kotlin": _comment_rules("line_comment multiline_comment"),
}
