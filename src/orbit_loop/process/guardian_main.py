"""The guardian: a process that starts Orbit's children, and outlives Orbit just long enough to end them.

It runs one child at a time. It is a subreaper on Linux, so whatever a child leaves behind becomes its own
child, even after `setsid`. The end of its socket means that Orbit is gone. It runs as a script and imports
nothing of Orbit's.
"""

import contextlib
import ctypes
import json
import os
import select
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterable
from typing import Any

import psutil

PR_SET_CHILD_SUBREAPER = 36
IS_LINUX = sys.platform == "linux"
GRACE_SECONDS = 2
CENSUS_SECONDS = 1 if IS_LINUX else 0.2  # with no subreaper, only those seen in time can be found later


class Guardian:
    def __init__(self, orbit: socket.socket) -> None:
        self.orbit = orbit
        self.output: tuple[int, str] | None = None  # the last child's stdout, and its log
        self.pid_file = ""
        self.seen: set[psutil.Process] = set()
        self.wakeups, writer = os.pipe()
        os.set_blocking(writer, False)
        signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        # Handlers, not SIG_IGN, which children would inherit.
        for number in (signal.SIGCHLD, signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: None)

    def serve(self) -> None:
        """Orders are one byte: R(un) with a job and its pipes, T(erminate) or K(ill)."""
        while True:
            order, pipes, _, _ = socket.recv_fds(self.orbit, 1, 3)
            if not order:
                return
            if order == b"R":
                size = int.from_bytes(self.orbit.recv(4, socket.MSG_WAITALL))
                job = json.loads(self.orbit.recv(size, socket.MSG_WAITALL))
                if self.output:
                    os.close(self.output[0])
                self.output = (pipes[2], job["log"])
                self.orbit.sendall(self.run(job, pipes[0], pipes[1]).to_bytes(4, signed=True))

    def save_unread_output(self) -> None:
        """What a dead Orbit left in the pipe may hold the result of a paid call."""
        if self.output and (unread := os.read(self.output[0], 1 << 20)):
            with open(self.output[1], "ab") as log:
                log.write(unread)

    def run(self, job: dict[str, Any], stdout: int, stderr: int) -> int:
        try:
            with open(job["stdin"], "rb") as stdin:
                child = subprocess.Popen(
                    job["argv"], cwd=job["cwd"], env=job["env"], stdin=stdin, stdout=stdout, stderr=stderr,
                    start_new_session=True,
                )  # fmt: skip
        except OSError as error:
            os.write(stderr, f"{error}\n".encode())
            return 127
        finally:
            os.close(stdout)
            os.close(stderr)
        try:
            self.pid_file = job["pid_file"]
            self.note([psutil.Process(child.pid)])
            by_itself = self.watch(child)
        finally:
            self.end_all(child)
        os.unlink(job["pid_file"])
        if job["receipt"] and by_itself:
            with open(job["receipt"], "w") as receipt:
                receipt.write(str(child.returncode))
        return child.returncode

    def watch(self, child: subprocess.Popen[bytes]) -> bool:
        """Wait for the child. False if it had to be ended."""
        deadline = None
        while child.poll() is None:
            if deadline and time.monotonic() > deadline:
                return False
            ready = self.wait(CENSUS_SECONDS, self.orbit)
            if not ready:
                self.note(self.descendants())
            elif self.orbit in ready:
                order = b""
                with contextlib.suppress(ConnectionError):
                    order = self.orbit.recv(1)
                if order != b"T":
                    return child.poll() is not None and deadline is None
                deadline = time.monotonic() + GRACE_SECONDS
                for process in self.descendants():
                    with contextlib.suppress(psutil.Error):
                        if process.name() != "bwrap":  # it would take the rest down at once
                            process.terminate()
        return deadline is None

    def end_all(self, child: subprocess.Popen[bytes]) -> None:
        if child.returncode is None:
            self.descendants()
            os.killpg(child.pid, signal.SIGKILL)
            child.wait()
        if IS_LINUX and self.has_children():
            self.wait(0.005)  # a sandbox's init is already on its way out
        while self.has_children() or self.seen:
            for process in self.descendants():
                with contextlib.suppress(psutil.Error):
                    process.kill()
            self.seen.clear()
            self.wait(0.005)

    def descendants(self) -> set[psutil.Process]:
        self.seen = {
            *filter(psutil.Process.is_running, self.seen),
            *psutil.Process().children(recursive=True),
        }
        return self.seen

    def note(self, processes: Iterable[psutil.Process]) -> None:
        """For the next run to end them, should the guardian itself be killed."""
        with open(self.pid_file, "w") as record:
            record.write("".join(f"{process.pid} {process.create_time()}\n" for process in processes))

    def has_children(self) -> bool:
        try:
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        except ChildProcessError:
            return False
        return True

    def wait(self, timeout: float | None, *others: socket.socket) -> list[Any]:
        sources: list[Any] = [self.wakeups, *others]
        ready = select.select(sources, [], [], timeout)[0]
        if self.wakeups in ready:
            os.read(self.wakeups, 4096)
        return ready


if __name__ == "__main__":
    if IS_LINUX:
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    guardian = Guardian(socket.socket(fileno=0))
    with contextlib.suppress(ConnectionError, json.JSONDecodeError):
        guardian.serve()
    guardian.save_unread_output()
