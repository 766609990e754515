"""The one path for a call of a model: the agent's, the critic's, and that of `orbit init --draft`.

It runs the engine confined, records what the call spends and does, and ends it at a limit.
"""

import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from orbit_loop.artifacts import files
from orbit_loop.core import limits
from orbit_loop.core.events import Acted, CallEnded, CallStarted, Ending, Noted, Spent
from orbit_loop.core.text import one_line
from orbit_loop.core.values import Fault
from orbit_loop.engines.base import CallRequest, Engine, Outcome, Reader, Signal
from orbit_loop.engines.stream import UNKNOWN_FORM
from orbit_loop.environment.confinement import Confinement
from orbit_loop.environment.engine_sandbox import confined, return_logins
from orbit_loop.journal.recorder import Recorder
from orbit_loop.process import disk, logs
from orbit_loop.process.access import Access
from orbit_loop.process.guardian import Guardian, Order
from orbit_loop.process.secrets import mask


class CallLogs(NamedTuple):
    """They lie where the engine cannot write."""

    output: Path
    errors: Path
    exit_code: Path

    @classmethod
    def at(cls, stem: Path) -> "CallLogs":
        return cls(stem.with_suffix(".log"), stem.with_suffix(".err"), stem.with_suffix(".exit"))


class ModelCall(NamedTuple):
    intent: CallStarted  # names the role, the engine and the model
    engine: Engine
    request: CallRequest  # has the prompt, and says whether the call is read-only
    logs: CallLogs


class CallResult(NamedTuple):
    """The caller reads its answer from the message, and then records the ending."""

    ended: CallEnded
    message: str  # the model's last, with secrets masked


def call_model(
    call: ModelCall,
    recorder: Recorder,
    guardian: Guardian,
    confinement: Confinement,
    variables: Mapping[str, str],
    access: Access,
    on_answer: Callable[[], None] = lambda: None,
) -> CallResult | None:
    """None if no call was made, because the prompt may lack steering that came while it was written."""
    engine, request = call.engine, call.request
    launch = engine.launch(request)
    command = launch.command(variables, request.write("stdin", launch.stdin))
    meter = _Meter(recorder, engine.reader(request), on_answer)
    homes = request.folder.parent

    def watch() -> Order | None:
        return_logins(engine, homes)
        return meter.watch()

    with (
        confinement.watching_temp_space(),
        confined(engine, confinement.sandbox, command, access, homes) as command,
    ):
        if not recorder.record_if_current(call.intent):
            return None
        exited = guardian.run(
            command,
            call.logs.output,
            watch,
            on_output=meter.feed,
            error_log=call.logs.errors,
            receipt=call.logs.exit_code,
        )
    meter.feed(b"\n")
    return meter.result(exited.code, logs.read_log(call.logs.errors)[-2000:])


def reconcile_call(call: ModelCall, recorder: Recorder) -> CallResult:
    """Read the output and the transcript of a call that a dead Orbit left open."""
    logs.seal(call.logs.output)
    logs.seal(call.logs.errors)
    meter = _Meter(recorder, call.engine.reader(call.request), on_answer=lambda: None)
    meter.replay(disk.read_regular(call.logs.output))
    if files.read(call.logs.exit_code) == "0":
        return meter.result(0, "")
    return meter.result(None, "")  # a failure may only mean that its stdout broke when Orbit died


class _Meter:
    def __init__(self, recorder: Recorder, reader: Reader, on_answer: Callable[[], None]) -> None:
        self._recorder = recorder
        self._reader = reader
        self._on_answer = on_answer
        self._quiet_since = time.monotonic()
        self._cut: Ending | None = None

    def feed(self, chunk: bytes) -> None:
        had_result = self._reader.has_result
        self._record(self._reader.feed(chunk))
        if not had_result:
            self._quiet_since = time.monotonic()

    def replay(self, output: bytes) -> None:
        """What the call did is in the journal already; what it cost may not be."""
        self._record(signal for signal in self._reader.feed(output + b"\n") if not isinstance(signal, Acted))
        self._cut = "interrupted"

    def watch(self) -> Order | None:
        self._read_files(self._reader.poll)
        if self._reader.unreadable_cost:
            return "kill"
        self._recorder.pulse()
        self._cut = self._cut or limits.cut_off(self._recorder.state, self._recorder.elapsed)
        if self._cut == "capped":
            return "kill"  # a graceful end leaves time for another request
        lingers = self._reader.has_result and time.monotonic() - self._quiet_since > self._reader.grace
        if self._cut or lingers:
            return "terminate"
        return None

    def result(self, exit_code: int | None, errors: str) -> CallResult:
        self._read_files(self._reader.finish)
        outcome = self._reader.outcome(exit_code, errors)
        if self._reader.unreadable_cost:
            message = f"its cost cannot be read, so no cap would hold: {self._reader.unreadable_cost}."
            outcome = Outcome(fault=Fault("permanent", message), metered=False)
        fault = outcome.fault
        if fault:
            fault = replace(fault, message=one_line(mask(fault.message), 500))
        ended = CallEnded(
            self._how_it_ended(outcome, exit_code),
            fault=fault,
            metered=outcome.metered and not self._reader.misread,
            needs=outcome.needs,
            denied=tuple(one_line(mask(denial), 100) for denial in outcome.denied[:10]),
        )
        return CallResult(ended, mask(outcome.message))

    def _how_it_ended(self, outcome: Outcome, exit_code: int | None) -> Ending:
        if outcome.capped:
            return "capped"
        if self._cut and exit_code is None and not self._reader.has_result:
            return self._cut
        if outcome.fault:
            return "failed"
        if outcome.context_full:
            return "context_full"
        return "completed"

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
        model = one_line(spent.model, 80)
        self._recorder.record(replace(spent, model=model))
        if spent.certainty != "partial" and spent.tokens.total:
            self._on_answer()
        if spent.certainty == "guessed" and spent.tokens.total and was_complete:
            note = "has no known price, so it is counted like the engine's default model."
            self._recorder.record(Noted(f"{model or 'This model'} {note}"))
        warning = limits.soft_budget_warning(state, before)
        if warning:
            self._recorder.record(Noted(warning))
