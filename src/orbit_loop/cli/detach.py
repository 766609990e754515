"""`orbit run --detach`: stay in the foreground until the start can no longer be refused."""

import os
import signal
import sys
from typing import NoReturn

from orbit_loop.core import events as ev
from orbit_loop.core.state import State
from orbit_loop.runner.observer import Observer


class Detached(Observer):
    """Creating this forks. The child returns; the parent waits until the loop has started, then exits."""

    def __init__(self, exit_message: str) -> None:
        sys.stdout.flush()
        read_end, write_end = os.pipe()
        child = os.fork()
        if child:
            os.close(write_end)
            _wait_for_start(child, read_end, exit_message)
        os.close(read_end)
        os.setsid()
        self._pipe_to_parent: int | None = write_end

    def event(self, event: ev.Event, state: State) -> None:
        if self._pipe_to_parent is None or not isinstance(event, ev.CallStarted | ev.Waiting):
            return
        devnull = os.open(os.devnull, os.O_RDWR)
        for stream in range(3):
            os.dup2(devnull, stream)
        os.write(self._pipe_to_parent, b"!")
        self._pipe_to_parent = None


def _wait_for_start(child: int, pipe: int, exit_message: str) -> NoReturn:
    signal.signal(signal.SIGINT, lambda *_: os.kill(child, signal.SIGINT))
    has_started = os.read(pipe, 1)
    if not has_started:
        _, status = os.waitpid(child, 0)
        sys.exit(os.waitstatus_to_exitcode(status))
    print(exit_message, file=sys.stderr)
    sys.exit(0)
