"""Codex, through `codex exec --json`. Its stream has no live usage, so its rollout file is the meter."""

import json
import os
import re
import time
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path

from orbit_loop.contract import files
from orbit_loop.core.errors import Refusal
from orbit_loop.core.events import Acted, SessionOpened, Spent
from orbit_loop.core.values import Fault, Tokens
from orbit_loop.engines import base
from orbit_loop.engines.base import Engine, Launch, Outcome, Probe, Reader, Signal, Task
from orbit_loop.engines.prices import priced
from orbit_loop.engines.stream import GrowingFile, JsonReader, Record, record

DEFAULT_MODEL = "gpt-6.3-astra"

_SETTINGS = "config.toml hooks.json AGENTS.md AGENTS.override.md rules packages bin".split()
_BUILT_IN_PROVIDERS = ("openai", "ollama", "lmstudio", "amazon-bedrock")


def _home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def _rollout(thread: str) -> Path | None:
    # Ids begin with the time, so the newest days are the ones to search.
    days = sorted(_home().glob("sessions/*/*/*"), reverse=True) if re.fullmatch(r"[\w-]+", thread) else []
    return next((path for day in days for path in day.glob(f"rollout-*-{thread}.jsonl")), None)


class Codex(Engine):
    name = program = "codex"
    install = "npm install -g @openai/codex"
    metering = "live, for each request"

    @cached_property
    def config(self) -> Record:
        try:
            return tomllib.loads(files.read(_home() / "config.toml"))
        except tomllib.TOMLDecodeError as error:
            raise Refusal(f"{_home() / 'config.toml'} is not valid TOML: {error}.") from error

    @property
    def provider(self) -> str:
        chosen = re.findall(r"""\bmodel_provider=["']?([\w-]+)""", " ".join(self.arguments))
        return str(chosen[-1] if chosen else self.config.get("model_provider", "openai"))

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
            raise Refusal("Codex is not logged in.", "Run `codex login`, or set CODEX_API_KEY.")
        if "ChatGPT" in status.stdout + status.stderr:
            return Probe(
                version, "your ChatGPT subscription will be used; costs are estimates", subscription=True
            )
        return Probe(version, "the API key of `codex login` will be billed")

    def critic_model(self) -> str:
        return "gpt-6.2-sol" if (self.model or self.config.get("model")) == "gpt-6-luna" else "gpt-6-luna"

    def can_continue(self, session: str) -> bool:
        return _rollout(session) is not None

    def state_paths(self) -> tuple[Path, ...]:
        _home().mkdir(exist_ok=True)
        return (_home(),)

    def settings_paths(self) -> tuple[Path, ...]:
        if not (config := _home() / "config.toml").exists():
            _home().mkdir(exist_ok=True)
            config.touch()  # only what exists can be made read-only
        return tuple(_home() / name for name in _SETTINGS)

    def offline_probe(self) -> Sequence[str]:
        return ["codex", "sandbox", "--", "true"]

    def launch(self, task: Task) -> Launch:
        config = {"approval_policy": "never", "tool_output_token_limit": 2000, **self.subagents()}
        if not self.retries_itself:
            config |= {
                f"model_providers.{self.provider}.{kind}_max_retries": 0 for kind in ("request", "stream")
            }
        argv = [
            "codex",
            "exec",
            "--json",
            "--skip-git-repo-check",
            "--disable",
            "unbounded_connection_retries",
        ]
        argv += ["-m", self.model] if self.model else []
        # Codex's own sandbox may not start inside Orbit's, and then fails every command without saying so.
        if task.autonomy != "sandbox" and (task.confined or (task.autonomy == "full" and not task.schema)):
            argv += ["-s", "danger-full-access"]
        elif task.schema:
            argv += ["-s", "read-only"]
        else:
            argv += ["-s", "workspace-write", "--add-dir", str(task.root)]
            config["sandbox_workspace_write.network_access"] = task.autonomy != "sandbox"
        if task.schema:
            argv += ["--output-schema", str(task.write("schema.json", json.dumps(task.schema)))]
            config["model_instructions_file"] = str(task.write("instructions.md", task.instructions))
        elif "project_doc_fallback_filenames" not in self.config:
            config["project_doc_fallback_filenames"] = ["CLAUDE.md"]
        argv += [
            word
            for key, value in config.items()
            for word in ("-c", f"{key}={json.dumps(value, ensure_ascii=False)}")
        ]
        argv += [*self.arguments, *(["resume", task.session] if task.session else []), "-"]
        prompt = task.message if task.schema or task.session else f"{task.instructions}\n{task.message}"
        return Launch(argv, task.folder if task.schema else task.cwd, prompt)

    def subagents(self) -> Record:
        return {"agents.enabled": False}

    def reader(self, task: Task) -> Reader:
        return CodexReader(task, retried=self.retries_itself)


class CodexReader(JsonReader):
    def __init__(self, task: Task, *, retried: bool) -> None:
        super().__init__(task)
        self._retried = retried
        self.thread = task.session
        self._rollout: GrowingFile | None = None
        self._message = self._failure = self._error_class = ""
        self._resets_at = 0.0
        self._requests = 0
        self._awaiting_model = True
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
            case "item.completed", "agent_message":
                self._message = item["text"]
            case "turn.completed", _:
                self._total, self.has_result = event.get("usage") or {}, True
            case "turn.failed", _:  # `error` events may be mere warnings; only this one is final
                self._failure, self.has_result = event["error"]["message"], True

    def poll(self) -> Iterable[Signal]:
        if not self._rollout and (path := _rollout(self.thread)):
            self._rollout = GrowingFile(path)
        return self.meter(self._rollout) if self._rollout else ()

    def meter(self, rollout: GrowingFile) -> Iterator[Spent]:
        for entry in map(record, rollout.new_lines()):
            payload = entry.get("payload") or {}
            if entry.get("type") == "token_usage_record":
                self._requests, self._awaiting_model = self._requests + 1, False
                yield _spent(payload["response_id"], payload.get("model", ""), payload["usage"])
            elif str(payload.get("type")).endswith("_call_output"):
                self._awaiting_model = True
            elif payload.get("type") == "token_count":
                windows = [
                    (payload.get("rate_limits") or {}).get(name) or {} for name in ("primary", "secondary")
                ]
                used_up = [
                    window.get("resets_at") or 0 for window in windows if window.get("used_percent", 0) >= 100
                ]
                self._resets_at = max(used_up, default=0)
            elif payload.get("type") == "task_complete":
                self._error_class = str((payload.get("error") or {}).get("codex_error_info"))

    def finish(self) -> Iterable[Signal]:
        yield from self.poll()
        if self._total and not self._requests:  # there is no rollout, as under --ephemeral
            yield _spent(f"{self.thread}/total", "", self._total)

    def outcome(self, exit_code: int | None, errors: str) -> Outcome:
        if not self.has_result:
            fault = None if exit_code is None else base.crash(exit_code, errors)
            answer = self._message if self.task.schema else ""
            return Outcome(answer, fault, metered=not (self.thread and self._awaiting_model))
        if not self._failure:
            return Outcome(self._message)
        if "context_window" in self._error_class or "context window" in self._failure:
            return Outcome(context_full=True)
        return Outcome(fault=self._fault(self._failure), metered="stream disconnected" not in self._failure)

    def _fault(self, message: str) -> Fault:
        if message.startswith("Quota exceeded") or "Missing environment variable" in message:
            return Fault("permanent", message)
        if "hit your usage limit" in message:
            return Fault(
                "usage_limit",
                message,
                self._resets_at if self._resets_at > time.time() else _reset_time(message),
            )
        status = re.search(r"status:? (\d{3})", message)
        code = (
            int(status[1])
            if status
            else 400
            if "invalid_request" in message or "bad_request" in self._error_class
            else None
        )
        return base.http_fault(code, message, retried=self._retried)


def _spent(request: str, model: str, usage: Record) -> Spent:
    read, written = usage.get("cached_input_tokens", 0), usage.get("cache_write_input_tokens", 0)
    tokens = Tokens(
        max(usage.get("input_tokens", 0) - read - written, 0), read, written, usage.get("output_tokens", 0)
    )
    return priced(request, model, tokens, like=DEFAULT_MODEL)


def _reset_time(message: str) -> float:
    """From "try again at 5:50 PM" or "at Jan 7th, 2027 5:33 AM", in local time and rounded down."""
    now = datetime.now()
    when = re.sub(r"(?<=\d)(st|nd|rd|th)", "", message.rpartition("again at ")[2]).rstrip(". ")
    for text in (when, f"{now:%b %d, %Y} {when}"):
        with suppress(ValueError):
            return (
                max(datetime.strptime(text, "%b %d, %Y %I:%M %p"), now) + timedelta(minutes=1)
            ).timestamp()
    return (now + timedelta(minutes=10)).timestamp()
