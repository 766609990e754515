"""The one way to start a child loop: a process of its own, which reads its orders as JSON on stdin."""

import os
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from typing import IO, NamedTuple

import msgspec

from orbit_loop.core.errors import EXIT_SIGNAL
from orbit_loop.core.values import ChildSpec
from orbit_loop.workspace.loops import Loop

_ENTRY_POINT = "orbit_loop.cli.child"
_LINES_KEPT = 20


class ChildLoop(NamedTuple):
    """A child, as its parent describes it."""

    loop: Loop
    spec: ChildSpec
    overrides: Mapping[str, tuple[str, ...]]
    environment: Mapping[str, str]
    is_rival: bool = False  # it is meant to change the same files as its siblings, and only one is taken
    pull_request: bool = False


class ParentLink(msgspec.Struct, frozen=True):
    """What a child knows of its parent."""

    name: str
    journal: str
    shared_budget: float | None
    is_rival: bool


class ChildOrders(msgspec.Struct, frozen=True):
    goal_file: str
    overrides: dict[str, tuple[str, ...]]
    pull_request: bool
    parent: ParentLink


class ChildProcess:
    def __init__(self, child: ChildLoop, parent: ParentLink) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", _ENTRY_POINT],
            cwd=child.loop.repository.root,
            env=child.environment,
            stdin=subprocess.PIPE,  # it stops when this closes, so it never outlives its parent
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
            close_fds=False,  # it holds the parent's "busy" lock, so a resume waits until it has stopped
        )
        assert self._process.stdin and self._process.stderr
        self.output: IO[bytes] = self._process.stderr
        self.last_lines: deque[str] = deque(maxlen=_LINES_KEPT)
        self._unfinished_line = b""
        orders = ChildOrders(str(child.loop.goal_file), dict(child.overrides), child.pull_request, parent)
        with suppress(BrokenPipeError):  # its exit code will say why
            self._process.stdin.write(msgspec.json.encode(orders) + b"\n")

    def read_lines(self) -> list[str] | None:
        """The lines that it has printed since the last call, or None once it has closed its output."""
        chunk = self.output.read(1 << 16)
        if not chunk:
            return None
        *whole, self._unfinished_line = (self._unfinished_line + chunk).split(b"\n")
        lines = [line.decode(errors="replace").rstrip() for line in whole if line.strip()]
        self.last_lines.extend(lines)
        return lines

    def send_signal(self, number: int) -> None:
        self._process.send_signal(number)

    def wait(self) -> int:
        """Its exit code, as a shell would give it."""
        code = self._process.wait()
        self.close()
        if code < 0:
            return EXIT_SIGNAL - code
        return code

    def close(self) -> None:
        """A child that is still running then stops by itself."""
        assert self._process.stdin
        self._process.stdin.close()
        self.output.close()


def receive_orders() -> ChildOrders:
    """In the child. From here on it stops when its parent is gone."""

    def stop_with_parent() -> None:
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    orders = msgspec.json.decode(sys.stdin.buffer.readline(), type=ChildOrders)
    threading.Thread(target=stop_with_parent, daemon=True).start()
    return orders
