"""Codex, through `codex exec --json`. Its stream has no live usage, so its rollout files are the meter."""

import json
import os
import re
import time
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path

from orbit_loop.artifacts import files
from orbit_loop.core.errors import EngineError
from orbit_loop.core.events import Acted, SessionOpened
from orbit_loop.core.values import Fault
from orbit_loop.engines import base
from orbit_loop.engines.answers import all_required
from orbit_loop.engines.base import CallRequest, Engine, Launch, Outcome, Probe, Reader, Signal
from orbit_loop.engines.codex_rollouts import Session, codex_home, find_rollout, spent
from orbit_loop.engines.home import Home
from orbit_loop.engines.stream import JsonReader, Record

_SETTINGS = ("config.toml", "hooks.json", "rules")
# State that Codex writes for itself. Each confined call starts without it.
_STATE = (
    "*.sqlite* *.jsonl archived_sessions log shell_snapshots thread-writer-locks tmp .tmp worktrees".split()
)
_BUILT_IN_PROVIDERS = ("openai", "ollama", "lmstudio", "amazon-bedrock")
# These errors come with no HTTP status, and waiting does not fix them.
_PERMANENT = re.compile(
    "^Quota exceeded|Missing environment variable|log out and sign in again|workspace is out of credits"
    "|hit your spend cap|To use Codex with your ChatGPT plan"
)
_PERMANENT_CLASSES = re.compile(
    "bad_request|unauthorized|model_not_found|invalid_prompt|cyber_policy|bio_policy|policy_violation"
)


class Codex(Engine):
    name = program = "codex"
    start_probe = (program, "--version")
    install = "npm install -g @openai/codex"
    metering = "live, for each request"

    def __init__(self, model: str = "", arguments: Sequence[str] = (), *, subagents: bool = False) -> None:
        """With `subagents`, Codex's own config decides whether it has any."""
        super().__init__(model, arguments)
        self.subagents = subagents

    @cached_property
    def config(self) -> Record:
        try:
            return tomllib.loads(files.read(codex_home() / "config.toml"))
        except tomllib.TOMLDecodeError as error:
            raise EngineError(f"{codex_home() / 'config.toml'} is not valid TOML: {error}.") from error

    @property
    def provider(self) -> str:
        chosen = re.findall(r"""\bmodel_provider=["']?([\w-]+)""", " ".join(self.arguments))
        if chosen:
            return str(chosen[-1])
        return str(self.config.get("model_provider", "openai"))

    @property
    def retries_itself(self) -> bool:
        """Only a custom provider's retries can be switched off."""
        return self.provider in _BUILT_IN_PROVIDERS

    @property
    def service(self) -> str:
        url = self.config.get("model_providers", {}).get(self.provider, {}).get("base_url")
        return base.host_of(url or self.config.get("openai_base_url") or "https://api.openai.com")

    def probe(self) -> Probe:
        version = self.version()
        if self.provider != "openai":
            return Probe(version, f"the provider “{self.provider}” of Codex's config will be billed")
        if os.environ.get("CODEX_API_KEY"):
            return Probe(version, "the API key in CODEX_API_KEY will be billed")
        status = self.ask("login", "status")
        if status.returncode:
            raise EngineError("Codex is not logged in.", "Run `codex login`, or set CODEX_API_KEY.")
        if "ChatGPT" in status.stdout + status.stderr:
            return Probe(
                version, "your ChatGPT subscription will be used; costs are estimates", subscription=True
            )
        return Probe(version, "the API key of `codex login` will be billed")

    def critic_model(self) -> str:
        agent_model = self.model or self.config.get("model")
        if agent_model == "gpt-6-luna":
            return "gpt-6.2-sol"
        return "gpt-6-luna"

    def can_continue(self, session: str) -> bool:
        return find_rollout(session) is not None

    def homes(self) -> tuple[Home, ...]:
        return (Home("CODEX_HOME", codex_home(), "sessions", "auth.json", tuple(_STATE)),)

    def confined_environment(self, folder: Path) -> Mapping[str, str]:
        has_key = self.provider != "openai" or os.environ.get("CODEX_API_KEY")
        is_in_keyring = self.config.get("cli_auth_credentials_store") in ("keyring", "auto")
        if is_in_keyring and not has_key and not (codex_home() / "auth.json").exists():
            raise EngineError(
                "Codex keeps its login in the system's keyring, which it cannot reach when confined.",
                'Set cli_auth_credentials_store = "file" in its config.toml, and run `codex login`.',
            )
        return {"CODEX_SQLITE_HOME": str(folder / "codex")}

    def settings_paths(self) -> tuple[Path, ...]:
        return tuple(codex_home() / name for name in _SETTINGS)

    def offline_probe(self) -> Sequence[str]:
        return ["codex", "sandbox", "--", "true"]

    def launch(self, request: CallRequest) -> Launch:
        config: Record = {"approval_policy": "never", "tool_output_token_limit": 2000}
        if not self.subagents:
            config["agents.enabled"] = False
        if request.read_only or request.autonomy == "sandbox":
            # A ChatGPT login's apps and the web search run on OpenAI's side, where no sandbox reaches.
            config |= {"features.apps": False, "web_search": "disabled"}
        if not self.retries_itself:
            config[f"model_providers.{self.provider}.request_max_retries"] = 0
            config[f"model_providers.{self.provider}.stream_max_retries"] = 0
        argv = ["codex", "exec", "--json", "--skip-git-repo-check"]
        argv += ["--disable", "unbounded_connection_retries"]
        if self.model:
            argv += ["-m", self.model]
        is_unrestricted = request.autonomy == "full" and not request.read_only
        # Codex's own sandbox may not start inside Orbit's, and then fails every command without saying so.
        if request.autonomy != "sandbox" and (request.confined or is_unrestricted):
            argv += ["-s", "danger-full-access"]
        elif request.read_only:
            argv += ["-s", "read-only"]
        else:
            argv += ["-s", "workspace-write", "--add-dir", str(request.root)]
            config["sandbox_workspace_write.network_access"] = request.autonomy != "sandbox"
        if request.schema:
            schema = request.write("schema.json", json.dumps(all_required(request.schema)))
            argv += ["--output-schema", str(schema)]
            config["model_instructions_file"] = str(request.write("instructions.md", request.instructions))
        elif "project_doc_fallback_filenames" not in self.config:
            config["project_doc_fallback_filenames"] = ["CLAUDE.md"]
        for key, value in config.items():
            argv += ["-c", f"{key}={json.dumps(value, ensure_ascii=False)}"]
        argv += self.arguments
        if request.session:
            argv += ["resume", request.session]
        argv.append("-")
        if request.read_only or request.session:
            return Launch(argv, request.start_folder, request.message)
        return Launch(argv, request.start_folder, request.full_prompt)

    def reader(self, request: CallRequest) -> Reader:
        return CodexReader(request, retried=self.retries_itself)


class CodexReader(JsonReader):
    def __init__(self, request: CallRequest, *, retried: bool) -> None:
        super().__init__(request)
        self._retried = retried
        self.thread = request.session
        self._session: Session | None = None
        self._message = ""
        self._failure = ""
        self._total: Record = {}

    def read(self, event: Record) -> Iterable[Signal]:
        item = event.get("item") or {}
        match event.get("type"), item.get("type"):
            case "thread.started", _:
                self.thread = event["thread_id"]
                yield SessionOpened(self.thread)
            case "item.started", "command_execution":
                yield Acted("shell", re.sub(r"^\S*sh -l?c ", "", item["command"]))
            case "item.completed", "file_change":
                yield Acted("edit", ", ".join(change["path"] for change in item["changes"]))
            case "item.started", "collab_tool_call":
                yield Acted("subagent", item["tool"])
            case "item.completed", "agent_message":
                self._message = item["text"]
            case "turn.completed", _:
                self._total = event.get("usage") or {}
                self.has_result = True
            case "turn.failed", _:  # `error` events may be mere warnings; only this one is final
                self._failure = event["error"]["message"]
                self.has_result = True

    def poll(self) -> Iterable[Signal]:
        if not self._session:
            path = find_rollout(self.thread)
            if not path:
                return ()
            self._session = Session(self.thread, path)
        return self._session.meter()

    def finish(self) -> Iterable[Signal]:
        yield from self.poll()
        # There may be no rollout, as under --ephemeral.
        if self._total and not (self._session and self._session.root.requests):
            yield spent(f"{self.thread}/total", "", self._total)

    def outcome(self, exit_code: int | None, errors: str) -> Outcome:
        outcome = self._outcome_of_root(exit_code, errors)
        if self._session and any(subagent.awaiting_model for subagent in self._session.subagents):
            return outcome._replace(metered=False)
        return outcome

    @property
    def _error_class(self) -> str:
        if not self._session:
            return ""
        return self._session.root.error_class

    @property
    def _is_awaiting_model(self) -> bool:
        if not self._session:
            return bool(self.thread)
        return self._session.root.awaiting_model

    def _outcome_of_root(self, exit_code: int | None, errors: str) -> Outcome:
        if not self.has_result:
            fault = base.crash_unless_stopped(exit_code, errors)
            answer = self._message if self.task.read_only else ""
            return Outcome(answer, fault, metered=not self._is_awaiting_model)
        if not self._failure:
            return Outcome(self._message)
        if "context_window" in self._error_class or "context window" in self._failure:
            return Outcome(context_full=True)
        return Outcome(fault=self._fault(self._failure), metered="stream disconnected" not in self._failure)

    def _fault(self, message: str) -> Fault:
        if _PERMANENT.search(message):
            return Fault("permanent", message)
        if "hit your usage limit" in message:
            if self._session and self._session.root.resets_at > time.time():
                return Fault("usage_limit", message, self._session.root.resets_at)
            return Fault("usage_limit", message, _reset_time(message))
        status = re.search(r"status:? (\d{3})", message)
        if status:
            return base.http_fault(int(status[1]), message, retried=self._retried)
        if "invalid_request" in message or _PERMANENT_CLASSES.search(self._error_class):
            return Fault("permanent", message)
        return Fault("service", message, retried=self._retried)


def _reset_time(message: str) -> float:
    """Parse "try again at 5:50 PM" or "at Jan 7th, 2027 5:33 AM", which is local time rounded down."""
    now = datetime.now()
    when = re.sub(r"(?<=\d)(st|nd|rd|th)", "", message.rpartition("again at ")[2]).rstrip(". ")
    for text in (when, f"{now:%b %d, %Y} {when}"):
        with suppress(ValueError):
            stated = datetime.strptime(text, "%b %d, %Y %I:%M %p")
            return (max(stated, now) + timedelta(minutes=1)).timestamp()
    return (now + timedelta(minutes=10)).timestamp()
