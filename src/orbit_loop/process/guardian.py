"""Run a child under the guardian, and read its output in bounded memory."""

import json
import os
import select
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Literal, NamedTuple

from orbit_loop.core.errors import MachineError
from orbit_loop.process import orders, survivors
from orbit_loop.process.logs import Log

Order = Literal["terminate", "kill"]
_ORDER_BYTES = {"terminate": orders.TERMINATE, "kill": orders.KILL}

# How long a cap can go unnoticed when an engine reports its spend in a file.
_TICK_SECONDS = 0.01
# How long output is still read after the child has ended. An escaped process could keep the pipes open.
_DRAIN_TICKS = 100


class Command(NamedTuple):
    argv: Sequence[str]
    cwd: Path
    env: Mapping[str, str]
    stdin: Path = Path(os.devnull)
    landlock: Mapping[str, str] | None = None  # a rule for each path, if the guardian is to confine it
    undo_log: Path | None = None  # see `Access`


class Exit(NamedTuple):
    code: int | None  # None when Orbit ended it
    seconds: float


class Guardian:
    def __init__(self, folder: Path) -> None:
        self._pid_file = folder / "child.pid"
        self.paused_seconds = 0.0  # how long children were paused because Orbit was suspended
        survivors.end(self._pid_file)
        self._socket, theirs = socket.socketpair()
        with theirs:
            script = Path(__file__).with_name("guardian_main.py")
            self._process = subprocess.Popen(
                [sys.executable, "-P", script],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                start_new_session=True,
                close_fds=False,  # it holds the loop's "busy" lock
            )

    def __enter__(self) -> "Guardian":
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()
        self._process.wait()

    def run(
        self,
        command: Command,
        log: Path,
        watch: Callable[[], Order | None],
        *,
        on_output: Callable[[bytes], None] = lambda _: None,
        error_log: Path | None = None,
        receipt: Path | None = None,
    ) -> Exit:
        """Run until the child and all that it started are gone. `watch` is asked often whether to end it.

        With no `error_log`, stderr joins stdout. `receipt` gets the exit code if the child ends by itself,
        even when Orbit has died by then.
        """
        started = time.monotonic()
        with ExitStack() as stack:
            logs: dict[int, Log] = {}
            writers = []
            for path in filter(None, (log, error_log)):
                reader, writer = os.pipe()
                stack.callback(os.close, reader)
                logs[reader] = stack.enter_context(Log(path))
                writers.append(writer)
            stdout = next(iter(logs))
            # The guardian also gets the read end of stdout, to save what is unread if Orbit dies.
            self._send(command, log, receipt, [writers[0], writers[-1], stdout])
            for writer in writers:
                os.close(writer)

            code = None
            ordered = None
            last_beat = time.monotonic()
            drain_ticks = 0
            while code is None or (logs and drain_ticks < _DRAIN_TICKS):
                ready, _, _ = select.select([*logs, self._socket.fileno()], [], [], _TICK_SECONDS)
                for source in ready:
                    if source not in logs:
                        code = self._receive_exit_code()
                        continue
                    chunk = os.read(source, 1 << 16)
                    if not chunk:
                        del logs[source]
                        continue
                    logs[source].write(chunk)
                    if source == stdout:
                        on_output(chunk)
                if code is not None:
                    drain_ticks += 1
                    continue
                if ordered == "kill":
                    continue
                silence = time.monotonic() - last_beat
                self.paused_seconds += max(silence - orders.SILENCE_SECONDS, 0)
                order = watch()
                if order and order != ordered:
                    self._socket.sendall(_ORDER_BYTES[order])
                    ordered = order
                if silence >= orders.BEAT_SECONDS and ordered != "kill":
                    self._socket.sendall(orders.BEAT)
                    last_beat = time.monotonic()
        if ordered:
            code = None
        return Exit(code, time.monotonic() - started)

    def _send(self, command: Command, log: Path, receipt: Path | None, pipes: list[int]) -> None:
        job = command._asdict()
        job.update(env=dict(command.env), log=log, receipt=receipt, pid_file=self._pid_file)
        body = json.dumps(job, default=str).encode()
        socket.send_fds(self._socket, [orders.RUN], pipes)
        self._socket.sendall(len(body).to_bytes(4) + body)

    def _receive_exit_code(self) -> int:
        reply = self._socket.recv(4, socket.MSG_WAITALL)
        if reply:
            return int.from_bytes(reply, signed=True)
        survivors.end(self._pid_file)
        raise MachineError("Orbit's guardian process was killed.", "Nothing is lost. Run the loop again.")
