"""The guardian: a process that starts Orbit's children, and outlives Orbit just long enough to end them.

It runs one child at a time. It is a subreaper on Linux, so whatever a child leaves behind becomes its own
child, even after `setsid`. The end of its socket means that Orbit is gone. Silence on it means that Orbit is
not metering, and the children are paused until it speaks again.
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
from pathlib import Path
from typing import Any

import psutil

from orbit_loop.process import orders, survivors
from orbit_loop.process.temp_undo import UndoLog

PR_SET_CHILD_SUBREAPER = 36
GRACE_SECONDS = 2


class GuardianProcess:
    def __init__(self, orbit: socket.socket, *, is_subreaper: bool) -> None:
        self.orbit = orbit
        self.is_subreaper = is_subreaper
        self.output: tuple[int, str] | None = None  # the last child's stdout, and its log
        self.pid_file = ""
        self.seen: set[psutil.Process] = set()
        self.paused: set[psutil.Process] = set()
        # With no subreaper, a daemon is known only by a variable that it inherited, or by being seen in time.
        self.marker = f"ORBIT_GUARDIAN_{os.urandom(6).hex()}"
        self.scan_seconds = 1 if is_subreaper else 0.2
        self.wakeups, writer = os.pipe()
        os.set_blocking(writer, False)
        signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        # Handlers, not SIG_IGN, which children would inherit.
        for number in (signal.SIGCHLD, signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: None)

    def serve(self) -> None:
        while True:
            order, pipes, _, _ = socket.recv_fds(self.orbit, 1, 3)
            if not order:
                return
            if order == orders.RUN:
                size = int.from_bytes(self.orbit.recv(4, socket.MSG_WAITALL))
                job = json.loads(self.orbit.recv(size, socket.MSG_WAITALL))
                if self.output:
                    os.close(self.output[0])
                self.output = (pipes[2], job["log"])
                exit_code = self.run(job, pipes[0], pipes[1])
                self.orbit.sendall(exit_code.to_bytes(4, signed=True))

    def save_unread_output(self) -> None:
        """Log what a dead Orbit left in the pipe, since it may hold the result of a paid call."""
        if not self.output or not select.select([self.output[0]], [], [], 0)[0]:
            return
        unread = os.read(self.output[0], 1 << 20)
        if unread:
            with open(self.output[1], "ab") as log:
                log.write(unread)

    def run(self, job: dict[str, Any], stdout: int, stderr: int) -> int:
        try:
            child = self.start(job, stdout, stderr)
        except OSError as error:
            os.write(stderr, f"{error}\n".encode())
            return 127
        finally:
            os.close(stdout)
            os.close(stderr)
        try:
            self.pid_file = job["pid_file"]
            self.save_pids([psutil.Process(child.pid)])
            exited_by_itself = self.watch(child)
        finally:
            self.end_all(child)
        with contextlib.suppress(FileNotFoundError):
            os.unlink(job["pid_file"])
        if job["undo_log"]:
            UndoLog(Path(job["undo_log"])).mark_end()
        if job["receipt"] and exited_by_itself:
            with open(job["receipt"], "w") as receipt:
                receipt.write(str(child.returncode))
        return child.returncode

    def start(self, job: dict[str, Any], stdout: int, stderr: int) -> subprocess.Popen[bytes]:
        environment = job["env"]
        if not self.is_subreaper:
            environment[self.marker] = "1"
        with open(job["stdin"], "rb") as stdin:

            def spawn() -> subprocess.Popen[bytes]:
                streams: dict[str, Any] = {"stdin": stdin, "stdout": stdout, "stderr": stderr}
                return subprocess.Popen(
                    job["argv"], cwd=job["cwd"], env=environment, start_new_session=True, **streams
                )

            if not job["landlock"]:
                return spawn()
            from orbit_loop.process import landlock  # its libraries are installed on Linux only

            return landlock.confine(spawn, job["landlock"], job["undo_log"])

    def watch(self, child: subprocess.Popen[bytes]) -> bool:
        """Wait for the child. Return False if it had to be ended."""
        deadline = None
        last_order_at = last_scan_at = time.monotonic()
        while child.poll() is None:
            if deadline and time.monotonic() > deadline:
                return False
            if self.orbit in self.wait(orders.BEAT_SECONDS, self.orbit):
                order = self.next_order()
                if order not in (orders.BEAT, orders.TERMINATE):
                    return child.poll() is not None and deadline is None
                last_order_at = time.monotonic()
                if order == orders.TERMINATE:
                    deadline = last_order_at + GRACE_SECONDS
                    self.terminate()
                self.resume()
            elif not self.paused and time.monotonic() - last_order_at > orders.SILENCE_SECONDS:
                self.pause()
            if not self.paused and time.monotonic() - last_scan_at > self.scan_seconds:
                self.save_pids(self.descendants())
                last_scan_at = time.monotonic()
        return deadline is None

    def next_order(self) -> bytes:
        """Return Orbit's next order, or no bytes when Orbit is gone."""
        try:
            return self.orbit.recv(1)
        except ConnectionError:
            return b""

    def terminate(self) -> None:
        for process in self.descendants():
            with contextlib.suppress(psutil.Error):
                if process.name() != "bwrap":  # bwrap would kill the others with no grace period
                    process.terminate()

    def pause(self) -> None:
        self.find_daemons()
        # A process may fork between being listed and being stopped.
        while running := self.descendants() - self.paused:
            send(signal.SIGSTOP, running)
            self.paused |= running
        self.save_pids(self.paused)

    def resume(self) -> None:
        send(signal.SIGCONT, self.paused)
        self.paused = set()

    def end_all(self, child: subprocess.Popen[bytes]) -> None:
        if child.returncode is None:
            self.descendants()
        with contextlib.suppress(ProcessLookupError, PermissionError):  # the group is empty
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()
        if self.is_subreaper and self.has_children():
            self.wait(0.005)  # a sandbox's init is already on its way out
        self.find_daemons()
        while self.has_children() or self.seen:
            send(signal.SIGKILL, self.descendants())
            self.seen.clear()
            self.wait(0.005)
        self.paused = set()

    def descendants(self) -> set[psutil.Process]:
        known = set(filter(psutil.Process.is_running, self.seen))
        self.seen = known | set(psutil.Process().children(recursive=True))
        return self.seen

    def find_daemons(self) -> None:
        if not self.is_subreaper:
            self.seen.update(survivors.marked(self.marker))

    def save_pids(self, processes: Iterable[psutil.Process]) -> None:
        survivors.save(self.pid_file, self.marker, processes)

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


def send(number: signal.Signals, processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.send_signal(number)


def become_subreaper() -> bool:
    return sys.platform == "linux" and not ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


if __name__ == "__main__":
    guardian = GuardianProcess(socket.socket(fileno=0), is_subreaper=become_subreaper())
    with contextlib.suppress(ConnectionError, json.JSONDecodeError):
        guardian.serve()
    guardian.save_unread_output()
