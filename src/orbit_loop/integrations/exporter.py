"""Set up the OTLP exporter. This module needs the extra “otel”."""

import logging
import os
import threading
from importlib.metadata import entry_points

from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter

from orbit_loop import __version__
from orbit_loop.core.errors import MachineError
from orbit_loop.core.events import Event
from orbit_loop.core.state import State
from orbit_loop.integrations.spans import Spans
from orbit_loop.runner.observer import Observer

FLUSH_SECONDS = 0.8


class Exporter(Observer):
    def __init__(self, state: State) -> None:
        exporter_class = _exporter_class()
        # Without a handler, each retry prints a traceback.
        logging.getLogger("opentelemetry").addHandler(logging.NullHandler())
        self._provider = TracerProvider(resource=_resource(), shutdown_on_exit=False)
        self._provider.add_span_processor(BatchSpanProcessor(exporter_class()))
        self._spans = Spans(self._provider.get_tracer("orbit_loop", __version__), state)
        self._state = state

    def event(self, event: Event, state: State) -> None:
        self._spans.event(event, state)

    def close(self) -> None:
        self._spans.close(self._state)
        # In a thread, so that a collector that is down does not delay Orbit's exit.
        flush = threading.Thread(target=self._provider.shutdown, daemon=True)
        flush.start()
        flush.join(FLUSH_SECONDS)


def _exporter_class() -> type[SpanExporter]:
    protocol = os.environ.get("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL")
    if not protocol:
        protocol = os.environ.get("OTEL_EXPORTER_OTLP_PROTOCOL")
    name = "otlp_proto_grpc" if protocol == "grpc" else "otlp_proto_http"
    installed = list(entry_points(group="opentelemetry_traces_exporter", name=name))
    if not installed:
        package = f"opentelemetry-exporter-{name.replace('_', '-')}"
        raise MachineError("The exporter is missing.", f"Install it: pip install {package}")
    exporter_class: type[SpanExporter] = installed[0].load()
    return exporter_class


def _resource() -> Resource:
    resource = Resource.create()
    if str(resource.attributes["service.name"]).startswith("unknown_service"):
        return resource.merge(Resource({"service.name": "orbit", "service.version": __version__}))
    return resource
