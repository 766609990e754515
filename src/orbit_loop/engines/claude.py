"""Claude Code, through `claude -p` and its JSON stream."""

import json
import os
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from orbit_loop.core.errors import EngineError
from orbit_loop.core.events import Acted, SessionOpened, Spent
from orbit_loop.core.values import Fault, Tokens
from orbit_loop.engines import base
from orbit_loop.engines.base import CallRequest, Engine, Launch, Outcome, Probe, Reader, Signal
from orbit_loop.engines.home import Home
from orbit_loop.engines.prices import priced
from orbit_loop.engines.stream import GrowingFile, JsonReader, Record, describe, final_answer, record

DEFAULT_MODEL = "claude-opus-5-6"
US_ONLY_PREMIUM = 1.1  # on every token, where a workspace keeps inference in the US

_SETTINGS = ("settings.json", "settings.local.json", "hooks", "rules")
# State that Claude Code writes for itself. Each confined call starts without it.
_STATE = (
    "backups cache daemon debug downloads file-history history.jsonl ide jobs paste-cache plans session-env"
    " sessions shell-snapshots statsig tasks telemetry todos"
).split()
_PERMANENT = (
    "authentication_failed oauth_org_not_allowed billing_error invalid_request model_not_found".split()
)
_LOGIN_BUSY_SECONDS = 60
OFFLINE = ("bwrap", "--dev-bind", "/", "/", "--unshare-user", "--unshare-net", "--")


def _home() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def _transcript(session: str) -> Path | None:
    if not base.is_session_id(session):
        return None
    projects = _home() / "projects"
    for folder in (projects / "orbit", projects):  # confined sessions are in the first
        for path in folder.glob(f"*/{session}.jsonl"):
            return path
    return None


def messages_service() -> str:
    return base.host_of(os.environ.get("ANTHROPIC_BASE_URL") or "https://api.anthropic.com")


def critic_for(agent_model: str) -> str:
    """Return the cheapest Claude model that is not the agent's."""
    if "haiku" in agent_model:
        return "sonnet"
    return "haiku"


class Claude(Engine):
    name = program = "claude"
    start_probe = (program, "--version")
    install = "npm install -g @anthropic-ai/claude-code"
    metering = "live, for each request"
    # No Agent tool: subagents escape the meter. The short list also halves the prompt.
    tools = "Bash,Read,Edit,Write"

    @property
    def service(self) -> str:
        return messages_service()

    def probe(self) -> Probe:
        version = self.version()
        status = record(self.ask("auth", "status").stdout.encode())
        if status.get("loggedIn") is False:
            raise EngineError(
                "Claude Code is not logged in.", "Run `claude auth login`, or set ANTHROPIC_API_KEY."
            )
        source = status.get("apiKeySource")
        if source:
            billing = f"the API key in {source} will be billed"
            if (_home() / ".credentials.json").exists() or "CLAUDE_CODE_OAUTH_TOKEN" in os.environ:
                billing += ", not your subscription; unset it to use that"
            return Probe(version, billing)
        if status.get("apiProvider", "firstParty") != "firstParty" or "ANTHROPIC_AUTH_TOKEN" in os.environ:
            return Probe(version, "the provider that Claude Code is set up for will be billed")
        return Probe(version, "your Claude subscription will be used; costs are estimates", subscription=True)

    def critic_model(self) -> str:
        return critic_for(self.model or os.environ.get("ANTHROPIC_MODEL", ""))

    def can_continue(self, session: str) -> bool:
        return _transcript(session) is not None

    def homes(self) -> tuple[Home, ...]:
        main_file = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home()) / ".claude.json"
        return (
            Home("CLAUDE_CONFIG_DIR", _home(), "projects", ".credentials.json", tuple(_STATE), (main_file,)),
        )

    def confined_environment(self, folder: Path) -> Mapping[str, str]:
        if sys.platform != "darwin":
            return {}
        # The name of its entry in the Keychain follows this folder, and must stay that of the user's.
        return base.unless_set(CLAUDE_SECURESTORAGE_CONFIG_DIR=os.environ.get("CLAUDE_CONFIG_DIR", ""))

    def keychain_files(self) -> tuple[Path, ...]:
        names = (".credentials.json", ".oauth_refresh.lock", ".storage-write.lock")
        home = _home().resolve()
        login_files = [home / name for name in names]
        return (Path.home() / "Library/Keychains", Path(f"{home}.lock"), *login_files)

    def settings_paths(self) -> tuple[Path, ...]:
        clouds = {
            "CLAUDE_CODE_USE_BEDROCK": ".aws",
            "CLAUDE_CODE_USE_VERTEX": ".config/gcloud",
            "CLAUDE_CODE_USE_FOUNDRY": ".azure",
        }
        paths = [_home() / name for name in _SETTINGS]
        for variable, folder in clouds.items():
            if os.environ.get(variable):
                paths.append(Path.home() / folder)
        return tuple(paths)

    def offline_probe(self) -> Sequence[str]:
        return [*OFFLINE, "true"]

    def launch(self, request: CallRequest) -> Launch:
        return Launch(self._argv(request), request.start_folder, request.message, self._environment(request))

    def _argv(self, request: CallRequest) -> list[str]:
        instructions = str(request.write("instructions.md", request.instructions))
        argv = ["claude", "-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages"]
        argv += ["--permission-mode", "dontAsk", "--disable-slash-commands", "--strict-mcp-config"]
        if request.read_only or request.cwd != request.root:
            argv += ["--add-dir", str(request.root)]
        if request.read_only:
            argv += ["--tools", "Read,Grep,Glob", "--allowedTools", "Read", "Grep", "Glob"]
            argv += ["--system-prompt-file", instructions, "--json-schema", json.dumps(request.schema)]
        else:
            argv += ["--tools", self.tools, "--allowedTools", "Bash", "Read"]
            if request.confined or request.autonomy == "full":
                argv += ["Edit", "Write"]
            else:
                argv += [f"Edit(/{request.root}/**)"]
            argv += ["--append-system-prompt-file", instructions]
        if self.model:
            argv += ["--model", self.model]
        if request.session:
            argv += ["--resume", request.session]
        if request.allowance is not None:
            argv += ["--max-budget-usd", f"{max(request.allowance, 1e-6):.6f}"]
        return [*argv, *self.arguments]

    def _environment(self, request: CallRequest) -> dict[str, str]:
        timeout = str(round(request.tool_timeout * 1000))
        env = base.unless_set(CLAUDE_CODE_MAX_OUTPUT_TOKENS="32000") | {
            "CLAUDE_CODE_MAX_RETRIES": "0",  # Orbit is the one retry layer
            "CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK": "1",
            "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
            "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
            "CLAUDE_CODE_ATTRIBUTION_HEADER": "0",  # it varies with the prompt, ahead of the cached prefix
            "DISABLE_AUTOUPDATER": "1",
            "BASH_DEFAULT_TIMEOUT_MS": timeout,
            "BASH_MAX_TIMEOUT_MS": timeout,
        }
        if request.autonomy == "sandbox":
            script = f'#!/bin/sh\nexec {" ".join(OFFLINE)} "${{SHELL:-bash}}" -c "$1"\n'
            wrapper = request.write("offline", script)
            wrapper.chmod(0o755)
            env["CLAUDE_CODE_SHELL_PREFIX"] = str(wrapper)
        return env

    def reader(self, request: CallRequest) -> Reader:
        return _ClaudeReader(request)


def spent_on(message: Record, *, partial: bool = False) -> Spent:
    """Return the cost of one message of the Messages API."""
    usage = message.get("usage") or {}
    tokens = Tokens(
        usage.get("input_tokens") or 0,
        usage.get("cache_read_input_tokens") or 0,
        usage.get("cache_creation_input_tokens") or 0,
        usage.get("output_tokens") or 0,
    )
    hour_long = (usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0
    model = message.get("model", "")
    spent = priced(
        message["id"], model, tokens, like=DEFAULT_MODEL, hour_long_writes=hour_long, partial=partial
    )
    return replace(spent, usd=spent.usd * premium_on(message))


def premium_on(message: Record) -> float:
    usage = message.get("usage") or {}
    if usage.get("inference_geo") == "us":
        return US_ONLY_PREMIUM
    return 1


class _ClaudeReader(JsonReader):
    def __init__(self, request: CallRequest) -> None:
        super().__init__(request)
        self._session = request.session
        self._message: Record = {}
        self._spent: dict[str, Spent] = {}
        self._awaiting_model = True
        self._error = ""
        self._answer = ""
        self._resets_at = 0.0
        self._result: Record = {}

    def read(self, event: Record) -> Iterable[Signal]:
        message = event.get("message") or {}
        match event.get("type"):
            case "system" if event.get("subtype") == "init":
                self._session = event["session_id"]
                yield SessionOpened(self._session)
            case "stream_event":
                yield from self._streamed(event["event"])
            case "assistant" if message.get("model") == "<synthetic>":
                self._error = event.get("error") or self._error
            case "assistant":
                calls = (block for block in message.get("content", ()) if block.get("type") == "tool_use")
                for call in calls:
                    if call["name"] == "StructuredOutput":
                        # Taken now: a cap may end the call before its result.
                        self._answer = json.dumps(call["input"])
                    else:
                        yield Acted(call["name"], describe(call.get("input") or {}))
            case "user":
                self._awaiting_model = True
            case "rate_limit_event" if event["rate_limit_info"].get("status") == "rejected":
                self._resets_at = event["rate_limit_info"].get("resetsAt") or time.time() + 600
            case "result":
                self._result = event
                self.has_result = True

    def _streamed(self, event: Record) -> Iterator[Spent]:
        if event.get("type") == "message_start":
            self._message = event["message"]
            self._awaiting_model = False
        elif event.get("type") == "message_delta" and self._message:
            self._message["usage"] |= {
                key: value for key, value in event["usage"].items() if value is not None
            }
        else:
            return
        self._spent[self._message["id"]] = spent_on(self._message, partial=event["type"] == "message_start")
        yield self._spent[self._message["id"]]

    def finish(self) -> Iterable[Signal]:
        transcript = _transcript(self._session)
        if transcript:
            subagents = transcript.with_suffix("").glob("subagents/*.jsonl")
            for path in (transcript, *subagents):
                yield from self._missed_by_stream(path)
        # Claude Code also pays for requests that it does not stream, such as compaction.
        unseen = (self._result.get("total_cost_usd") or 0) - sum(spent.usd for spent in self._spent.values())
        if unseen > 1e-6:
            yield Spent(f"{self._session}/other", unseen, calls=0)

    def _missed_by_stream(self, transcript: Path) -> Iterator[Spent]:
        """Yield each request that the stream did not report, or reported at a lower cost."""
        for line in GrowingFile(transcript).new_lines():
            entry = record(line)
            message = entry.get("message")
            if entry.get("type") != "assistant" or not message or message.get("model") == "<synthetic>":
                continue
            spent = spent_on(message, partial=not message.get("stop_reason"))
            reported = self._spent.get(spent.request)
            if reported is None or spent.usd > reported.usd:
                self._spent[spent.request] = spent
                yield spent

    def outcome(self, exit_code: int | None, errors: str) -> Outcome:
        result = self._result
        if not result:
            fault = base.crash_unless_stopped(exit_code, errors)
            return Outcome(self._answer, fault, metered=not (self._session and self._awaiting_model))
        denials = result.get("permission_denials") or ()
        denied = tuple(
            f"{denial['tool_name']} {describe(denial.get('tool_input') or {})}" for denial in denials
        )
        text = result.get("result") or "; ".join(result.get("errors") or ())
        if result.get("subtype") == "error_max_budget_usd":
            return Outcome(self._answer, capped=True, denied=denied)
        if result.get("terminal_reason") == "prompt_too_long":
            return Outcome(context_full=True, denied=denied)
        if result.get("is_error") and result.get("subtype") != "error_max_turns":
            return Outcome(fault=self._fault(text), denied=denied)
        return Outcome(final_answer(result, text), denied=denied)

    def _fault(self, text: str) -> Fault:
        # A plan's limit is also reported while extra usage pays for the requests.
        if self._resets_at and self._error in ("rate_limit", ""):
            return Fault("usage_limit", text, self._resets_at)
        if "another Claude Code process" in text:  # that process is refreshing the login
            return Fault("crash", text, time.time() + _LOGIN_BUSY_SECONDS)
        if self._error == "authentication_failed" and "OAuth" in text:
            # A login's token can expire during a call, and a new process starts with a fresh one.
            return Fault("crash", text)
        if self._error in _PERMANENT:
            return Fault("permanent", text)
        if self._error:
            return base.http_fault(self._result.get("api_error_status"), text)
        return Fault("crash", text or str(self._result.get("subtype")))
