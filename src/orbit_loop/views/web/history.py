"""What each iteration did. The state forgets it, so it is gathered from the events as they pass."""

from collections import deque
from dataclasses import dataclass, field

from orbit_loop.artifacts.narration import Line, Tone, narrate
from orbit_loop.core import events as ev
from orbit_loop.core.state import State
from orbit_loop.core.values import CheckResult, Finding, Report, Verdict

LOG_LINES_KEPT = 100


@dataclass
class Chapter:
    """One iteration or, as the baseline, the checks before any spend."""

    number: int
    is_baseline: bool
    started_at: float
    usd_before: float
    elapsed_before: float
    usd_after: float = 0
    seconds: float = 0
    report: Report = field(default_factory=Report)
    parent: str = ""
    commit: str = ""  # empty when it changed nothing
    changed_count: int = 0
    results: tuple[CheckResult, ...] = ()
    finding: Finding | None = None
    verdict: Verdict | None = None
    failed: bool = False
    closed: bool = False
    done: bool = False
    log: deque[Line] = field(default_factory=lambda: deque(maxlen=LOG_LINES_KEPT))
    lines_logged: int = 0

    @property
    def usd(self) -> float:
        return self.usd_after - self.usd_before

    @property
    def passing(self) -> int:
        return sum(result.passed for result in self.results)

    @property
    def version(self) -> str:
        """Changes whenever there is more to show."""
        return f"{self.started_at}-{self.lines_logged}"

    @property
    def outcome(self) -> tuple[Tone, str]:
        if self.done:
            return "good", "Done"
        if self.finding:
            return "warning", "Set aside" if self.finding.commit else "Refused"
        if self.report.blocked:
            return "warning", "Asked for help"
        if self.failed:
            return "bad", "Call failed"
        if not self.results:
            return "quiet", "Not checked" if self.closed else "Not checked yet"
        tone: Tone = "good" if self.passing == len(self.results) else "plain"
        return tone, f"{self.passing} of {len(self.results)} pass"


class History:
    def __init__(self) -> None:
        self.chapters: dict[int, Chapter] = {}

    def record(self, event: ev.Event, state: State) -> None:
        if isinstance(event, ev.LoopCreated):
            self.chapters.clear()  # after `orbit clean` the loop starts again
        number = state.iteration.number
        if number not in self.chapters:
            self.chapters[number] = Chapter(
                number, not self.chapters, event.at, state.spend.usd, state.elapsed
            )
        _update(self.chapters[number], event, state)


def _update(chapter: Chapter, event: ev.Event, state: State) -> None:
    chapter.usd_after, chapter.seconds = state.spend.usd, state.elapsed - chapter.elapsed_before
    lines = narrate(event, state)
    chapter.log.extend(lines)
    chapter.lines_logged += len(lines)
    match event:
        case ev.CallEnded():
            chapter.report, chapter.failed = state.iteration.report, event.fault is not None
            chapter.verdict = event.verdict or chapter.verdict
        case ev.Saved():
            set_aside = event.finding.commit if event.finding else ""
            chapter.parent, chapter.commit = state.iteration.parent, set_aside or event.commit * state.changed
            chapter.changed_count, chapter.finding = event.changed_count, event.finding
        case ev.Checked() if not chapter.closed:  # a later one is of a tip that has moved
            chapter.results = event.results
        case ev.Rejected():
            chapter.finding = event.finding
        case ev.IterationClosed() | ev.Done():
            # A tree that was judged before is not checked again, so no event carries its results.
            chapter.results = state.results or chapter.results
            chapter.closed, chapter.done = True, isinstance(event, ev.Done)
