"""`orbit run --detach`: stay in the foreground for as long as the start can be refused, then go."""

import os
import signal
import sys

from orbit_loop.core import events as ev
from orbit_loop.core.state import State
from orbit_loop.runner.observer import Observer


class Detached(Observer):
    """Creating one forks. The child returns; the parent waits for it to get going, and exits."""

    def __init__(self, farewell: str) -> None:
        sys.stdout.flush()
        going, self._announce = os.pipe()
        if child := os.fork():
            os.close(self._announce)
            signal.signal(signal.SIGINT, lambda *_: os.kill(child, signal.SIGINT))
            if not os.read(going, 1):
                sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
            print(farewell, file=sys.stderr)
            sys.exit(0)
        os.close(going)
        os.setsid()

    def event(self, event: ev.Event, state: State) -> None:
        if self._announce and isinstance(event, ev.CallStarted | ev.Waiting):
            nowhere = os.open(os.devnull, os.O_RDWR)
            for stream in range(3):
                os.dup2(nowhere, stream)
            os.write(self._announce, b"!")
            self._announce = 0
