"""Find a Charter's numbered sections, however their headings are written."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from orbit_loop.core.errors import Refusal
from orbit_loop.goal.reader import MAX_BYTES

WORK, ROSTER, VERIFICATION, DONE = 4, 5, 7, 10
_NEEDED = {WORK: "work", ROSTER: "roster", VERIFICATION: "verification", DONE: "definition of done"}

_HEADING = re.compile(
    r"(?:(?P<hashes>#{1,6})\s*)?(?P<bold>\*\*|__)?(?P<sign>§\s*|section\s+)?"
    r"(?P<number>\d{1,2})(?!\.?\d)(?P<stop>\\?[.):])?(?=[\s*_—–-]|$)",
    re.IGNORECASE,
)
_APPENDIX = re.compile(r"#{1,6}\s*appendix\b", re.IGNORECASE)
_UNDERLINE = re.compile(r"(={3,}|-{3,})\s*")
_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
# After Markdown's six levels. The most prominent line that has a number is that section's heading.
_BOLD, _SIGNED, _BARE = 7, 8, 9


class Section(NamedTuple):
    number: int
    file: str
    line: int  # of its heading
    lines: list[str]  # those after it

    def problem(self, line: int, cause: str, fix: str) -> Refusal:
        return Refusal(f"{self.file}:{line}: {cause}", fix)


class _Heading(NamedTuple):
    number: int
    level: int
    line: int


def read_text(path: Path, shown: str) -> str:
    if not path.is_file():
        raise Refusal(f"There is no file {shown}.", "Give the Charter's path, such as docs/CHARTER.md.")
    if path.stat().st_size > MAX_BYTES:
        raise Refusal(f"{shown} is over 1 MB.", "Put long material in files that it names.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Refusal(f"{shown}:{line}: This is not UTF-8.", "Save it as UTF-8.") from error


def read_sections(text: str, file: str) -> dict[int, Section]:
    lines = text.split("\n")
    headings = _choose(list(_candidates(lines)), file)
    appendices = [number for number, line in _outside_code(lines) if _APPENDIX.match(line)]
    ends = [heading.line for heading in headings] + appendices + [len(lines) + 1]
    sections = {}
    for heading in headings:
        end = min(line for line in ends if line > heading.line)
        sections[heading.number] = Section(heading.number, file, heading.line, lines[heading.line : end - 1])
    for number, subject in _NEEDED.items():
        if number not in sections:
            line = max((each.line for each in headings if each.number < number), default=1)
            raise Refusal(
                f"{file}:{line}: No §{number} follows.",
                f"Add a heading such as: ## {number}. {subject.title()}",
            )
    return sections


def _outside_code(lines: list[str]) -> Iterator[tuple[int, str]]:
    opened = ""
    for number, line in enumerate(lines, start=1):
        fence = _FENCE.match(line)
        if fence and fence[1].startswith(opened):
            opened = "" if opened else fence[1]
        elif not opened:
            yield number, line


def _candidates(lines: list[str]) -> Iterator[_Heading]:
    padded = ["", *lines, ""]
    for number, line in _outside_code(lines):
        found = _HEADING.match(line)
        if not found:
            continue
        before, after = padded[number - 1], padded[number + 1]
        if found["hashes"]:
            level = len(found["hashes"])
        elif _UNDERLINE.fullmatch(after):
            level = 1 if after[0] == "=" else 2
        elif found["bold"]:
            level = _BOLD
        elif found["sign"]:
            level = _SIGNED
        elif found["stop"] and not (_HEADING.match(before) or _HEADING.match(after)):  # else it is in a list
            level = _BARE
        else:
            continue
        yield _Heading(int(found["number"]), level, number)


def _choose(candidates: list[_Heading], file: str) -> list[_Heading]:
    marked = [each for each in candidates if each.level < _BARE]
    if any(each.number == DONE for each in marked):
        candidates = marked
    chosen = []
    for number in sorted({each.number for each in candidates}):
        best, *others = sorted(each for each in candidates if each.number == number)
        if number in _NEEDED and others and others[0].level == best.level:
            raise Refusal(
                f"{file}:{others[0].line}: §{number} begins here and on line {best.line}.",
                "Number each section once.",
            )
        chosen.append(best)
    # A number that is out of turn belongs to the text of another section.
    needed = [each for each in chosen if each.number in _NEEDED]
    for earlier, later in pairwise(needed):
        if later.line < earlier.line:
            raise Refusal(
                f"{file}:{later.line}: §{later.number} comes before §{earlier.number}.",
                "Put the sections in order.",
            )
    return [
        each
        for each in chosen
        if all((each.number < other.number) == (each.line < other.line) for other in needed)
    ]
