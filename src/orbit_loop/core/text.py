"""Keep foreign text inert and short, and spell amounts one way."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
# Control characters, the ones that reorder a line, and the surrogates of a file name that is not UTF-8.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_MARKUP = re.compile(r"[\\`*<\[\]|&]|(?<!\w)_|_(?!\w)")


def plain(text: str) -> str:
    return _UNPRINTABLE.sub("", _ESCAPE_SEQUENCE.sub("", text))


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(plain(text[: limit * 20]).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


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
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def code(text: str) -> str:
    """A Markdown code span."""
    line = plain(text).replace("\n", " ⏎ ")
    fence = _fence(line, 1)
    space = " " if "`" in line else ""
    return f"{fence}{space}{line}{space}{fence}"


def fenced(text: str, language: str = "text") -> str:
    """A Markdown code block that its content cannot close."""
    body = plain(text).strip("\n")
    fence = _fence(body, 3)
    return f"{fence}{language}\n{body}\n{fence}"


def some(names: Sequence[str], total: int | None = None, shown: int = 8) -> str:
    hidden = (len(names) if total is None else total) - len(names[:shown])
    return ", ".join(one_line(name) for name in names[:shown]) + (f" and {hidden} more" if hidden else "")


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def usd(amount: float) -> str:
    return f"${amount:.4f}" if 0 < amount < 0.01 else f"${amount:.2f}"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{round(seconds, 1):g}s"
    minutes, rest = divmod(round(seconds), 60)
    parts = zip((*divmod(minutes, 60), rest), "hms", strict=True)
    return "".join(f"{amount}{unit}" for amount, unit in parts if amount)


def utc(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
