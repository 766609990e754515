"""Export spans over OTLP, when the standard `OTEL_*` variables ask for it."""

import os
import threading
from collections.abc import Callable

from orbit_loop import __version__
from orbit_loop.core.errors import Refusal
from orbit_loop.core.events import Event, Noted
from orbit_loop.core.state import State
from orbit_loop.process.optional import require_extra
from orbit_loop.runner.job import Job
from orbit_loop.runner.observer import Observer
from orbit_loop.runner.preflight import PreflightResult

FLUSH_SECONDS = 0.8


def is_wanted() -> bool:
    exporters = os.environ.get("OTEL_TRACES_EXPORTER", "")
    has_endpoint = any(
        os.environ.get(f"OTEL_EXPORTER_OTLP_{name}") for name in ("ENDPOINT", "TRACES_ENDPOINT")
    )
    is_off = os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true"
    return not is_off and ("otlp" in exporters or (has_endpoint and not exporters))


class Telemetry(Observer):
    def __init__(self, warn: Callable[[Event, State], None]) -> None:
        self._warn = warn
        self._record: Callable[[Event, State], None] = lambda *_: None
        self._finish: Callable[[], None] = lambda: None

    def starting(self, job: Job, ready: PreflightResult, state: State) -> None:
        try:
            self._connect(state)
        except Refusal as refusal:
            # The variables may be meant for the agent or the project, so this is no reason to stop.
            self._warn(Noted(f"No spans are exported. {refusal.cause} {refusal.fix}"), state)

    def event(self, event: Event, state: State) -> None:
        self._record(event, state)

    def close(self) -> None:
        self._finish()

    def _connect(self, state: State) -> None:
        require_extra("otel", "opentelemetry.sdk", "OpenTelemetry")
        import logging
        from importlib.metadata import entry_points

        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor

        from orbit_loop.integrations.spans import Spans

        protocol = os.environ.get("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL") or os.environ.get(
            "OTEL_EXPORTER_OTLP_PROTOCOL"
        )
        name = "otlp_proto_grpc" if protocol == "grpc" else "otlp_proto_http"
        if not (exporters := list(entry_points(group="opentelemetry_traces_exporter", name=name))):
            raise Refusal(
                "The exporter is missing.",
                f"Install it: pip install opentelemetry-exporter-{name.replace('_', '-')}",
            )
        # Without a handler, each retry prints a traceback.
        logging.getLogger("opentelemetry").addHandler(logging.NullHandler())
        resource = Resource.create()
        if str(resource.attributes["service.name"]).startswith("unknown_service"):
            resource = resource.merge(Resource({"service.name": "orbit", "service.version": __version__}))
        provider = TracerProvider(resource=resource, shutdown_on_exit=False)
        provider.add_span_processor(BatchSpanProcessor(exporters[0].load()()))
        spans = Spans(provider.get_tracer("orbit_loop", __version__), state)

        def finish() -> None:
            spans.close(state)
            flush = threading.Thread(target=provider.shutdown, daemon=True)
            flush.start()
            flush.join(FLUSH_SECONDS)

        self._record, self._finish = spans.event, finish
