"""Turn a setting's text into its value. Each parser raises ValueError with what it expects."""

import re
from collections.abc import Callable

_UNIT_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
_NUMBER = r"(?:\d{1,9}(?:\.\d{0,9})?|\.\d{1,9})"
_PART = re.compile(rf"({_NUMBER}) ?(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|$) ?")


def dollars(text: str) -> float:
    match = re.fullmatch(rf"\$?({_NUMBER})(?: ?(?:usd|dollars?))?", text, re.IGNORECASE)
    if not match or float(match[1]) <= 0:
        raise ValueError("an amount of dollars above zero, such as 5 or 0.50")
    return float(match[1])


def seconds(text: str) -> float:
    parts = _PART.findall(text.lower())
    total: float = sum(float(amount) * _UNIT_SECONDS[unit[:1]] for amount, unit in parts)
    if _PART.sub("", text.lower()) or total <= 0 or (len(parts) > 1 and not parts[-1][1]):
        raise ValueError("a time above zero, such as 90, 20m or 8h")
    return total


def whole(lowest: int, highest: int = 1_000_000) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"\d{1,9}", text) or not lowest <= int(text) <= highest:
            raise ValueError(f"a whole number from {lowest} to {highest}")
        return int(text)

    return parse


def fraction(text: str) -> float:
    if not re.fullmatch(_NUMBER, text) or float(text) > 1:
        raise ValueError("a number from 0 to 1, such as 0.3")
    return float(text)


def boolean(text: str) -> bool:
    if text.lower() not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ValueError("true or false")
    return text.lower() in ("true", "yes", "on", "1")


def one_of(*choices: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text.lower() not in choices:
            raise ValueError(f"one of {', '.join(choices)}")
        return text.lower()

    return parse


def words(text: str) -> str:
    if not text.strip():
        raise ValueError("some text")
    return text
