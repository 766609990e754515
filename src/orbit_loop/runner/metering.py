"""Follow one call: record what it spends and does, and say when it must end."""

import time
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from orbit_loop.core import limits
from orbit_loop.core.events import Acted, CallEnded, Ending, Noted, Spent
from orbit_loop.core.report import read_report
from orbit_loop.core.text import one_line, usd
from orbit_loop.core.values import Fault, Verdict
from orbit_loop.engines.answers import read_answer
from orbit_loop.engines.base import Outcome, Reader, Signal
from orbit_loop.engines.stream import UNKNOWN_FORM
from orbit_loop.process.guardian import Order
from orbit_loop.process.secrets import mask
from orbit_loop.runner.recorder import Recorder


class Meter:
    def __init__(
        self, recorder: Recorder, reader: Reader, on_answer: Callable[[], None] = lambda: None
    ) -> None:
        self._recorder, self._reader, self._on_answer = recorder, reader, on_answer
        self._quiet_since = time.monotonic()
        self.cut: Ending | None = None

    def feed(self, chunk: bytes) -> None:
        had_result = self._reader.has_result
        self._record(self._reader.feed(chunk))
        if not had_result:
            self._quiet_since = time.monotonic()

    def replay(self, output: bytes) -> None:
        """For a call that a dead Orbit left open.

        What it did is in the journal already; what it cost may not be.
        """
        self._record(signal for signal in self._reader.feed(output + b"\n") if not isinstance(signal, Acted))
        self.cut = "interrupted"

    def watch(self) -> Order | None:
        self._read_files(self._reader.poll)
        if self._reader.unreadable_cost:
            return "kill"
        self._recorder.pulse()
        self.cut = self.cut or limits.cut_off(self._recorder.state, self._recorder.elapsed)
        if self.cut == "capped":
            return "kill"  # a graceful end leaves time for another request
        lingers = self._reader.has_result and time.monotonic() - self._quiet_since > self._reader.grace
        return "terminate" if self.cut or lingers else None

    def ending(self, exit_code: int | None, errors: str) -> CallEnded:
        self._read_files(self._reader.finish)
        outcome = self._reader.outcome(exit_code, errors)
        if self._reader.unreadable_cost:
            message = f"its cost cannot be read, so no cap would hold: {self._reader.unreadable_cost}."
            outcome = Outcome(fault=Fault("permanent", message), metered=False)
        ending, fault = self._how_it_ended(outcome, exit_code), outcome.fault
        if fault:
            fault = replace(fault, message=one_line(mask(fault.message), 500))
        ended = CallEnded(
            ending,
            fault=fault,
            metered=outcome.metered and not self._reader.misread,
            needs=outcome.needs,
            denied=tuple(one_line(mask(denial), 100) for denial in outcome.denied[:10]),
        )
        if self._reader.task.role == "critic":
            return self._with_verdict(ended, outcome)
        return replace(ended, report=read_report(mask(outcome.message))) if ending == "completed" else ended

    def _how_it_ended(self, outcome: Outcome, exit_code: int | None) -> Ending:
        if outcome.capped:
            return "capped"
        if self.cut and exit_code is None and not self._reader.has_result:
            return self.cut
        if outcome.fault:
            return "failed"
        return "context_full" if outcome.context_full else "completed"

    def _with_verdict(self, ended: CallEnded, outcome: Outcome) -> CallEnded:
        if not ended.fault and (answer := read_answer(outcome.message, Verdict)):
            return replace(
                ended,
                ending="completed",
                verdict=Verdict(answer.verdict, one_line(mask(answer.reason), 2000)),
            )
        if (
            ended.fault
            or ended.needs
            or ended.ending == "interrupted"
            or limits.out_of_money(self._recorder.state, "critic")
        ):
            return ended
        said = one_line(mask(outcome.message)) or ended.ending
        return replace(ended, ending="failed", fault=Fault("crash", f"it gave no valid verdict ({said})"))

    def _read_files(self, read: Callable[[], Iterable[Signal]]) -> None:
        signals: list[Signal] = []
        try:
            signals.extend(read())
        except (KeyError, TypeError, AttributeError):
            self._reader.unreadable_cost = UNKNOWN_FORM
        self._record(signals)

    def _record(self, signals: Iterable[Signal]) -> None:
        for signal in signals:
            if isinstance(signal, Spent):
                self._spend(signal)
            elif isinstance(signal, Acted):
                detail = mask(signal.detail).replace(f"{self._reader.task.root}/", "")
                self._recorder.record(Acted(one_line(signal.tool, 40), one_line(detail, 160)))
            else:
                self._recorder.record(signal)

    def _spend(self, spent: Spent) -> None:
        state = self._recorder.state
        if not state.spend.is_news(spent):
            return
        before, was_complete = state.spend.usd, state.spend.complete
        self._recorder.record(replace(spent, model=one_line(spent.model, 80)))
        if spent.certainty != "partial" and spent.tokens.total:
            self._on_answer()
        if spent.certainty == "guessed" and spent.tokens.total and was_complete:
            model = one_line(spent.model, 80) or "This model"
            self._recorder.record(
                Noted(f"{model} has no known price, so it is counted like the engine's default model.")
            )
        soft = state.limits.soft_budget
        if soft and before < soft * limits.SOFT_BUDGET_WARNING <= state.spend.usd:
            self._recorder.record(
                Noted(f"{usd(state.spend.usd)} of the soft budget of {usd(soft)} is spent.")
            )
