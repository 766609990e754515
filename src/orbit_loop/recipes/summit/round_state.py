"""What the engines have settled so far. It lies beside the journal, where no agent can write."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence

import msgspec
from msgspec import Struct

from orbit_loop.artifacts import files
from orbit_loop.recipes.summit.findings import ReviewFinding, blocking
from orbit_loop.workspace.loops import Loop

REPORT = "applied_improvements.yaml"
_FILE = "summit.json"


class Improvement(Struct, frozen=True):
    engine: str
    commit: str
    tree: str
    note: str
    arbiter: str = "none"
    reason: str = "No other proposal passed the checks."


class Round(Struct):
    start: str  # a commit
    subject: str  # the goal and the files that it starts from
    objections: list[str]  # from the checks, the gate and the user
    applied: Improvement | None = None
    passed_over: dict[str, str] = {}  # why, by engine
    came_back: list[str] = []  # the places of the blocking findings that outlived its fix


class RoundState(Struct):
    loop_id: str
    rounds: dict[int, Round] = {}
    reviews: dict[str, list[ReviewFinding]] = {}  # by subject, the latest last
    degraded: dict[str, str] = {}  # why, by engine
    second_chances: dict[str, int] = {}
    tennis_called: int = 0  # the round at which it last stopped the loop

    @classmethod
    def of(cls, loop: Loop, loop_id: str) -> "RoundState":
        """Those from before `orbit clean` are of another loop."""
        text = files.read(loop.records / _FILE)
        stored = msgspec.json.decode(text, type=cls) if text else None
        return stored if stored and stored.loop_id == loop_id else cls(loop_id)

    @property
    def unresolved(self) -> list[ReviewFinding]:
        return next(reversed(self.reviews.values()), [])

    def rally(self) -> tuple[ReviewFinding, int] | None:
        """The open finding that has come back most often, and how often."""
        recent = (each for number, each in self.rounds.items() if number > self.tennis_called)
        returns = Counter(place for each in recent for place in each.came_back)
        rallies = ((finding, returns[finding.place]) for finding in blocking(self.unresolved))
        return max(rallies, key=lambda rally: rally[1], default=None)

    def save(self, loop: Loop) -> None:
        files.replace(loop.records / _FILE, msgspec.json.encode(self).decode())
        files.replace(loop.folder / REPORT, self._report())

    def _report(self) -> str:
        gone = {finding.place: finding for review in self.reviews.values() for finding in review}
        for finding in self.unresolved:
            del gone[finding.place]
        sections: dict[str, Sequence[Mapping[str, object]]] = {
            "applied": [
                {"round": number, **msgspec.to_builtins(each.applied)}
                for number, each in self.rounds.items()
                if each.applied
            ],
            "passed_over": [
                {"round": number, "engine": engine, "why": why}
                for number, each in self.rounds.items()
                for engine, why in each.passed_over.items()
            ],
            "unresolved": msgspec.to_builtins(self.unresolved),
            "no_longer_reported": msgspec.to_builtins(list(gone.values())),
            "degraded": [{"engine": engine, "why": why} for engine, why in self.degraded.items()],
        }
        return "".join(_yaml_list(name, entries) for name, entries in sections.items())


def _yaml_list(name: str, entries: Sequence[Mapping[str, object]]) -> str:
    """Each value is written as JSON, which YAML reads, so an agent's text stays text."""
    lines = [
        f"  {' ' if index else '-'} {key}: {json.dumps(value, ensure_ascii=False)}\n"
        for entry in entries
        for index, (key, value) in enumerate(entry.items())
    ]
    return f"{name}:\n{''.join(lines)}" if lines else f"{name}: []\n"
