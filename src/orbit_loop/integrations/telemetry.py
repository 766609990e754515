"""Export spans over OTLP, when the standard `OTEL_*` variables ask for it."""

import os
from collections.abc import Callable

from orbit_loop.core.errors import Refusal
from orbit_loop.core.events import Event, Noted
from orbit_loop.core.state import State
from orbit_loop.process.optional import require_extra
from orbit_loop.runner.job import Job
from orbit_loop.runner.observer import Observer
from orbit_loop.runner.preflight import PreflightResult

_ENDPOINT_VARIABLES = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")


def is_wanted() -> bool:
    if os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true":
        return False
    exporters = os.environ.get("OTEL_TRACES_EXPORTER")
    if exporters:
        return "otlp" in exporters
    return any(os.environ.get(name) for name in _ENDPOINT_VARIABLES)


class Telemetry(Observer):
    def __init__(self, warn: Callable[[Event, State], None]) -> None:
        self._warn = warn
        self._exporter = Observer()  # which does nothing, until the run starts

    def starting(self, job: Job, preflight: PreflightResult, state: State) -> None:
        try:
            require_extra("otel", "opentelemetry.sdk", "OpenTelemetry")
            from orbit_loop.integrations.exporter import Exporter  # needs the extra

            self._exporter = Exporter(state)
        except Refusal as refusal:
            # The variables may be meant for the agent or the project, so this is no reason to stop.
            self._warn(Noted(f"No spans are exported. {refusal.cause} {refusal.fix}"), state)

    def event(self, event: Event, state: State) -> None:
        self._exporter.event(event, state)

    def close(self) -> None:
        self._exporter.close()
