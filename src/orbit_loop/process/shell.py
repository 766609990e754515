"""Run the user's shell commands (checks and set-up) confined, under a time limit."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from orbit_loop.process.access import Access
from orbit_loop.process.guardian import Command, Exit, Guardian, Order
from orbit_loop.process.sandbox import Sandbox


class Interrupted(Exception):
    """The loop must stop, so the command was ended. That says nothing of the code under test."""


class Shell(NamedTuple):
    guardian: Guardian
    sandbox: Sandbox
    access: Access
    env: Mapping[str, str]
    timeout: float
    must_stop: Callable[[], bool]

    def run(self, script: str, cwd: Path, log: Path) -> Exit:
        deadline = self._running_time() + self.timeout

        def watch() -> Order | None:
            if self.must_stop() or self._running_time() > deadline:
                return "terminate"
            return None

        command = self.sandbox.confine(Command(["sh", "-c", script], cwd, self.env), self.access)
        ended = self.guardian.run(command, log, watch)
        if ended.code is None and self.must_stop():
            raise Interrupted
        return ended

    def _running_time(self) -> float:
        """Return a clock that stops while the children are paused, so a pause causes no timeout."""
        return time.monotonic() - self.guardian.paused_seconds
