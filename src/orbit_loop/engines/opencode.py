"""opencode, through `opencode run --format json`. Its database has a step's cost sooner than its stream."""

import json
import os
import re
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path

from orbit_loop.artifacts import files
from orbit_loop.core.errors import EngineError
from orbit_loop.core.events import Acted, SessionOpened, Spent
from orbit_loop.core.values import Fault, Tokens
from orbit_loop.engines import base
from orbit_loop.engines.base import CallRequest, Engine, Launch, Outcome, Probe, Reader, Signal
from orbit_loop.engines.prices import priced
from orbit_loop.engines.stream import JsonReader, Record, describe, record

DEFAULT_MODEL = "claude-sonnet-4-6"

_AGENT = "orbit"
_CRITICS = {
    "anthropic": ("claude-haiku-5-5", "claude-sonnet-4-6"),
    "openai": ("gpt-6-luna", "gpt-6-sol"),
    "google": ("gemini-3.5-flash-lite", "gemini-3.8-flash"),
}
_IGNORED = "node_modules package.json package-lock.json bun.lock .gitignore".split()


def _folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default) / "opencode"


def _data() -> Path:
    return _folder("XDG_DATA_HOME", ".local/share")


def _database() -> Path:
    """Orbit's database has its own folder, since the user's also holds programs and git directories."""
    return _data() / "orbit" / "opencode.db"


def _config_folder() -> Path:
    return _folder("XDG_CONFIG_HOME", ".config")


def _require_schema_lines() -> None:
    """opencode adds a schema line to settings that lack one, and Orbit would blame the agent."""
    folders = [_config_folder()]
    for folder in (Path.cwd(), *Path.cwd().parents):
        folders += [folder, folder / ".opencode"]
        if (folder / ".git").exists():
            break
    paths = [folder / name for folder in folders for name in ("opencode.json", "opencode.jsonc")]
    for path in paths:
        text = files.read(path)
        if text and '"$schema"' not in text:
            raise EngineError(
                f"opencode would rewrite {path}, since it names no schema.",
                'Add to it: "$schema": "https://opencode.ai/config.json"',
            )


def _messages(session: str, after: int = 0) -> list[tuple[int, str, Record]]:
    """Return the row number, id and content of each message, or nothing if the database is unreadable."""
    path = _database()
    if not (session and path.is_file()):
        return []
    query = "SELECT rowid, id, data FROM message WHERE rowid > ? AND session_id = ? ORDER BY rowid"
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", 0.2, uri=True)) as database,
    ):
        rows = database.execute(query, (after, session))
        return [(row, identifier, record(str(data).encode())) for row, identifier, data in rows]
    return []


class Opencode(Engine):
    name = program = "opencode"
    start_probe = (program, "--version")
    install = "npm install -g opencode-ai"
    metering = "live, for each request once its tools have run"
    tools = "bash,edit,read,glob,grep"  # no `task`: subagents escape the meter

    @property
    def _provider(self) -> str:
        return self.model.partition("/")[0]

    @property
    def service(self) -> str:
        return f"opencode {self._provider}".strip()

    def probe(self) -> Probe:
        version = self.version()
        _require_schema_lines()
        listing = re.sub(r"\x1b\[[\d;]*m", "", self.ask("auth", "list", "--pure").stdout)
        logins = re.findall(r"(?m)^●\s+(.+) (\S+)$", listing)  # a provider, and a variable's name or a kind
        logins = [login for login in logins if login[0].lower() == self._provider] or logins
        named = " or ".join(f"{provider} ({source})" for provider, source in logins)
        if logins and all(source == "oauth" for _, source in logins):
            return Probe(
                version, f"your login to {named} will be used; costs are estimates", subscription=True
            )
        return Probe(version, f"{named or 'the provider that opencode is set up for'} will be billed")

    def critic_model(self) -> str:
        for name in _CRITICS.get(self._provider, ()):
            model = f"{self._provider}/{name}"
            if not self.model.startswith(model):
                return model
        return ""

    def can_continue(self, session: str) -> bool:
        return bool(_messages(session))

    def confined_environment(self, folder: Path) -> Mapping[str, str]:
        return {"XDG_STATE_HOME": str(folder / "state")}

    def state_paths(self) -> tuple[Path, ...]:
        folders = (_database().parent, _data() / "log", _data() / "tool-output")
        for folder in folders:
            folder.mkdir(parents=True, exist_ok=True)
        return (*folders, _data() / "auth.json")

    def settings_paths(self) -> tuple[Path, ...]:
        config = _config_folder()
        ignore = config / ".gitignore"
        if not ignore.exists():  # opencode would try to write this itself, and fail
            config.mkdir(parents=True, exist_ok=True)
            ignore.write_text("\n".join(_IGNORED))
        return (config, _data(), Path.home() / ".opencode")

    def launch(self, request: CallRequest) -> Launch:
        # Without a title, opencode pays a model to generate one.
        argv = ["opencode", "run", "--pure", "--format", "json", "--agent", _AGENT, "--title", request.key]
        if self.model:
            argv += ["--model", self.model]
        if request.session:
            argv += ["--session", request.session]
        argv += self.arguments
        inherited = record(os.environ.get("OPENCODE_CONFIG_CONTENT", "").encode())
        _database().parent.mkdir(parents=True, exist_ok=True)
        env = {
            "OPENCODE_DB": str(_database()),
            "OPENCODE_CONFIG_CONTENT": json.dumps(inherited | self._config(request)),
            "OPENCODE_DISABLE_AUTOCOMPACT": "1",  # or a lasting overflow is compacted and retried for ever
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
        }
        return Launch(argv, request.start_folder, request.message, env)

    def _config(self, request: CallRequest) -> Record:
        instructions = str(request.write("instructions.md", request.instructions))
        agent: Record = {"mode": "primary"}
        config: Record = {
            "agent": {_AGENT: agent},
            "snapshot": False,  # Orbit takes its own
            "share": "disabled",
            "experimental": {"continue_loop_on_deny": True},
        }
        if request.read_only:
            allowed = dict.fromkeys(("read", "glob", "grep", "external_directory"), "allow")
            agent |= {"prompt": f"{{file:{instructions}}}", "permission": {"*": "deny", **allowed}}
        else:
            agent["permission"] = {"task": "deny", "skill": "deny", "external_directory": "allow"}
            config["instructions"] = [*base.INSTRUCTION_FILES, instructions]
        return config

    def reader(self, request: CallRequest) -> Reader:
        return _OpencodeReader(request)


class _OpencodeReader(JsonReader):
    def __init__(self, request: CallRequest) -> None:
        super().__init__(request)
        self._session = ""
        self._model = ""
        self._message = ""
        self._settled_row = 0
        self._unpriced: set[str] = set()  # requests that were begun, and whose cost has not come
        self._priced: set[str] = set()
        self._error: Record = {}

    def read(self, event: Record) -> Iterable[Signal]:
        session = event.get("sessionID")
        if session and not self._session:
            self._session = session
            yield SessionOpened(session)
        part = event.get("part") or {}
        match event.get("type"):
            case "step_start":
                self._message = ""
                self.has_result = False
                self._unpriced.add(part["messageID"])
            case "text":
                self._message += part["text"]
            case "tool_use":
                yield Acted(part["tool"], describe(part["state"].get("input") or {}))
            case "step_finish":
                yield from self.poll()  # only the database names the model
                yield from self._spent(part["messageID"], part)
                self.has_result = part.get("reason") == "stop" and bool(self._message)
            case "error":
                self._error = event["error"]
                self.has_result = True

    def poll(self) -> Iterable[Signal]:
        for row, identifier, message in _messages(self._session or self.task.session, self._settled_row):
            if message.get("role") != "assistant":
                continue
            self._model = message.get("modelID", "")
            if message.get("finish"):
                self._settled_row = row
                yield from self._spent(identifier, message)
            elif "completed" not in message.get("time", ()):
                self._unpriced.add(identifier)
            elif "statusCode" in message.get("error", {}).get("data", ()):
                self._unpriced.discard(identifier)  # a refused request is free

    def _spent(self, request_id: str, step: Record) -> Iterator[Spent]:
        usage = step.get("tokens") or {}
        cache = usage.get("cache") or {}
        output = usage.get("output", 0) + usage.get("reasoning", 0)
        tokens = Tokens(usage.get("input", 0), cache.get("read", 0), cache.get("write", 0), output)
        if request_id in self._priced or not tokens.total:
            return
        self._priced.add(request_id)
        usd = step.get("cost")
        if usd:
            yield Spent(request_id, usd, tokens, self._model)
        else:  # as under a subscription, or for a model that it has no price for
            yield priced(request_id, self._model, tokens, like=DEFAULT_MODEL)

    def outcome(self, exit_code: int | None, errors: str) -> Outcome:
        metered = self._unpriced <= self._priced
        if self._error.get("name") == "ContextOverflowError":
            return Outcome(context_full=True, metered=metered)
        if self._error:
            return Outcome(fault=self._fault(), metered=metered)
        if exit_code:
            return Outcome(fault=base.crash(exit_code, errors), metered=metered)
        # opencode prints nothing until the first response starts.
        return Outcome(self._message, metered=metered and bool(self._session))

    def _fault(self) -> Fault:
        details = self._error.get("data") or {}
        message = details.get("message") or str(self._error.get("name"))
        if self._error.get("name") == "APIError":  # it has made six attempts, and has no switch for that
            return base.http_fault(details.get("statusCode"), message, retried=True)
        if self._error.get("name") == "ProviderAuthError":
            return Fault("permanent", message)
        return Fault("crash", message)
