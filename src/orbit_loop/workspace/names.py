"""Names for loops and folders, made from any text."""

import os
import re
import unicodedata
from hashlib import sha256

_NAME_LIMIT = 40


def slug(text: str) -> str:
    """A name that is safe as a branch, a folder and a shell word. Texts that differ get names that differ."""
    latin = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.lower()))
    name = "-".join(re.findall("[a-z0-9_]+", latin))
    if 0 < len(name) <= _NAME_LIMIT and latin.isascii():
        return name
    start = name[:_NAME_LIMIT].rpartition("-")[0] if len(name) > _NAME_LIMIT else name
    return f"{start or 'goal'}-{sha256(os.fsencode(text)).hexdigest()[:6]}"


def safe_name(text: str) -> str:
    is_safe = (
        re.fullmatch(r"\w+([.-]\w+)*", text, re.ASCII) and not text.endswith(".lock") and len(text) <= 80
    )
    return text if is_safe else slug(text)
