import socket
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.semconv._incubating.attributes import gen_ai_attributes

from orbit_loop.integrations import telemetry
from tests.support.messages_api import StrictModel
from tests.support.model import Turn, fails, says
from tests.support.project import DONE

pytestmark = pytest.mark.slow


@pytest.fixture
def collector():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.exports.append(
                ExportTraceServiceRequest.FromString(self.rfile.read(int(self.headers["content-length"])))
            )
            self.send_response(200)
            self.send_header("content-length", "0")
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.exports = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def attributes(span):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in span.attributes}


def test_spans_arrive_with_the_journals_token_totals_and_no_text(project, collector):
    turns = [
        Turn(shell="echo private-words"),
        fails(500),
        says("CONTINUE", "private-words"),
        Turn(shell="touch done.txt"),
        says("DONE"),
    ]
    with StrictModel(turns) as model:
        project.env |= {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "dummy-anthropic-key"}
        project.env["OTEL_EXPORTER_OTLP_ENDPOINT"] = f"http://127.0.0.1:{collector.server_port}"
        assert (
            project.orbit(
                "run", "loop", "-g", "private-words", "-c", "test -f done.txt", "--engine", "api"
            ).code
            == 0
        )

    spans = [
        span
        for export in collector.exports
        for group in export.resource_spans
        for span in group.scope_spans[0].spans
    ]
    assert Counter(span.name for span in spans) == {
        "invoke_workflow loop": 1,
        "invoke_agent agent": 3,
        "invoke_agent critic": 1,
        "chat claude-sonnet-5-6": 4,
        "chat claude-haiku-5-5": 1,
        "execute_tool shell": 2,
        "check worktree": 2,
        "check gate": 1,
    }
    every = [attributes(span) for span in spans]
    total = sum(each.get(f"gen_ai.usage.{kind}_tokens", 0) for each in every for kind in ("input", "output"))
    assert f"TOTAL_TOKENS={total}\n" in project.loop_file("state.env")
    assert {key for each in every for key in each if key.startswith("gen_ai")} <= set(
        map(str, vars(gen_ai_attributes).values())
    )
    assert [each["error.type"] for each in every if "error.type" in each] == ["service"]
    assert len({span.trace_id for span in spans}) == 1
    assert {span.parent_span_id for span in spans} <= {b"", *(span.span_id for span in spans)}
    assert "private-words" not in str(collector.exports)


def test_a_collector_that_never_answers_neither_holds_the_exit_up_nor_shows(project):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        environment = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{silent.getsockname()[1]}",
            "OTEL_EXPORTER_OTLP_TIMEOUT": "3600",
        }

        result = project.run(f"touch done.txt; {DONE}", env=environment)

    assert (result.code, "Traceback" in result.err, "export" in result.err) == (0, False, False)


@pytest.mark.parametrize(
    ("variables", "wanted"),
    [
        ({}, False),
        ({"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": "x"}, True),
        ({"OTEL_TRACES_EXPORTER": "otlp"}, True),
        ({"OTEL_EXPORTER_OTLP_ENDPOINT": "x", "OTEL_TRACES_EXPORTER": "none"}, False),
        ({"OTEL_EXPORTER_OTLP_ENDPOINT": "x", "OTEL_SDK_DISABLED": "TRUE"}, False),
    ],
)
def test_the_standard_variables_switch_it(monkeypatch, variables, wanted):
    monkeypatch.setattr("os.environ", variables)

    assert telemetry.is_wanted() is wanted
