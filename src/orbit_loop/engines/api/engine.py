"""`--engine api`: Orbit's own agent on the Messages API."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import version
from pathlib import Path

import msgspec
from msgspec.structs import replace

from orbit_loop.core.errors import EngineError, Refusal
from orbit_loop.core.events import Acted, SessionOpened, Spent
from orbit_loop.core.values import Tokens
from orbit_loop.engines import base
from orbit_loop.engines.api import records
from orbit_loop.engines.base import CallRequest, Engine, Launch, Outcome, Probe, Reader, Signal
from orbit_loop.engines.claude import OFFLINE, critic_for, messages_service, spent_on
from orbit_loop.engines.stream import JsonReader, Record
from orbit_loop.journal import task_sizes
from orbit_loop.process import disk
from orbit_loop.process.optional import require_extra
from orbit_loop.prompts import render

ALIASES = {
    "opus": "claude-opus-5-6",
    "sonnet": "claude-sonnet-5-6",
    "haiku": "claude-haiku-5-5",
    "fable": "claude-fable-5-2",
}
# As listed by the API's page on task budgets. Any other model would refuse the request.
TAKES_TASK_BUDGET = re.compile(r"claude-(opus-(4-7|4-8|5|5-5)|(fable|mythos)-5(-1)?|(sonnet|haiku)-5-5)")
_GUIDES = ("CLAUDE.md", "AGENTS.md")
_GUIDE_LIMIT = 40_000


class Api(Engine):
    name = program = "api"
    start_probe = (sys.executable, "-P", "-c", "import anthropic")
    install = "pip install '.[api]' in Orbit's folder, and set ANTHROPIC_API_KEY"
    metering = "live, and each request's worst case is reserved first"
    tools = "shell,read,edit,write,search,fetch"

    @classmethod
    def is_installed(cls) -> bool:
        return bool(os.environ.get("ANTHROPIC_API_KEY") or os.environ.get("ANTHROPIC_AUTH_TOKEN"))

    @property
    def model_id(self) -> str:
        return ALIASES.get(self.model or "sonnet", self.model)

    @property
    def service(self) -> str:
        return messages_service()

    def probe(self) -> Probe:
        require_extra("api", "anthropic", "The api engine")
        if not self.is_installed():
            raise EngineError(
                "The api engine has no key.", "Set ANTHROPIC_API_KEY; for a local server, to anything."
            )
        if self.arguments:
            raise Refusal("The api engine takes no --engine-arg.")
        source = "ANTHROPIC_API_KEY" if os.environ.get("ANTHROPIC_API_KEY") else "ANTHROPIC_AUTH_TOKEN"
        return Probe(
            f"on anthropic {version('anthropic')}", f"the key in {source} will be billed at {self.service}"
        )

    def critic_model(self) -> str:
        if not self.model_id.startswith("claude-"):
            return ""  # a local server's other models are unknown
        return critic_for(self.model_id)

    def can_continue(self, session: str) -> bool:
        return os.path.isfile(session)

    def offline_probe(self) -> Sequence[str]:
        return [*OFFLINE, "true"]

    def launch(self, request: CallRequest) -> Launch:
        shell_prefix = OFFLINE if request.autonomy == "sandbox" else ()
        schema = dict(request.schema) if request.schema else None
        task_budget = None
        if request.read_only:
            system = request.instructions
            goal = "The material follows."
        else:
            system = render("api", cwd=request.cwd, guides="".join(_guides(request)))
            goal = request.instructions
            if TAKES_TASK_BUDGET.fullmatch(self.model_id):
                task_budget = task_sizes.budget_for(request.key.rpartition("-")[0], self.model_id)
        assignment = records.AgentInput(
            key=request.key,
            model=self.model_id,
            session=_session(request),
            root=str(request.root),
            cwd=str(request.cwd),
            system=system,
            goal=goal,
            message=request.message,
            allowance=request.allowance,
            breakpoints=request.cache_breakpoints,
            task_budget=task_budget,
            tool_timeout=request.tool_timeout,
            shell_prefix=list(shell_prefix),
            schema=schema,
        )
        # -I, so that neither the worktree nor the project's PYTHONPATH can stand in for the agent's own code.
        paths = [path for path in sys.path if os.path.isabs(path)]
        start = (
            f"import sys, runpy; sys.path[:] = {paths!r}; runpy.run_module('{__package__}.agent', "
            "run_name='__main__')"
        )
        return Launch(
            [sys.executable, "-I", "-c", start], request.folder, msgspec.json.encode(assignment).decode()
        )

    def reader(self, request: CallRequest) -> Reader:
        return _ApiReader(request)


def _session(request: CallRequest) -> str:
    return request.session or str(request.folder / "session.jsonl")


def _guides(request: CallRequest) -> Iterator[str]:
    paths = (folder / name for folder in (request.root, request.cwd) for name in _GUIDES)
    for path in dict.fromkeys(path.resolve() for path in paths):
        if not path.is_relative_to(request.root):
            continue
        text = disk.read_regular(path, _GUIDE_LIMIT).decode(errors="replace")
        if text:
            yield f"\n# The repository's {path.relative_to(request.root)}\n\n{text}\n"


class _ApiReader(JsonReader):
    def __init__(self, request: CallRequest) -> None:
        super().__init__(request)
        self._ended: records.Ended | None = None
        self._unanswered: dict[str, float] = {}

    def read(self, event: Record) -> Iterable[Signal]:
        try:
            entry: records.SessionRecord = msgspec.convert(event, records.SessionRecord)
        except msgspec.ValidationError:
            return
        match entry:
            case records.Began():
                yield SessionOpened(_session(self.task))
            case records.Answered():
                yield replace(spent_on(entry.message), request=entry.key)
            case records.ToolStarted():
                yield Acted(entry.name, entry.detail)
            case records.Ended():
                self._ended = entry
                self.has_result = True

    def finish(self) -> Iterable[Signal]:
        answers: list[Spent] = []
        for entry in records.read_entries(Path(_session(self.task))):
            if isinstance(entry, records.Reserved):
                self._unanswered[entry.key] = entry.usd
            elif isinstance(entry, records.Answered | records.Declined):
                self._unanswered.pop(entry.key, None)
            if isinstance(entry, records.Answered):
                answers.append(replace(spent_on(entry.message), request=entry.key))
        yield from answers
        # What may have been paid for counts at its worst, so that no crash can take spend past a cap.
        for key, usd in self._unanswered.items():
            yield Spent(key, usd, Tokens(), certainty="guessed")
        if answers and self._ended and self._ended.how == "completed" and self.task.role == "agent":
            task_sizes.note(answers[0].model, answers[-1].tokens.total - answers[0].tokens.prompt)

    def outcome(self, exit_code: int | None, errors: str) -> Outcome:
        ended = self._ended
        if not ended:
            return Outcome(fault=base.crash_unless_stopped(exit_code, errors))
        return Outcome(
            ended.text,
            ended.fault,
            context_full=ended.how == "context_full",
            capped=ended.how == "capped",
            needs=ended.needs,
        )
