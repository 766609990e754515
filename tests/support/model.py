"""A scripted model on loopback that speaks Anthropic's Messages API, OpenAI's Responses API and Gemini's.

A script is a list of turns, served in order whichever session asks. A request that carries a reviewer's
system prompt gets the verdict instead.
"""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import gemini_api

FOOTER = "NEXUS_LOOP_STATUS: {}\nNEXUS_LOOP_SUMMARY: {}"


@dataclass
class Turn:
    text: str = ""
    shell: str = ""
    tool: tuple | None = None  # a name and its input, as they are
    input: int = 1000
    output: int = 50
    status: int = 200
    error: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)
    cut: bool = False  # the stream breaks off after its start
    hang: bool = False  # the stream stays open after its start


def says(status, summary="Worked on it", **options):
    return Turn(text="Notes for next time.\n\n" + FOOTER.format(status, summary), **options)


def fails(status, kind="api_error", message="Something broke", code=None, **options):
    return Turn(status=status, error={"type": kind, "message": message, "code": code}, **options)


@dataclass
class Request:
    at: float
    path: str
    headers: dict
    body: dict
    turn: Turn | None = None
    usage: dict = field(default_factory=dict)

    @property
    def text(self):
        return json.dumps(self.body, ensure_ascii=False)

    @property
    def is_gemini(self):
        return "/models/" in self.path

    @property
    def model(self):
        return self.path.rpartition("/")[2].partition(":")[0] if self.is_gemini else self.body["model"]

    @property
    def is_review(self):
        return "You review the work of a coding agent" in self.text

    @property
    def is_subagent(self):
        return "x-openai-subagent" in self.headers


class Model:
    def __init__(self, turns=(), then=None, verdicts=(), usage=None):
        """`then` serves once the turns are used up. `usage` may work out a request's token counts."""
        self.turns, self.then, self.verdicts = list(turns), then or says("CONTINUE"), list(verdicts)
        self.usage = usage or (lambda request: {"input_tokens": request.turn.input})
        self.requests = []
        self._lock, self._closing = threading.Lock(), threading.Event()
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["content-length"])))
                with suppress(ConnectionError):  # the CLI was killed
                    model._serve(self, Request(time.time(), self.path, dict(self.headers), body))

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(
            target=self._server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True
        ).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def agent_requests(self):
        return [request for request in self.requests if not request.is_review]

    def next_turn(self, request):
        if not request.is_review:
            return self.turns.pop(0) if self.turns else self.then
        if '"tool_result"' in request.text:
            return Turn(text="Reviewed.")
        verdict = (
            self.verdicts.pop(0) if self.verdicts else {"verdict": "approve", "reason": "It is general."}
        )
        if isinstance(verdict, Turn):
            return verdict
        return (
            Turn(tool=("StructuredOutput", verdict))
            if "StructuredOutput" in request.text
            else Turn(text=json.dumps(verdict))
        )

    def _serve(self, handler, request):
        with self._lock:
            turn = request.turn = self.next_turn(request)
            self.requests.append(request)
            identifier = f"{id(self):x}_{len(self.requests)}"
            if turn.status == 200:
                request.usage = self.usage(request)
        handler.send_response(turn.status)
        for name, value in turn.headers.items():
            handler.send_header(name, str(value))
        handler.send_header("content-type", "text/event-stream" if turn.status == 200 else "application/json")
        handler.end_headers()
        if turn.status != 200:
            error = gemini_api.error(turn) if request.is_gemini else {"type": "error", "error": turn.error}
            handler.wfile.write(json.dumps(error).encode())
            return
        for event in self.events(request, identifier):
            name = f"event: {event['type']}\n" if "type" in event else ""
            handler.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
            if turn.hang:
                self._closing.wait(120)
            if turn.cut or turn.hang:
                return

    def events(self, request, identifier):
        if request.is_gemini:
            return gemini_api.events(request, identifier)
        return (_messages if "/messages" in request.path else _responses)(request, identifier)


def _messages(request, identifier):
    turn = request.turn
    usage = {
        "cache_read_input_tokens": 0,
        "cache_creation_input_tokens": 0,
        "output_tokens": 1,
        **request.usage,
    }
    message = {
        "id": f"msg_{identifier}",
        "type": "message",
        "role": "assistant",
        "model": request.body["model"],
    }
    yield {
        "type": "message_start",
        "message": {**message, "content": [], "stop_reason": None, "usage": usage},
    }
    shell = next(
        (tool["name"] for tool in request.body.get("tools", ()) if tool["name"].lower() in ("bash", "shell")),
        "",
    )
    tool = turn.tool or (
        turn.shell and (shell, {"command": turn.shell, **({"description": "Run"} if shell == "bash" else {})})
    )
    if tool:
        block = {"type": "tool_use", "id": f"toolu_{identifier}", "name": tool[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(tool[1])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": turn.text}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    stop = {"stop_reason": "tool_use" if tool else "end_turn", "stop_sequence": None}
    yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": turn.output}}
    yield {"type": "message_stop"}


def _responses(request, identifier):
    turn, response = request.turn, {"id": f"resp_{identifier}"}
    yield {"type": "response.created", "response": response}
    call = {"call_id": f"call_{identifier}"}
    if turn.tool:
        item = {"type": "function_call", **call, "name": turn.tool[0], "arguments": json.dumps(turn.tool[1])}
        item |= {"namespace": turn.tool[2]} if len(turn.tool) > 2 else {}
    elif turn.shell and any(tool.get("name") == "exec_command" for tool in request.body.get("tools") or ()):
        item = {
            "type": "function_call",
            **call,
            "name": "exec_command",
            "arguments": json.dumps({"cmd": turn.shell}),
        }
    elif turn.shell:
        script = f"text(await tools.exec_command({json.dumps({'cmd': turn.shell})}))"
        item = {"type": "custom_tool_call", **call, "name": "exec", "input": script}
    else:
        content = [{"type": "output_text", "text": turn.text}]
        item = {"type": "message", "role": "assistant", "id": f"msg_{identifier}", "content": content}
    yield {"type": "response.output_item.done", "item": item}
    usage = {
        "input_tokens": turn.input,
        "output_tokens": turn.output,
        "total_tokens": turn.input + turn.output,
    }
    yield {"type": "response.completed", "response": {**response, "usage": usage}}
