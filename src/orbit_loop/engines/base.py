"""What an engine provides. It describes a process and reads its output; Orbit runs, limits and retries it."""

import os
import re
import shutil
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple
from urllib.parse import urlsplit

from orbit_loop.core.errors import EngineError, Refusal
from orbit_loop.core.events import Acted, SessionOpened, Spent
from orbit_loop.core.text import tail
from orbit_loop.core.values import Fault, Role
from orbit_loop.engines.home import Home
from orbit_loop.process.guardian import Command

Signal = Spent | SessionOpened | Acted

INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")


class CallRequest(NamedTuple):
    role: Role
    key: str
    iteration: int
    root: Path  # of the worktree
    cwd: Path  # where the checks run
    folder: Path  # for this call's own files; the only part of Orbit's state that the child can write
    instructions: str = ""  # the same for every iteration, so it can be cached
    message: str = ""
    session: str = ""  # to continue; `message` then says only what happened
    allowance: float | None = None
    read_only: bool = False  # it gets no tool that writes, and none of the repository's instructions
    schema: Mapping[str, Any] | None = None  # the answer must be JSON of this shape
    autonomy: str = "gated"
    confined: bool = False  # Orbit's own sandbox is around it
    tool_timeout: float = 600
    cache_breakpoints: int = 4

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.write_text(text, encoding="utf-8", errors="replace")
        return path


class Launch(NamedTuple):
    argv: Sequence[str]
    cwd: Path
    stdin: str
    env: Mapping[str, str] = {}

    def command(self, environment: Mapping[str, str], stdin: Path) -> Command:
        return Command(self.argv, self.cwd, {**environment, "PWD": str(self.cwd), **self.env}, stdin)


class Outcome(NamedTuple):
    message: str = ""  # the final one
    fault: Fault | None = None
    context_full: bool = False
    capped: bool = False  # it stopped by itself at the allowance
    metered: bool = True  # no request can be missing from what was reported
    denied: tuple[str, ...] = ()
    needs: float = 0  # when capped: what the request that it did not send could have cost


class Probe(NamedTuple):
    version: str = ""
    billing: str = ""  # what pays, never its value
    subscription: bool = False
    meters: bool = True


class Reader(ABC):
    """Reads one call. After a crash, a new reader is given the same output again."""

    grace: ClassVar[float] = 3  # how long the process may stay after its result

    def __init__(self, request: CallRequest) -> None:
        self.task = request
        self.has_result = False
        self.misread = False  # so some cost may be unknown
        self.unreadable_cost = ""  # a report of spend that made no sense; it ends the call and the loop

    @abstractmethod
    def feed(self, chunk: bytes) -> Iterable[Signal]:
        """Take the next piece of stdout."""

    def poll(self) -> Iterable[Signal]:
        """Asked often, for engines that report their spend in a file."""
        return ()

    def finish(self) -> Iterable[Signal]:
        """The process is gone: report what only its transcript knows."""
        return self.poll()

    @abstractmethod
    def outcome(self, exit_code: int | None, errors: str) -> Outcome:
        """`exit_code` is None when Orbit ended the process."""


class Engine(ABC):
    name: ClassVar[str]
    program: ClassVar[str]
    install: ClassVar[str]  # the command that installs it
    metering: ClassVar[str]  # for `orbit doctor`
    tools: ClassVar[str] = ""  # a session that was made with other tools is not continued
    start_probe: ClassVar[Sequence[str]] = ()  # a command that succeeds, at no cost, if it can start
    calls_a_service: ClassVar[bool] = True  # so it needs the network even when its tools have none

    def __init__(self, model: str = "", arguments: Sequence[str] = ()) -> None:
        self.model, self.arguments = model, tuple(arguments)

    @classmethod
    def is_installed(cls) -> bool:
        return shutil.which(cls.program) is not None

    @property
    def label(self) -> str:
        return f"{self.name} {self.model}".strip()

    @property
    @abstractmethod
    def service(self) -> str:
        """Loops that name the same service share a circuit breaker."""

    @abstractmethod
    def probe(self) -> Probe:
        """Spend nothing. Raise EngineError if a call cannot work."""

    @abstractmethod
    def launch(self, request: CallRequest) -> Launch: ...

    @abstractmethod
    def reader(self, request: CallRequest) -> Reader: ...

    def can_continue(self, session: str) -> bool:
        return False

    def critic_model(self) -> str:
        """A cheap model other than the agent's."""
        return ""

    def homes(self) -> tuple[Home, ...]:
        """Folders of which it gets a private mirror when it is confined."""
        return ()

    def confined_environment(self, folder: Path) -> Mapping[str, str]:
        """More variables for when it is confined. `folder` is writable, and lasts as long as the loop."""
        return {}

    def keychain_files(self) -> tuple[Path, ...]:
        """On macOS, what it writes to renew a login in the Keychain."""
        return ()

    def state_paths(self) -> tuple[Path, ...]:
        """What it must write outside the worktree."""
        return ()

    def settings_paths(self) -> tuple[Path, ...]:
        """What it must read but never write: its permissions, hooks and credentials."""
        return ()

    def offline_probe(self) -> Sequence[str]:
        """A command that succeeds if its tools can be kept off the network while it stays on it."""
        raise Refusal(f"{self.name} cannot keep its tools off the network.", "Use --autonomy gated.")

    def ask(self, *arguments: str, cwd: str = "/") -> "subprocess.CompletedProcess[str]":
        """Run the CLI for a free answer, such as its version."""
        if not self.is_installed():
            raise EngineError(f"{self.program} is not on PATH.", f"Install it: {self.install}")
        try:
            argv = [self.program, *arguments]
            return subprocess.run(
                argv, capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=60, cwd=cwd
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise EngineError(
                f"{self.program} does not run: {error}", f"Install it again: {self.install}"
            ) from error

    def version(self) -> str:
        answer = self.ask("--version")
        if answer.returncode:
            raise EngineError(
                f"{self.program} does not run: {tail(answer.stderr, 500)}",
                f"Install it again: {self.install}",
            )
        return next((word for word in answer.stdout.split() if word[0].isdigit()), "")


def host_of(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2]


def unless_set(**defaults: str) -> dict[str, str]:
    return {name: os.environ.get(name, value) for name, value in defaults.items()}


def crash(exit_code: int | None, errors: str) -> Fault:
    """For a process that ended with no result of its own."""
    said = tail(errors.strip(), 500)
    cannot_start = re.search(r"(?m)^(bwrap:|error: (unknown|unexpected|invalid|option))", errors)
    message = f"it exited with {exit_code}: {said}" if said else f"it exited with {exit_code}"
    return Fault("permanent" if cannot_start or exit_code in (126, 127) else "crash", message)


def http_fault(status: int | None, message: str, *, retry_at: float = 0, retried: bool = False) -> Fault:
    is_permanent = status is not None and 400 <= status < 500 and status not in (408, 409, 425, 429)
    return Fault("permanent" if is_permanent else "service", message, retry_at, retried)
