"""The one way that Orbit runs git."""

import os
import re
import selectors
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from orbit_loop.core.errors import MachineError, RepositoryError
from orbit_loop.core.text import duration

LONGEST_SECONDS = 1800  # the time limit for one command
_GRACE_SECONDS = 5  # how long a command may still run once the loop must stop, for the last save
_TICK_SECONDS = 0.1
_SLOW_SECONDS = 1

_must_stop: ContextVar[Callable[[], bool]] = ContextVar("must_stop", default=lambda: False)

# These variables say how to reach a remote or read the user's own config. Others could redirect git.
_KEPT = (
    "GIT_SSH",
    "GIT_SSL",
    "GIT_ASKPASS",
    "GIT_AUTHOR",
    "GIT_COMMITTER",
    "GIT_EDITOR",
    "GIT_EXEC_PATH",
    "GIT_LFS",
    "GIT_CEILING",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NOSYSTEM",
)

# Nothing of the user's runs, nothing rests on a cache that an agent could fool, and commits survive a
# power cut.
HERMETIC = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.untrackedCache=false",
    "core.splitIndex=false",
    "core.ignoreStat=false",
    "core.safecrlf=false",
    "core.quotePath=false",
    "core.fsync=committed,reference",
    "merge.directoryRenames=false",  # a new file stays in the folder where it was put
    "submodule.recurse=false",
    "gc.auto=0",
    "maintenance.auto=false",
)


def scrubbed_environment() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(_KEPT)
    }


class GitError(RepositoryError):
    def __init__(self, arguments: Sequence[str], code: int, output: bytes, errors: bytes) -> None:
        self.code = code
        self.output = output
        self.errors = errors.decode(errors="replace").strip()
        super().__init__(f"git {arguments[0]} failed: {self.errors}")


class GitStopped(RepositoryError):
    """Orbit ended a git command that did not finish."""


@contextmanager
def limited_by(must_stop: Callable[[], bool]) -> Iterator[None]:
    """Hold every git command to a loop's limits."""
    token = _must_stop.set(must_stop)
    try:
        yield
    finally:
        _must_stop.reset(token)


class Running:
    def __init__(
        self, arguments: Sequence[str], process: "subprocess.Popen[bytes]", when_slow: Callable[[], None]
    ) -> None:
        self.arguments = arguments
        self.process = process
        self._when_slow = when_slow
        self.errors = b""
        self._started = self._last_allowed = time.monotonic()
        self._slow_at = self._started + _SLOW_SECONDS

    def output(self, stdin: bytes = b"") -> bytes:
        try:
            output, self.errors = self._communicate(stdin)
            self.process.wait()
        except GitStopped:
            self.close()
            raise
        if self.process.returncode:
            raise GitError(self.arguments, self.process.returncode, output, self.errors)
        return output

    def close(self) -> None:
        """End git and its filters if they still run. Git gets a moment to remove its lock files."""
        with self.process, suppress(ProcessLookupError):
            if self.process.poll() is None:
                os.killpg(self.process.pid, signal.SIGTERM)
                with suppress(subprocess.TimeoutExpired):
                    self.process.wait(1)
                os.killpg(self.process.pid, signal.SIGKILL)

    def _communicate(self, stdin: bytes) -> tuple[bytes, bytes]:
        """`Popen.communicate` cannot be woken while it writes, and with a timeout it sleeps at the end."""
        process = self.process
        unsent = memoryview(stdin)
        assert process.stdin and process.stdout and process.stderr
        output = bytearray()
        errors = bytearray()
        os.set_blocking(process.stdin.fileno(), False)
        with selectors.PollSelector() as selector, process.stdin, process.stdout, process.stderr:
            selector.register(process.stdin, selectors.EVENT_WRITE)
            selector.register(process.stdout, selectors.EVENT_READ, output)
            selector.register(process.stderr, selectors.EVENT_READ, errors)
            while selector.get_map():
                for key, _ in selector.select(_TICK_SECONDS):
                    if key.fileobj is process.stdin:
                        unsent = _write_some(key.fd, unsent)
                        if not unsent:
                            selector.unregister(key.fd)
                            process.stdin.close()
                        continue
                    chunk = os.read(key.fd, 1 << 16)
                    if chunk:
                        key.data.extend(chunk)
                    else:
                        selector.unregister(key.fd)
                self._check_limits()
        return bytes(output), bytes(errors)

    def _check_limits(self) -> None:
        now = time.monotonic()
        seconds = now - self._started
        if seconds < _TICK_SECONDS:
            return
        if now > self._slow_at:
            self._when_slow()
            self._slow_at = time.monotonic() + seconds
        if not _must_stop.get()():
            self._last_allowed = now
        if now - self._last_allowed > _GRACE_SECONDS or seconds > LONGEST_SECONDS:
            raise GitStopped(
                f"`git {self.arguments[0]}` had not finished after {duration(seconds)}, and was ended.",
                "Nothing is lost. Look for a filter or a disk that hangs, then type the same command again.",
            )

    def text(self, stdin: str = "") -> str:
        return os.fsdecode(self.output(os.fsencode(stdin))).removesuffix("\n")

    def fields(self, stdin: str = "") -> list[str]:
        """Return the output, split at each NUL."""
        return self.text(stdin).split("\0")[:-1]


def _write_some(descriptor: int, data: memoryview) -> memoryview:
    """Write as much as the pipe takes, and return the rest."""
    try:
        return data[os.write(descriptor, data) :]
    except BrokenPipeError:  # git's exit code will say why
        return data[:0]


class Git(NamedTuple):
    cwd: Path
    env: Mapping[str, str]
    config: Sequence[str] = HERMETIC
    when_slow: Callable[[], None] = lambda: None

    def __call__(self, *arguments: str, stdin: str = "") -> str:
        return self.start(*arguments).text(stdin)

    def attempt(self, *arguments: str) -> str | None:
        """Return None if the command fails, for questions that git answers with its exit code."""
        try:
            return self(*arguments)
        except GitError:
            return None

    def using(self, **variables: str | Path) -> "Git":
        added = {name: str(value) for name, value in variables.items()}
        return self._replace(env={**self.env, **added})

    def start(self, *arguments: str) -> Running:
        options = []
        for setting in self.config:
            options += ["-c", setting]
        try:
            process = subprocess.Popen(
                ["git", "-C", self.cwd, *options, *arguments],
                env=self.env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,  # Ctrl-C must not catch it half way
                close_fds=False,  # it holds the loop's "busy" lock
            )
        except FileNotFoundError as error:
            raise MachineError("git is not installed.", "Install git 2.38 or later.") from error
        return Running(arguments, process, self.when_slow)


def require_git() -> str:
    """Return git's version, or raise if it is too old."""
    version = Git(Path("/"), scrubbed_environment())("version").removeprefix("git version ")
    # `packaging` cannot parse git's versions, such as "2.39.5 (Apple Git-154)".
    numbers = tuple(int(number) for number in re.findall(r"\d+", version))
    if numbers < (2, 38):  # for `merge-tree --write-tree`
        raise MachineError(f"git {version} is too old.", "Install git 2.38 or later.")
    return version
