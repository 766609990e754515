"""Keep untrusted text inert and short, and spell amounts one way."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from hashlib import sha256

_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
# Control characters, the ones that reorder a line, and the surrogates of a file name that is not UTF-8.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_MARKUP = re.compile(r"[\\`*<\[\]|&]|(?<!\w)_|_(?!\w)")


def plain(text: str) -> str:
    return _UNPRINTABLE.sub("", _ESCAPE_SEQUENCE.sub("", text))


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(plain(text[: limit * 20]).split())
    if len(line) <= limit:
        return line
    return line[: limit - 1] + "…"


def tail(text: str, limit: int) -> str:
    """The end of `text`, from the start of a line where there is one."""
    if len(text) <= limit:
        return text
    end = text[-limit:]
    return "…\n" + (end.partition("\n")[2] or end)


def prose(text: str, limit: int = 500) -> str:
    """One line that Markdown shows as written."""
    return _MARKUP.sub(r"\\\g<0>", one_line(text, limit))


def _fence(text: str, shortest: int) -> str:
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    return "`" * max(shortest, longest_run + 1)


def code(text: str) -> str:
    """A Markdown code span."""
    line = plain(text).replace("\n", " ⏎ ")
    fence = _fence(line, 1)
    if "`" in line:
        return f"{fence} {line} {fence}"
    return f"{fence}{line}{fence}"


def fenced(text: str, language: str = "text") -> str:
    """A Markdown code block that its content cannot close."""
    body = plain(text).strip("\n")
    fence = _fence(body, 3)
    return f"{fence}{language}\n{body}\n{fence}"


def some(names: Sequence[str], total: int | None = None, shown: int = 8) -> str:
    if total is None:
        total = len(names)
    first = names[:shown]
    listed = ", ".join(one_line(name) for name in first)
    hidden = total - len(first)
    if hidden:
        return f"{listed} and {hidden} more"
    return listed


def count(number: int, noun: str) -> str:
    if number == 1:
        return f"{number} {noun}"
    return f"{number} {noun}s"


def usd(amount: float) -> str:
    if 0 < amount < 0.01:
        return f"${amount:.4f}"
    return f"${amount:.2f}"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{round(seconds, 1):g}s"
    minutes, whole_seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    parts = [(hours, "h"), (minutes, "m"), (whole_seconds, "s")]
    return "".join(f"{amount}{unit}" for amount, unit in parts if amount)


def utc(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def digest(*parts: object) -> str:
    """Journals store these, so the way to compute one must stay as it is."""
    return sha256(ascii(parts).encode()).hexdigest()[:16]
