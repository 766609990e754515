"""What each iteration did. The state forgets it, so it is gathered from the events as they pass."""

from collections import deque
from dataclasses import dataclass, field

from orbit_loop.artifacts.narration import Line, Tone, narrate
from orbit_loop.core import events as ev
from orbit_loop.core.state import State
from orbit_loop.core.values import CheckResult, Finding, Report, Verdict

LOG_LINES_KEPT = 100


@dataclass
class IterationRecord:
    """What happened in one iteration. The baseline holds the checks that ran before any spend."""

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
    finished: bool = False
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
        """A value that changes whenever there is more to show."""
        return f"{self.started_at}-{self.lines_logged}"

    @property
    def outcome(self) -> tuple[Tone, str]:
        if self.done:
            return "good", "Done"
        if self.finished:
            return "warning", "Needs review"
        if self.finding and self.finding.commit:
            return "warning", "Set aside"
        if self.finding:
            return "warning", "Refused"
        if self.report.blocked:
            return "warning", "Asked for help"
        if self.failed:
            return "bad", "Call failed"
        if not self.results and self.closed:
            return "quiet", "Not checked"
        if not self.results:
            return "quiet", "Not checked yet"
        score = f"{self.passing} of {len(self.results)} pass"
        if self.passing == len(self.results):
            return "good", score
        return "plain", score


class History:
    def __init__(self) -> None:
        self.iterations: dict[int, IterationRecord] = {}

    def record(self, event: ev.Event, state: State) -> None:
        if isinstance(event, ev.LoopCreated):
            self.iterations.clear()  # after `orbit clean` the loop starts again
        number = state.iteration.number
        if number not in self.iterations:
            self.iterations[number] = IterationRecord(
                number,
                is_baseline=not self.iterations,
                started_at=event.at,
                usd_before=state.spend.usd,
                elapsed_before=state.elapsed,
            )
        _update(self.iterations[number], event, state)


def _update(iteration: IterationRecord, event: ev.Event, state: State) -> None:
    iteration.usd_after = state.spend.usd
    iteration.seconds = state.elapsed - iteration.elapsed_before
    lines = narrate(event, state)
    iteration.log.extend(lines)
    iteration.lines_logged += len(lines)
    match event:
        case ev.CallEnded():
            iteration.report = state.iteration.report
            iteration.failed = event.fault is not None
            if event.verdict:
                iteration.verdict = event.verdict
        case ev.Saved():
            iteration.parent = state.iteration.parent
            iteration.commit = _commit_to_show(event, state)
            iteration.changed_count = event.changed_count
            iteration.finding = event.finding
        case ev.Checked() if not iteration.closed:  # later checks are of a tip that has moved
            iteration.results = event.results
        case ev.Rejected():
            iteration.finding = event.finding
        case _ if ev.ends_iteration(event):
            # A tree that was judged before is not checked again, so no event carries its results.
            if state.results:
                iteration.results = state.results
            iteration.closed = True
            iteration.finished = state.is_finished
            iteration.done = isinstance(event, ev.Done)


def _commit_to_show(saved: ev.Saved, state: State) -> str:
    if saved.finding and saved.finding.commit:
        return saved.finding.commit  # the work was set aside
    if state.changed:
        return saved.commit
    return ""
