"""Merge the engines' reviews. No two word a defect alike, so a finding is known by its place."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Literal, get_args

from msgspec import Struct

from orbit_loop.core.text import one_line
from orbit_loop.recipes.summit.answers import Review, ReviewComment, ReviewSeverity

QUORUM = 2

Confidence = Literal["CONFIRMED", "LIKELY", "CANDIDATE"]


class ReviewFinding(Struct, frozen=True):
    place: str
    severity: ReviewSeverity
    confidence: Confidence
    problems: tuple[str, ...]  # in each engine's words

    @property
    def blocks(self) -> bool:
        return self.severity == "CRITICAL" and self.confidence != "CANDIDATE"

    @property
    def headline(self) -> str:
        return f"{self.confidence} {self.severity} {self.place}"

    def __str__(self) -> str:
        return f"{self.headline}: {one_line(self.problems[0], 160)}"


def merge(reviews: Mapping[str, Review]) -> list[ReviewFinding]:
    """`reviews` are by engine. What blocks comes first, then the gravest."""
    places: dict[str, list[tuple[str, ReviewComment]]] = {}
    for engine, review in reviews.items():
        for comment in review.findings:
            places.setdefault(_place(comment), []).append((engine, comment))
    findings = [
        ReviewFinding(
            place,
            min((comment.severity for _, comment in comments), key=_rank),
            _confidence(len({engine for engine, _ in comments}), len(reviews)),
            tuple(f"{engine}: {one_line(comment.problem, 2000)}" for engine, comment in comments),
        )
        for place, comments in places.items()
    ]
    return sorted(findings, key=lambda finding: (not finding.blocks, _rank(finding.severity), finding.place))


def blocking(findings: Iterable[ReviewFinding]) -> list[ReviewFinding]:
    return [finding for finding in findings if finding.blocks]


def _place(comment: ReviewComment) -> str:
    """`Parser.parse()` and `parse` are one place."""
    names = re.findall(r"\w+", comment.symbol.partition("(")[0])
    return one_line(":".join([os.path.normpath(comment.file.strip()), *names[-1:]]), 300)


def _rank(severity: ReviewSeverity) -> int:
    return get_args(ReviewSeverity).index(severity)


def _confidence(agreeing: int, reviewers: int) -> Confidence:
    if agreeing < QUORUM:
        return "CANDIDATE"
    if agreeing == reviewers:
        return "CONFIRMED"
    return "LIKELY"
