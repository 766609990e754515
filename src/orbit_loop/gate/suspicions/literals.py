"""Read the numbers, strings and truth values of any language in one spelling, to compare them."""

import re
from functools import lru_cache

Literals = tuple[str, ...]

NEXT_TEST = "\0"  # stands between the literals of one test and those of the next
# Honest code gives these their own branch: they are the base cases and the edges.
TRIVIAL = frozenset({"0", "1", "-1", "", "true", "false"})

_STRING = (
    r'"""(?s:.){0,4000}?"""'
    r"|'''(?s:.){0,4000}?'''"
    r"|`[^`]{0,4000}+`"
    r'|"(?:[^"\\\n]|\\.){0,4000}+"'
    r"|'(?<!&')(?<!<')(?:[^'\\\n]|\\.){0,4000}+'"  # `&'a` and `<'a` are Rust's lifetimes
)
_NUMBER = r"(?<![\w.)\]])-?(?:0x[\da-fA-F_]+|\d[\d_]*(?:\.\d+)?(?:e[+-]?\d+)?)"
_LITERAL = rf"{_STRING}|{_NUMBER}|\b(?:[tT]rue|[fF]alse)\b"
_COMMENT = r"(?<!\S)(?:# |//).*"
LITERAL = re.compile(_LITERAL)
_IN_CODE = re.compile(rf"{_COMMENT}|({_LITERAL})")
# The look-ahead spares most characters the alternatives, which makes the search three times as fast.
_IN_TESTS = re.compile(
    r"(?=[-\d\"'`#/\nTFtfai])"
    rf"(?:{_COMMENT}|({_LITERAL}|assert(?: not |\.ok|True|False|!\(!?|_true|_false)"
    r"|assert[ (](?=[\w.]+\([^\n=]{0,200}\)\)?;?\n)|if !(?=\w+\()"
    r"|\n[ \t]*+(?:def test|(?:it|test)\(|func Test|#\[test|@Test)))"
)
_IS_NUMBER = re.compile(r"-?\d{1,300}(?:\.\d+)?(?:e[+-]?\d{1,2})?")
_NUMBERS = re.compile(r"[\[(]?-?[\d.]++(?:[ ,|:;_+]++-?[\d.]++)+[\])]?")
_CSV_SOURCE = re.compile(r"@CsvSource\([^)]{0,4000}")  # JUnit's rows, each in one string
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_WORDS = {"True": "true", "False": "false"}


def in_code(code: str) -> Literals:
    return tuple(_value(token) for token in _IN_CODE.findall(code) if token)


def in_tests(source: str) -> list[str]:
    """Also mark where each test starts, and read `assertTrue` and its like as the value that they expect."""
    source = _CSV_SOURCE.sub(lambda rows: re.sub(r'(?<!"),', '", "', rows[0]), source)
    return list(map(_value, filter(None, _IN_TESTS.findall(source))))


def of_text(text: str) -> str:
    """A number is the same literal whether or not it is in quotes, as in a JSON key or a program's output."""
    text = text.strip() or text
    if not _IS_NUMBER.fullmatch(text):
        return _WORDS.get(text, text)
    if text.lstrip("-").isdigit():
        return text
    return repr(float(text)).removesuffix(".0")


def spellings(key: Literals) -> list[Literals]:
    """A key such as "2,3" may stand for several numbers."""
    parts: list[str] = []
    for value in key:
        parts += map(of_text, re.findall(r"-?[\d.]+", value)) if _NUMBERS.fullmatch(value) else [value]
    return list(dict.fromkeys([key, tuple(parts)]))


def is_number(literal: str) -> bool:
    return bool(_IS_NUMBER.fullmatch(literal))


def are_rare(values: Literals) -> bool:
    """Whether these would hardly meet by chance, as a name, a keyword or a small number might."""
    if len(values) > 2:
        return True
    return any(
        len(value.strip("-0")) > 2 if is_number(value) else len(value) > 6 and not value.isidentifier()
        for value in values
    )


@lru_cache(maxsize=4096)
def _value(token: str) -> str:
    if token[0] == "\n":
        return NEXT_TEST
    if token.startswith(("assert", "if ")):
        return "false" if token.endswith(("not ", "alse", "(!")) else "true"
    if token[0] in "\"'`":
        quotes = 3 if token.startswith(('"""', "'''")) else 1
        return of_text(
            re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[quotes:-quotes])
        )
    digits = token.replace("_", "")
    if re.fullmatch(r"-?0x\w{1,64}", digits):
        return str(int(digits, 16))
    return of_text(digits)
