"""Names for loops and folders, made from any text."""

import os
import re
import unicodedata
from hashlib import sha256

_NAME_LIMIT = 40


def slug(text: str) -> str:
    """Return a name that is safe as a branch, a folder and a shell word.

    A name that had to be cut, or that lost letters outside ASCII, ends in a hash to keep it distinct.
    """
    latin = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.lower()))
    name = "-".join(re.findall("[a-z0-9_]+", latin))
    if 0 < len(name) <= _NAME_LIMIT and latin.isascii():
        return name
    if len(name) > _NAME_LIMIT:
        name = name[:_NAME_LIMIT].rpartition("-")[0]
    digest = sha256(os.fsencode(text)).hexdigest()[:6]
    return f"{name or 'goal'}-{digest}"


def safe_name(text: str) -> str:
    if re.fullmatch(r"\w+([.-]\w+)*", text, re.ASCII) and not text.endswith(".lock") and len(text) <= 80:
        return text
    return slug(text)
