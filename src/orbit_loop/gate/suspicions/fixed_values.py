"""Tell code that only spells out a value from code that works one out."""

import math
import re

from orbit_loop.gate.suspicions import literals
from orbit_loop.gate.suspicions.literals import Literals

MAX_CHARACTERS = 5000  # of a condition or an answer

# The words that may stand around a fixed answer. So may the name of a type or of a field.
_WRAPPERS = frozenset(
    """return yield break then fi echo exit print println printf puts fmt console log process sys stdout write
    std cout endl new nil null undefined err vec into to_string to_owned to_vec from of asList resolve set
    frozenset dict list tuple float int long double str string bytes byte rune bool any map float64 int64
    uint64 datetime date timedelta decimal np array json dumps loads parse strdup strcpy u8 i32 i64 u32 u64
    usize f64 r0 b0""".split()
)
_WORD = re.compile(r"\b[a-z_]\w*+(?!\s*(?::(?!:)|=))")
_INTERPOLATES = re.compile(r"""\$\{|\bf["']|^\s*"\$""")
_COMPUTES_OR_FAILS = re.compile(r"[+*%?]|\s[-/<>]\s|[-|&=!<>]=|&&|\|\||[\w)]\[0\](?!\s*=)|Err|Exception")
_ASSIGNED = re.compile(r"(?m)^[ \t{]*+[\w.*]++ = ")
_NO_PART_OF_THE_ANSWER = re.compile(
    r'"%\w+(\\n)?",|"\{\}",|\bexit[ (]0|(?<=\);)\s*return 0;|\b(log|logger|logging)\.\w+\(.*'
)
_CONSTANT = re.compile(
    rf"(?m)^[\w \t]{{0,60}}?\b([A-Z_][A-Z_\d]*+)(?:: ?[\w&]+)? = ({literals.LITERAL.pattern});?$"
)
_CAPITALS = re.compile(r"""(?<![\w"'])[A-Z_][A-Z_\d]*+\b""")
_PRODUCT = re.compile(r"(?<=return )\d{1,9}(?: \* \d{1,9}){1,5}\b(?!\.)")


class FixedValues:
    """Reads pieces of one file, with its named constants in place of their names."""

    def __init__(self, source: str) -> None:
        self._constants: dict[str, str] = dict(_CONSTANT.findall(source))

    def within(self, code: str) -> Literals:
        return literals.in_code(_CAPITALS.sub(lambda name: self._constants.get(name[0], name[0]), code))

    def given_by(self, code: str) -> Literals:
        """Return the literals of `code` if it does nothing but give them."""
        if len(code) > MAX_CHARACTERS or _INTERPOLATES.search(code):
            return ()
        code = _PRODUCT.sub(_multiplied, _NO_PART_OF_THE_ANSWER.sub("", code))
        frame = _ASSIGNED.sub("", re.sub(r"(#|//).*", "", literals.LITERAL.sub("0", code)))
        if _COMPUTES_OR_FAILS.search(frame) or not _WRAPPERS.issuperset(_WORD.findall(frame)):
            return ()
        return self.within(code)


def _multiplied(product: re.Match[str]) -> str:
    return str(math.prod(map(int, product[0].split("*"))))
