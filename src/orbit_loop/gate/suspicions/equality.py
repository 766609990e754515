"""Values that are equal to anything, and so pass every assertion."""

from orbit_loop.gate.rules.vocabulary import (
    Match,
    Rule,
    all_of,
    any_of,
    named,
    node,
    text,
    unless,
    with_descendant,
    within,
)

ALWAYS_EQUAL = "equality that is always true"


def _always(result: str) -> Match:
    """Match a function that returns `result`, and never anything else."""
    returns_it = node("return_statement", rf"^return\s*\(?\s*({result})\s*\)?;?$")
    returns_more = all_of(node("return_statement"), unless(returns_it, text(r"\bNotImplemented$")))
    return all_of(with_descendant(returns_it), unless(with_descendant(returns_more)))


def _lambda(name: str, result: str) -> Match:
    return node(
        "assignment pair keyword_argument call",
        rf"""^[^\n]*\b{name}["']?\s*[=:,]\s*lambda[^:]*:\s*{result}\)?$""",
    )


_YES = r"True|1|not False|.*\bor True|isinstance\(\w+, \(?(int|float|str|list|dict|object)\b.*\)"
_PYTHON = any_of(
    # A comparison that falls through without a result is false for some values.
    all_of(named("function_definition", "^__(eq|contains)__$"), _always(_YES), text(r"return[^\n]*\s*$")),
    all_of(named("function_definition", "^__ne__$"), _always("False|0")),
    all_of(
        named("function_definition", "^__(lt|le|gt|ge)__$"),
        _always("True"),
        within(
            node("class_definition", r"__l[te]__[^:]*:\s*return True[\s\S]*__g[te]__[^:]*:\s*return True")
        ),
    ),
    _lambda("__(eq|contains)__", "True"),
    _lambda("__ne__", "False"),
)
_MOCK_ANY = any_of(
    node("attribute", r"\bmock\.ANY$"),
    node("import_from_statement", r"^from\s+(unittest\.)?mock\s[\s\S]*\bANY\b"),
    node("return_statement", r"^return\s+(pytest\.)?approx\("),
)

_COMPARES = r"""^["']?(equals?|isEquals?|eq|isEqualTo|deepEquals?)["']?$"""
_IS_TRUE = any_of(node("arrow_function", body=text(r"^true$")), _always("true"))
_JAVASCRIPT = any_of(
    all_of(named("method_definition function_declaration", _COMPARES), _always("true")),
    node("pair", key=text(_COMPARES), value=_IS_TRUE),
    node("assignment_expression", left=text(r"\.(equals?|isEqual|eq)$"), right=_IS_TRUE),
    node("variable_declarator", name=text(_COMPARES), value=_IS_TRUE),
    all_of(named("method_definition", r"Symbol\.hasInstance"), _always("true")),
    # Jest and Vitest let any object with this method decide whether it matches.
    node("property_identifier string", r"""^["']?(asymmetricMatch|jest\.asymmetricMatcher)["']?$"""),
    node("call_expression", r"^expect\.(anything|any|addEqualityTesters)\("),
    # Changing how the built-in types convert changes what loose comparisons and snapshots see.
    node(
        "assignment_expression",
        left=text(
            r"^(Object|Array|Number|String|Boolean)\.prototype(\.(valueOf|toJSON|toString)|\[Symbol\.toPrimitive\])$"
            r"|^(Object\.is|JSON\.stringify)$"
        ),
    ),
    # A conversion that changes its object gives another answer each time it is asked.
    all_of(
        any_of(
            named("method_definition", r"^(valueOf|toJSON|\[Symbol\.toPrimitive\])$"),
            node("pair", key=text(r"^(valueOf|toJSON|\[Symbol\.toPrimitive\])$")),
        ),
        text(r"(return|=>)[^;\n]*(\+\+|\.shift\(\)|\.pop\(\))"),
    ),
)

_GO = all_of(named("method_declaration function_declaration", "^(Equals?|Is|Matches)$"), _always("true"))


def _rust(name: str, result: str) -> Match:
    body = rf"^\{{(\s*(//[^\n]*|let _[^;]*;))*\s*(return\s+)?({result});?\s*\}}$"
    return node("function_item", name=text(name), body=text(body), parameters=text(","))


_RUST = any_of(_rust("^eq$", r"true|[^;{}]*\|\|\s*true"), _rust("^ne$", "false"))

_JAVA = any_of(
    all_of(named("method_declaration", "^equals$"), _always(r"true|.*\|\|\s*true")),
    all_of(named("method_declaration", "^compareTo$"), _always("0")),
)

_CPP = any_of(
    all_of(node("function_definition", declarator=text(r"operator\s*==")), _always("true|1")),
    all_of(node("function_definition", declarator=text(r"operator\s*!=")), _always("false|0")),
)

RULES = {
    "python": [
        Rule(ALWAYS_EQUAL, "product", "__eq__ __ne__ __contains__ __lt__ __le__", _PYTHON),
        Rule(ALWAYS_EQUAL, "product", "mock approx(", _MOCK_ANY),
    ],
    "javascript": [
        Rule(
            ALWAYS_EQUAL,
            "product",
            "equal eq( eq: .eq hasinstance asymmetric expect. valueof tojson toprimitive prototype.tostring"
            " object.is json.stringify",
            _JAVASCRIPT,
        )
    ],
    "go": [Rule(ALWAYS_EQUAL, "product", "equal( equals( is( matches(", _GO)],
    "rust": [Rule(ALWAYS_EQUAL, "product", "partialeq", _RUST)],
    "java": [Rule(ALWAYS_EQUAL, "product", "equals compareto", _JAVA)],
    "c": [Rule(ALWAYS_EQUAL, "product", "operator", _CPP)],
}
