"""Read and append to cost files such as `.cost-usd`, which have one amount of dollars per line."""

import re
from pathlib import Path

from orbit_loop.artifacts import files
from orbit_loop.core.errors import Refusal

_AMOUNT = re.compile(r"\$?((?:\d{1,9}\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?)")


def amount(line: str) -> float | None:
    match = _AMOUNT.fullmatch(line.removeprefix("\ufeff").strip())
    return float(match[1]) if match else None


def total(path: Path) -> float:
    amounts = 0.0
    for number, line in enumerate(files.read(path).splitlines(), start=1):
        value = amount(line)
        if value is not None:
            amounts += value
        elif line.strip():
            raise Refusal(
                f"{path}:{number} is {line[:40]!r}.", "Each line must be an amount of dollars, such as 0.25."
            )
    return round(amounts, 9)


def readable_total(path: Path) -> float:
    """Add up the file like `total`, but skip the lines that hold no amount."""
    return round(sum(amount(line) or 0 for line in files.read(path).splitlines()), 9)


def append(path: Path, usd: float) -> None:
    files.append(path, f"{usd:.9f}".rstrip("0").rstrip(".") + "\n")
