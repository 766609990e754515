"""Antigravity CLI, through its JSON stream.

Written from its changelog and from what its users have published. It has been run only against a stand-in
that prints those events, never against the real program.
"""

import json
import re
from collections.abc import Iterable
from pathlib import Path

from orbit_loop.core.events import Acted, SessionOpened, Spent
from orbit_loop.core.values import Fault, Tokens
from orbit_loop.engines import base
from orbit_loop.engines.base import CallRequest, Engine, Launch, Outcome, Probe, Reader, Signal
from orbit_loop.engines.gemini import DEFAULT_MODEL
from orbit_loop.engines.prices import priced
from orbit_loop.engines.stream import JsonReader, Record, describe, final_answer, record

_SETTINGS = "settings.json hooks.json mcp_config.json plugins skills bin".split()
_SESSION_FOLDERS = ("conversations", "brain", "log")
_NO_TIMEOUT = "720h"  # Orbit enforces the time limit, and some versions give up after five minutes
_SHOWN_PARAMETERS = ("CommandLine", "TargetFile", "AbsolutePath", "Query")


def _home() -> Path:
    return Path.home() / ".gemini" / "antigravity-cli"


class Agy(Engine):
    name = program = "agy"
    start_probe = (program, "--version")
    install = "see https://antigravity.google/docs/cli"
    metering = "live, for each request, going by its docs alone: the real program has never been run"

    @property
    def service(self) -> str:
        return "antigravity"

    def probe(self) -> Probe:
        return Probe(
            self.version(),
            "the account that agy is logged in to will be used; costs are estimates",
            subscription=True,
        )

    def critic_model(self) -> str:
        if not self.model:
            return ""  # its default is whichever model the user chose last
        if "flash" in self.model.lower():
            return "gemini-3.1-pro-low"
        return f"{DEFAULT_MODEL}-low"

    def can_continue(self, session: str) -> bool:
        return base.is_session_id(session) and any(_home().glob(f"conversations/{session}.*"))

    def state_paths(self) -> tuple[Path, ...]:
        folders = [_home() / name for name in _SESSION_FOLDERS]
        for folder in folders:
            folder.mkdir(parents=True, exist_ok=True)
        return (*folders, *_home().glob("*token*"))

    def settings_paths(self) -> tuple[Path, ...]:
        settings = [_home() / name for name in _SETTINGS]
        return (_home().parent, *settings)

    def launch(self, request: CallRequest) -> Launch:
        argv = ["agy", "--output-format", "stream-json", "--print-timeout", _NO_TIMEOUT]
        argv += ["--add-dir", str(request.root)]
        if self.model:
            argv += ["--model", self.model]
        if request.session:
            argv += ["--conversation", request.session]
        instructions = request.instructions
        if request.read_only:
            schema = request.write("schema.json", json.dumps(request.schema))
            argv += ["--mode", "plan", "--json-schema", str(schema)]
        else:
            argv += ["--dangerously-skip-permissions"]
            instructions += "\nDo not start subagents.\n"  # no switch for them is documented
            rules = request.root / "CLAUDE.md"  # agy finds AGENTS.md and GEMINI.md by itself
            if rules.exists():
                instructions += f"Read {rules} first, and follow it.\n"
        argv += self.arguments
        prompt = request.message
        if not request.session:
            prompt = f"{instructions}\n{prompt}"
        return Launch(argv, request.start_folder, prompt, {"AGY_CLI_DISABLE_AUTO_UPDATE": "true"})

    def reader(self, request: CallRequest) -> Reader:
        return _AgyReader(request)


class _AgyReader(JsonReader):
    """Orbit cannot read agy's transcript, so after a crash it meters its own copy of the stream."""

    def __init__(self, request: CallRequest) -> None:
        super().__init__(request)
        self._conversation = ""
        self._model = ""
        self._tool_steps: set[int] = set()
        self._has_usage = False
        self._has_subagents = False
        self._result: Record = {}

    def read(self, event: Record) -> Iterable[Signal]:
        match event.get("event"):
            case "init":
                self._conversation = event["conversation_id"]
                self._model = re.sub(r"-(low|medium|high|thinking)$", "", event["init"].get("model", ""))
                yield SessionOpened(self._conversation)
            case "step_update":
                yield from self._step(event["step_update"])
            case "result":
                self._result = event["result"]
                self.has_result = True
                # This total covers the whole conversation, so it is only a last resort.
                if not (self._has_usage or self.task.session) and self._result["usage"]["total_tokens"]:
                    yield self._spent("total", self._result["usage"])

    def _step(self, step: Record) -> Iterable[Signal]:
        usage = step.get("usage")
        if usage:
            yield self._spent(step["step_index"], usage)
        if "subagent" in f"{step.get('step_type')} {step.get('tool_name')}":
            self._has_subagents = True
        if step.get("step_type") == "tool" and step["step_index"] not in self._tool_steps:
            self._tool_steps.add(step["step_index"])
            parameters = (step.get("tool_info") or {}).get("parameters") or {}
            yield Acted(step.get("tool_name", "tool"), describe(parameters, _SHOWN_PARAMETERS))

    def _spent(self, step: int | str, usage: Record) -> Spent:
        # Output includes thinking. Input is taken to leave out the cache, which errs on the high side.
        tokens = Tokens(usage["input_tokens"], usage.get("cache_read_tokens", 0), 0, usage["output_tokens"])
        self._has_usage = True
        return priced(f"{self._conversation}/{step}", self._model, tokens, like=DEFAULT_MODEL)

    def outcome(self, exit_code: int | None, errors: str) -> Outcome:
        result = self._result
        if not result:
            fault = base.crash_unless_stopped(exit_code, errors)
            return Outcome(fault=fault, metered=not self._conversation)
        if result.get("status") != "SUCCESS":
            message = str(result.get("error") or result.get("status"))
            if re.search(r"input token count.*exceeds|prompt is too long", message):
                return Outcome(context_full=True, metered=not self._has_subagents)
            return Outcome(fault=_fault(message, errors), metered=not self._has_subagents)
        return Outcome(
            final_answer(result, result.get("response", "")),
            metered=self._has_usage and not self._has_subagents,
            denied=tuple(denial.get("display_name", "") for denial in result.get("denied_actions") or ()),
        )


def _fault(message: str, errors: str) -> Fault:
    if re.match(r"authentication (failed|required)|invalid model selection", message):
        return Fault("permanent", message)
    details = re.findall(r"(?m)^AGY_ERROR: (.*)", errors)
    status = None
    if details:
        status = record(details[-1].encode()).get("http_status")
    return base.http_fault(status, message, retried=True)  # its retries have no documented switch
