"""Find and mask the secrets that this process knows.

A secret is known by a fingerprint, which can be stored: a run that resumes from another shell must still
know the secrets of the one that was killed.
"""

import base64
import html
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from hashlib import sha256
from typing import NamedTuple
from urllib.parse import quote

from orbit_loop.process import secret_values

MASK = "[secret]"

_START = 3  # characters that a fingerprint keeps, so that a search need not hash at every position
_SHORTEST_END = 5
_LONGEST_END = 120
# A terminal colour code, either raw or escaped as in an engine's JSON output.
_COLOR = re.compile(r"(?:\x1b|\\u001b)\[[0-?]*[ -/]*[@-~]")
# Masked wherever they come from. Each starts with a literal, which `re` finds much faster than a choice.
_SHAPES = tuple(
    re.compile(shape, re.ASCII)
    for shape in (
        r"sk-(?<![\w-]sk-)(?:ant-|proj-|(?=[\w-]{0,40}[A-Za-z0-9]{16}))[\w-]{16,}",
        r"gh[pousr]_\w{30,}",
        r"github_pat_\w{30,}",
        r"AKIA[0-9A-Z]{16}",
        r"AIza[\w-]{35}",
        r"xox[abprs]-[\w-]{10,}",
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:[\w+/=\s]|\\n){0,8000}",
    )
)


class Fingerprint(NamedTuple):
    name: str  # of the variable
    start: str
    length: int
    digest: str


class Secrets:
    def __init__(self) -> None:
        self.fingerprints: set[Fingerprint] = set()
        self._values: set[str] = set()  # those that this process has seen itself
        # Asked only about a value that has turned up, since the answer takes a search of the repository.
        self.is_public: Callable[[str], bool] = lambda _: False

    def learn(self, secrets: Iterable[tuple[str, str]]) -> None:
        for name, value in secrets:
            self._values.add(value)
            for form in _spellings(value):
                self.fingerprints.add(Fingerprint(name, form[:_START], len(form), _digest(form)))

    def find(self, text: str) -> dict[str, str]:
        """Return each secret in the text, mapped to its name."""
        found = {}
        for fingerprint in sorted(self.fingerprints):
            value = next(_occurrences(fingerprint, text), "")
            if value and not self.is_public(value):
                found[value] = fingerprint.name
        return found

    def find_shortened(self, text: str) -> list[str]:
        """Return the ends of secrets that stand beside `...`, as a test runner shortens a long value."""
        found = []
        for value in self._values:
            if value[:_SHORTEST_END] not in text and value[-_SHORTEST_END:] not in text:
                continue
            for length in range(min(len(value) - 1, _LONGEST_END), _SHORTEST_END - 1, -1):
                ends = [end for end in (f"{value[:length]}...", f"...{value[-length:]}") if end in text]
                if ends and not self.is_public(value):
                    found += ends
        return found

    def find_in_output(self, text: str) -> dict[str, str]:
        """Like `find`, but also find a secret that colour codes or a wide encoding have split up."""
        plain = without_padding(text)
        found = self.find(plain)
        if plain != text:
            found |= self.find(text)
        return found


def without_padding(text: str) -> str:
    """Remove colour codes, and the NULs that UTF-16 and UTF-32 put between ASCII characters."""
    return _COLOR.sub("", text).replace("\0", "")


def _spellings(value: str) -> set[str]:
    raw = os.fsencode(value)
    # The last, partial group of bytes is left out, since its encoding depends on what follows.
    in_base64 = base64.b64encode(raw[: len(raw) // 3 * 3]).decode()
    return {value, json.dumps(value)[1:-1], quote(raw, safe=""), html.escape(value, quote=False), in_base64}


def _digest(value: str) -> str:
    return sha256(value.encode(errors="backslashreplace")).hexdigest()[:24]


def _occurrences(fingerprint: Fingerprint, text: str) -> Iterator[str]:
    position = text.find(fingerprint.start)
    while position >= 0:
        candidate = text[position : position + fingerprint.length]
        if _digest(candidate) == fingerprint.digest:
            yield candidate
        position = text.find(fingerprint.start, position + 1)


@cache
def known() -> Secrets:
    """Return the secrets of the environment, and any that a loop has added since."""
    secrets = Secrets()
    secrets.learn(secret_values.in_variables(os.environ.items()))
    return secrets


def mask(text: str) -> str:
    masked = _mask_as_written(text)
    plain = without_padding(masked)
    if plain != masked:
        masked_plain = _mask_as_written(plain)
        if masked_plain != plain:
            return masked_plain
    return masked


def _mask_as_written(text: str) -> str:
    for value in sorted(known().find(text), key=len, reverse=True):
        text = text.replace(value, MASK)
    if "..." in text:
        for end in known().find_shortened(text):
            text = text.replace(end, f"...{MASK}...")
    for shape in _SHAPES:
        text = shape.sub(MASK, text)
    return text
