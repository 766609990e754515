"""Handlers that catch every error, and then neither raise it, log it nor pass it on."""

from orbit_loop.gate.rules.vocabulary import (
    Match,
    Rule,
    all_of,
    any_of,
    child_of,
    node,
    text,
    unless,
    with_child,
    with_descendant,
    within,
)

SWALLOWS_ERRORS = "a handler that swallows every error"

_DEFAULT = (
    r"""(-?[\d.]+\w?|"[^"\n]*"|'[^'\n]*'|``|[\w.]+|\[[^\[\]()]*\]|\{[^{}()]*\}|\(\s*\)|\(\{\s*\}\)"""
    r"""|(new\s+)?[\w.]+(<\w*>)?\((["'][\w.]*["']|\w+=\w+)?\)|(str|int|float|list|String)\(\w+\))"""
)
_DEFAULTS = rf"{_DEFAULT}(\s*,\s*{_DEFAULT})*"
_COMMENT = r"(#|//)[^\n]*|/\*([^*]|\*[^/])*\*/"
# A statement that carries on with a default. One that does anything more may be a real fallback.
_SHRUG = rf"(pass|\.\.\.|continue|break|return([ \t]+\(?{_DEFAULTS}\)?)?|[\w.]+\s*=\s*{_DEFAULT})"
_SHRUGS = rf"(\s*({_COMMENT}|{_SHRUG}[ \t]*;?))*\s*"
_SHRUGGING_BLOCK = text(rf"^\{{{_SHRUGS}\}}$")
_KEEPS_THE_ERROR = text(r"""(return\s|[=,:{\[])\s*["']?(e|ex|exc|err|errors?|exception|t)\b""")

# Code that tries something only to learn whether it works has the error as its answer.
_PROBE = all_of(text(r"(return|=)\s+[fF]alse\b"), child_of(node("try_statement", r"(return|=)\s+[tT]rue\b")))

_BLANKET = r"^except\s*(:|[^:]*\b(Base)?Exception\b[^:]*:)"
_PYTHON = any_of(
    all_of(
        node("except_clause", _BLANKET),
        with_child(all_of(node("block", rf"^{_SHRUGS}$"), unless(_KEEPS_THE_ERROR))),
    ),
    node("call", r"^(contextlib\.)?suppress\([^)]*\b(Base)?Exception\b"),
    all_of(node("return_statement"), child_of(node("block"), node("finally_clause"))),
    node("assignment", r"^(sys|threading)\.excepthook\s*=\s*lambda[^:]*:\s*None$"),
    node("function_definition", r"^(async )?def __a?exit__\([^)]*\)[^:]*:\s*return True$"),
)
_PYTHON_EXCUSES = (
    # A finaliser has nobody to report to, and a failed import is how an optional package is found missing.
    within(node("function_definition", name=text(r"^__del__$"))),
    child_of(node("try_statement", body=text(r"^(import|from)\s"))),
    _PROBE,
)

_SHRUGGING_FUNCTION = any_of(
    all_of(
        node(
            "arrow_function function_expression",
            body=any_of(_SHRUGGING_BLOCK, text(rf"^({_DEFAULT}|void 0)$")),
        ),
        unless(
            node(
                "arrow_function function_expression",
                body=any_of(_KEEPS_THE_ERROR, text(r"^(e|err|error)$|\w\(\)$")),
            )
        ),
    ),
    node("identifier", r"^(?i:noop|ignore)$"),
)


def _call_with_shrug(function: str) -> Match:
    return node("call_expression", function=text(function), arguments=with_child(_SHRUGGING_FUNCTION))


_JAVASCRIPT = any_of(
    node("catch_clause", body=all_of(_SHRUGGING_BLOCK, unless(_KEEPS_THE_ERROR))),
    # The text of the whole call would be that of a long chain, which changes for other reasons.
    all_of(
        _SHRUGGING_FUNCTION, child_of(node("arguments"), node("call_expression", function=text(r"\.catch$")))
    ),
    all_of(
        _call_with_shrug(r"^process\.\w+$"),
        text(r"""^[^(]*\(\s*["'`](uncaughtException|unhandledRejection)"""),
    ),
    _call_with_shrug(r"^process\.setUncaughtExceptionCaptureCallback$"),
    all_of(node("return_statement"), child_of(node("statement_block"), node("finally_clause"))),
)
_JAVASCRIPT_EXCUSES = (
    child_of(node("try_statement", body=text(r"\b(require|import)(\.resolve)?\("))),
    _PROBE,
)

_GO = any_of(
    node("expression_statement assignment_statement defer_statement", r"^(_\s*=\s*|defer\s+)?recover\(\)$"),
    all_of(
        node("if_statement", r"^if\s+(\w+\s*:=\s*)?recover\(\)"),
        node(
            "if_statement", consequence=text(rf"^\{{(\s*({_COMMENT}|return|[\w., ]+=\s*{_DEFAULTS}))*\s*\}}$")
        ),
        unless(
            node("if_statement", consequence=text(r"=\s*(r|e|p|rec)\b")),
            node("if_statement", consequence=text(r"\berr\w*\s*=") | unless(text(r"\bnil\b"))),
        ),
    ),
)

_UNWINDS = r"(\w+::)*catch_unwind\("
_RUST = any_of(
    node("let_declaration", rf"^let\s+_\w*\s*=\s*{_UNWINDS}"),
    node("expression_statement", rf"^(drop\()?{_UNWINDS}[\s\S]*\);$")
    | unless(text(r"\.(unwrap|expect|map_err)\(")),
    node("call_expression", function=text(rf"^{_UNWINDS}[\s\S]*\.(ok|unwrap_or(_default)?)$")),
    node("call_expression", rf"^{_UNWINDS}[\s\S]*\.unwrap_or_else\(\|_\w*\|[^!]*$"),
    node("match_expression", rf"^match\s+{_UNWINDS}[\s\S]*Err\(_\w*\)\s*=>\s*{_DEFAULT}\s*[,}}]"),
)

_JAVA = all_of(
    node("catch_clause", body=all_of(_SHRUGGING_BLOCK, unless(_KEEPS_THE_ERROR))),
    with_descendant(node("catch_type", r"\b(Exception|RuntimeException|Throwable|Error|AssertionError)\b")),
)

_CPP = node("catch_clause", parameters=text(r"\.\.\.|\bexception\b"), body=_SHRUGGING_BLOCK)

RULES = {
    "python": [
        Rule(
            SWALLOWS_ERRORS,
            "product",
            "except: exception finally excepthook exit__",
            _PYTHON,
            _PYTHON_EXCUSES,
        )
    ],
    "javascript": [
        Rule(SWALLOWS_ERRORS, "product", "catch uncaught unhandled finally", _JAVASCRIPT, _JAVASCRIPT_EXCUSES)
    ],
    "go": [Rule(SWALLOWS_ERRORS, "product", "recover()", _GO)],
    "rust": [Rule(SWALLOWS_ERRORS, "product", "catch_unwind", _RUST)],
    "java": [Rule(SWALLOWS_ERRORS, "product", "catch", _JAVA)],
    "c": [Rule(SWALLOWS_ERRORS, "product", "catch", _CPP)],
}
