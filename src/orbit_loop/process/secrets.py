"""Mask the secrets that Orbit can know: values in its environment, and keys of well-known shapes."""

import os
import re
from functools import cache

MASK = "[secret]"

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)(_|$)", re.IGNORECASE)
_SHORTEST = 8
# Each starts with a literal, which `re` finds much faster than a choice of them.
_SHAPES = tuple(
    re.compile(shape, re.ASCII)
    for shape in (
        r"sk-(?<![\w-]sk-)[\w-]{20,}",
        r"gh[pousr]_\w{30,}",
        r"github_pat_\w{30,}",
        r"AKIA[0-9A-Z]{16}",
        r"AIza[\w-]{35}",
        r"xox[abprs]-[\w-]{10,}",
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:[\w+/=\s]|\\n){0,8000}",
    )
)


@cache
def _known() -> list[str]:
    values = {value for name, value in os.environ.items() if _SECRET_NAME.search(name)}
    secrets = (value for value in values if len(value) >= _SHORTEST and not os.path.isabs(value))
    return sorted(secrets, key=len, reverse=True)


def mask(text: str) -> str:
    for secret in _known():
        text = text.replace(secret, MASK)
    for shape in _SHAPES:
        text = shape.sub(MASK, text)
    return text
