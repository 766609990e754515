"""What the engines have settled so far. It is kept in the journal: add fields with defaults, rename none."""

from collections import Counter

import msgspec
import yaml
from msgspec import Struct

from orbit_loop.core.events import RecipeStateSaved
from orbit_loop.core.state import State
from orbit_loop.recipes.summit.findings import ReviewFinding, blocking

REPORT = "applied_improvements.yaml"


class Improvement(Struct, frozen=True):
    engine: str
    commit: str
    tree: str
    note: str
    arbiter: str = "none"
    reason: str = "No other proposal passed the checks."
    loop: str = ""  # the child that made it


class Round(Struct):
    start: str  # a commit
    subject: str  # the goal and the files that it starts from
    objections: list[str]  # from the checks, the gate and the user
    steering: int | None = None  # how many pieces of advice its children are given
    restarts: int = 0  # for advice that came while it was cut short
    applied: Improvement | None = None
    passed_over: dict[str, str] = {}  # why, by engine
    came_back: list[str] = []  # the places of the blocking findings that outlived its fix


class RoundState(Struct):
    rounds: dict[int, Round] = {}
    reviews: dict[str, list[ReviewFinding]] = {}  # by subject, the latest last
    degraded: dict[str, str] = {}  # why, by engine
    second_chances: dict[str, int] = {}

    @classmethod
    def of(cls, state: State) -> "RoundState":
        return msgspec.json.decode(state.recipe_state or "{}", type=cls)

    @property
    def unresolved(self) -> list[ReviewFinding]:
        return next(reversed(self.reviews.values()), [])

    def saved(self) -> RecipeStateSaved:
        return RecipeStateSaved(msgspec.json.encode(self).decode())

    def most_persistent(self, since: int) -> tuple[ReviewFinding | None, int]:
        """The open finding that has come back most often in the rounds after `since`, and how often."""
        returns: Counter[str] = Counter()
        for number, each in self.rounds.items():
            if number > since:
                returns.update(each.came_back)
        finding = max(blocking(self.unresolved), key=lambda each: returns[each.place], default=None)
        if not finding:
            return None, 0
        return finding, returns[finding.place]

    def report(self) -> str:
        gone = {finding.place: finding for review in self.reviews.values() for finding in review}
        for finding in self.unresolved:
            del gone[finding.place]
        applied, passed_over = [], []
        for number, each in self.rounds.items():
            if each.applied:
                applied.append({"round": number, **msgspec.to_builtins(each.applied)})
            for engine, why in each.passed_over.items():
                passed_over.append({"round": number, "engine": engine, "why": why})
        sections = {
            "applied": applied,
            "passed_over": passed_over,
            "unresolved": msgspec.to_builtins(self.unresolved),
            "no_longer_reported": msgspec.to_builtins(list(gone.values())),
            "degraded": [{"engine": engine, "why": why} for engine, why in self.degraded.items()],
        }
        return yaml.safe_dump(sections, sort_keys=False, allow_unicode=True)
