"""A loop's events as spans, named by OpenTelemetry's GenAI conventions. No prompt or message is exported."""

import os
import time

from opentelemetry import trace
from opentelemetry.trace import Span, SpanKind, StatusCode, Tracer
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from orbit_loop.artifacts.footer import contract_status
from orbit_loop.core import events as ev
from orbit_loop.core.state import State
from orbit_loop.core.text import one_line
from orbit_loop.core.values import CheckResult
from orbit_loop.process.secrets import mask

Attributes = dict[str, str | int | float | bool]

_PROVIDERS = {
    "claude": "anthropic",
    "api": "anthropic",
    "codex": "openai",
    "gemini": "gcp.gemini",
    "agy": "gcp.gemini",
}


def _nanoseconds(at: float) -> int:
    return int(at * 1e9)


class Spans:
    """A call's spans are made when it ends, since only then is the cost of each request final."""

    def __init__(self, tracer: Tracer, state: State) -> None:
        self._tracer = tracer
        parent = TraceContextTextMapPropagator().extract({"traceparent": os.environ.get("TRACEPARENT", "")})
        self._loop = tracer.start_span(
            "invoke_workflow", parent, attributes={"gen_ai.operation.name": "invoke_workflow"}
        )
        self._call = state.call  # left open by a crash
        self._steps: list[ev.Spent | ev.Acted] = []
        self._session = ""
        capture = os.environ.get("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "")
        self._captures_content = capture.lower() == "true"

    def event(self, event: ev.Event, state: State) -> None:
        match event:
            case ev.CallStarted():
                self._call = event
                self._steps = []
                self._session = event.session
            case ev.SessionOpened():
                self._session = event.session
            case ev.Spent() | ev.Acted():
                self._steps.append(event)
            case ev.CallEnded() if self._call:
                self._call_span(self._call, event, state)
            case ev.Checked():
                self._check_spans(event.results, event.at, "worktree")
            case ev.GateRan():
                self._check_spans((*event.results, *event.originals), event.at, "gate")

    def close(self, state: State) -> None:
        self._loop.update_name(f"invoke_workflow {state.name}")
        self._loop.set_attributes(
            {
                "gen_ai.workflow.name": state.name,
                "orbit.status": contract_status(state),
                "orbit.iterations": state.iteration.number,
                "orbit.cost_usd": state.spend.usd,
            }
        )
        if state.stop:
            self._loop.set_attribute("orbit.reason", state.stop.reason.value)
        error = ""
        if state.stop and state.status.needs_a_person:
            error = state.stop.reason.value
        self._end(self._loop, time.time(), error)

    def _call_span(self, call: ev.CallStarted, ended: ev.CallEnded, state: State) -> None:
        common: Attributes = {"gen_ai.provider.name": _PROVIDERS.get(call.engine, call.engine)}
        if self._session:
            common["gen_ai.conversation.id"] = self._session
        attributes: Attributes = {
            **common,
            "gen_ai.agent.name": call.role,
            "orbit.engine": call.engine,
            "orbit.iteration": call.iteration,
        }
        if ended.verdict:
            attributes |= {
                "gen_ai.evaluation.name": "review",
                "gen_ai.evaluation.score.label": ended.verdict.verdict,
            }
        span = self._start("invoke_agent", call.role, self._loop, call.at, attributes)
        self._request_spans(span, call, ended, state, common)
        self._tool_spans(span)
        error = ended.fault.kind if ended.fault else ""
        self._end(span, ended.at, error)

    def _request_spans(
        self, parent: Span, call: ev.CallStarted, ended: ev.CallEnded, state: State, common: Attributes
    ) -> None:
        # No event says when a request began, so it is taken to begin when the one before it ended.
        boundaries = [call.at, ended.at]
        boundaries += [step.at for step in self._steps if _is_complete(step)]
        for spent in state.spend.requests.values():
            if spent.at < call.at:
                continue
            started = max((at for at in boundaries if at < spent.at), default=call.at)
            span = self._start("chat", spent.model, parent, started, common | _usage(spent), SpanKind.CLIENT)
            self._end(span, spent.at)

    def _tool_spans(self, parent: Span) -> None:
        for step in self._steps:
            if not isinstance(step, ev.Acted):
                continue
            attributes: Attributes = {"gen_ai.tool.name": step.tool}
            if self._captures_content:
                attributes["gen_ai.tool.call.arguments"] = step.detail
            span = self._start("execute_tool", step.tool, parent, step.at, attributes)
            self._end(span, step.at)

    def _check_spans(self, results: tuple[CheckResult, ...], end: float, where: str) -> None:
        start = end - sum(result.seconds for result in results)
        for result in results:
            attributes: Attributes = {
                "orbit.check.command": one_line(mask(result.command)),
                "orbit.check.passed": result.passed,
            }
            context = trace.set_span_in_context(self._loop)
            span = self._tracer.start_span(
                f"check {where}", context, attributes=attributes, start_time=_nanoseconds(start)
            )
            start += result.seconds
            self._end(span, start)

    def _start(
        self,
        operation: str,
        subject: str,
        parent: Span,
        at: float,
        attributes: Attributes,
        kind: SpanKind = SpanKind.INTERNAL,
    ) -> Span:
        attributes = {"gen_ai.operation.name": operation, **attributes}
        name = f"{operation} {subject}".strip()
        context = trace.set_span_in_context(parent)
        return self._tracer.start_span(name, context, kind, attributes, start_time=_nanoseconds(at))

    def _end(self, span: Span, at: float, error: str = "") -> None:
        if error:
            span.set_attribute("error.type", error)
            span.set_status(StatusCode.ERROR)
        span.end(_nanoseconds(at))


def _is_complete(step: ev.Spent | ev.Acted) -> bool:
    return isinstance(step, ev.Spent) and step.certainty != "partial"


def _usage(spent: ev.Spent) -> Attributes:
    models: Attributes = {}
    if spent.model:
        models = {"gen_ai.request.model": spent.model, "gen_ai.response.model": spent.model}
    return models | {
        "gen_ai.response.id": spent.request,
        "gen_ai.usage.input_tokens": spent.tokens.prompt,  # the conventions include the cached ones
        "gen_ai.usage.cache_read.input_tokens": spent.tokens.cache_read,
        "gen_ai.usage.cache_creation.input_tokens": spent.tokens.cache_write,
        "gen_ai.usage.output_tokens": spent.tokens.output,
        "orbit.cost_usd": spent.usd,
    }
