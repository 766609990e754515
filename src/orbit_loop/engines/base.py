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
    root: Path  # the top of the worktree
    cwd: Path  # where the checks run
    folder: Path  # for this call's own files; the only part of Orbit's state that the child can write
    instructions: str = ""  # the same for every iteration, so it can be cached
    message: str = ""
    session: str = ""  # the session to continue; `message` then says only what happened since
    allowance: float | None = None
    read_only: bool = False  # it gets no tool that writes, and none of the repository's instructions
    schema: Mapping[str, Any] | None = None  # the answer must be JSON of this shape
    autonomy: str = "gated"
    confined: bool = False  # Orbit's own sandbox is around it
    tool_timeout: float = 600
    cache_breakpoints: int = 4

    @property
    def start_folder(self) -> Path:
        """A reviewer starts outside the worktree, so that it loads no instructions or hooks from there."""
        if self.read_only:
            return self.folder
        return self.cwd

    @property
    def full_prompt(self) -> str:
        """The instructions and the message in one text, for an engine with no separate system prompt."""
        return f"{self.instructions}\n{self.message}"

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
    message: str = ""  # the agent's final message
    fault: Fault | None = None
    context_full: bool = False
    capped: bool = False  # it stopped by itself at the allowance
    metered: bool = True  # no request can be missing from what was reported
    denied: tuple[str, ...] = ()
    needs: float = 0  # when capped: what the request that it did not send could have cost


class Probe(NamedTuple):
    version: str = ""
    billing: str = ""  # names the key or login that pays, never its value
    subscription: bool = False
    meters: bool = True


class Reader(ABC):
    """Reads one call. After a crash, a new reader is given the same output again."""

    grace: ClassVar[float] = 3  # how long the process may stay after its result

    def __init__(self, request: CallRequest) -> None:
        self.task = request
        self.has_result = False
        self.misread = False  # an event could not be parsed, so some cost may be unknown
        self.unreadable_cost = ""  # a report of spend that made no sense; it ends the call and the loop

    @abstractmethod
    def feed(self, chunk: bytes) -> Iterable[Signal]:
        """Take the next piece of stdout."""

    def poll(self) -> Iterable[Signal]:
        """Report new spend. Orbit calls this often, for engines that write their spend to a file."""
        return ()

    def finish(self) -> Iterable[Signal]:
        """Report what only the engine's transcript knows. Orbit calls this after the process exits."""
        return self.poll()

    @abstractmethod
    def outcome(self, exit_code: int | None, errors: str) -> Outcome:
        """Say how the call ended. `exit_code` is None when Orbit stopped the process."""


class Engine(ABC):
    name: ClassVar[str]
    program: ClassVar[str]
    install: ClassVar[str]  # the command that installs it
    metering: ClassVar[str]  # for `orbit doctor`
    tools: ClassVar[str] = ""  # a session that was made with other tools is not continued
    start_probe: ClassVar[Sequence[str]] = ()  # a command that succeeds, at no cost, if it can start
    calls_a_service: ClassVar[bool] = True  # so it needs the network even when its tools have none

    def __init__(self, model: str = "", arguments: Sequence[str] = ()) -> None:
        self.model = model
        self.arguments = tuple(arguments)

    @classmethod
    def is_installed(cls) -> bool:
        return shutil.which(cls.program) is not None

    @property
    def label(self) -> str:
        return f"{self.name} {self.model}".strip()

    @property
    @abstractmethod
    def service(self) -> str:
        """The service that the engine calls. Loops with the same service share a circuit breaker."""

    @abstractmethod
    def probe(self) -> Probe:
        """Check the installation and the login at no cost. Raise EngineError if a call cannot work."""

    @abstractmethod
    def launch(self, request: CallRequest) -> Launch: ...

    @abstractmethod
    def reader(self, request: CallRequest) -> Reader: ...

    def can_continue(self, session: str) -> bool:
        return False

    def critic_model(self) -> str:
        """Return a cheap model other than the agent's, or an empty string if none is known."""
        return ""

    def homes(self) -> tuple[Home, ...]:
        """Return the config folders of which the engine gets a private mirror when it is confined."""
        return ()

    def confined_environment(self, folder: Path) -> Mapping[str, str]:
        """Return extra variables for a confined call. `folder` is writable and lasts for the loop."""
        return {}

    def keychain_files(self) -> tuple[Path, ...]:
        """Return the files that the engine writes to renew a login in the macOS Keychain."""
        return ()

    def state_paths(self) -> tuple[Path, ...]:
        """Return the paths outside the worktree that the engine must write."""
        return ()

    def settings_paths(self) -> tuple[Path, ...]:
        """Return the paths that the engine may only read: its permissions, hooks and credentials."""
        return ()

    def offline_probe(self) -> Sequence[str]:
        """Return a command that succeeds if the engine can stay online while its tools are offline."""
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
        for word in answer.stdout.split():
            if word[0].isdigit():
                return word
        return ""


def host_of(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2]


def unless_set(**defaults: str) -> dict[str, str]:
    """Return these variables, each with the user's value if they have set one."""
    return {name: os.environ.get(name, value) for name, value in defaults.items()}


def is_session_id(text: str) -> bool:
    """An id comes from the engine's output, so it is checked before it goes into a glob pattern."""
    return re.fullmatch(r"[\w-]+", text) is not None


def crash(exit_code: int | None, errors: str) -> Fault:
    """Return the fault of a process that exited without a result."""
    message = f"it exited with {exit_code}"
    last_errors = tail(errors.strip(), 500)
    if last_errors:
        message += f": {last_errors}"
    cannot_start = re.search(r"(?m)^(bwrap:|error: (unknown|unexpected|invalid|option))", errors)
    if cannot_start or exit_code in (126, 127):
        return Fault("permanent", message)
    return Fault("crash", message)


def crash_unless_stopped(exit_code: int | None, errors: str) -> Fault | None:
    """A missing result is not a fault when Orbit stopped the process."""
    if exit_code is None:
        return None
    return crash(exit_code, errors)


def http_fault(status: int | None, message: str, *, retry_at: float = 0, retried: bool = False) -> Fault:
    if status is not None and 400 <= status < 500 and status not in (408, 409, 425, 429):
        return Fault("permanent", message, retry_at, retried)
    return Fault("service", message, retry_at, retried)
