"""What an engine must hand in. Run as a program, this is the check of the loop in which it does so."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

FILE = "orbit-answer.json"

ReviewSeverity = Literal["CRITICAL", "MAJOR", "MINOR"]  # the gravest first
Text = Annotated[str, Meta(pattern=r"\S", max_length=2000)]


class ReviewComment(Struct):
    file: Text
    symbol: Annotated[str, Meta(max_length=200)]
    severity: ReviewSeverity
    problem: Text


class Review(Struct):
    findings: Annotated[list[ReviewComment], Meta(max_length=50)]


class Proposal(Struct):
    note: Text


class Pick(Struct):
    winner: str
    reason: Text


def complaint(role: str, choices: Sequence[str]) -> str:
    """Empty if the answer is well formed."""
    shape = {"review": Review, "proposal": Proposal, "arbiter": Pick}[role]
    try:
        answer = msgspec.json.decode(Path(FILE).read_bytes(), type=shape)
    except (OSError, UnicodeError, msgspec.DecodeError) as error:
        return f"{FILE}: {error}"
    if Path(FILE).is_symlink():
        return f"{FILE} must be a file, not a link."
    if isinstance(answer, Pick) and answer.winner not in choices:
        return f"{FILE}: `winner` must be one of {', '.join(choices)}."
    return ""


if __name__ == "__main__":
    sys.exit(complaint(sys.argv[1], sys.argv[2:]) or 0)
