"""Read JSON that may have comments and trailing commas, as Deno, TypeScript and Turborepo allow."""

import json
import re
from typing import Any

# Each may be unclosed, or a search would start again at every later opening.
_STRING = r'("(?:[^"\\]|\\.)*+"?)'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|,(?=\s*+[\]}}])", re.DOTALL)


def loads(text: str) -> Any:
    """An empty text is an empty object."""
    plain = _TRAILING_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text.removeprefix("\ufeff")))
    return json.loads(plain.strip() or "{}")
