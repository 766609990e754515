"""Run the user's shell commands (checks and set-up) confined, under a time limit."""

import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from orbit_loop.process.guardian import Command, Exit, Guardian, Order


class Interrupted(Exception):
    """The loop must stop, so the command was ended. That says nothing of the code under test."""


class Shell(NamedTuple):
    guardian: Guardian
    prefix: Sequence[str]
    env: Mapping[str, str]
    timeout: float
    must_stop: Callable[[], bool]

    def run(self, script: str, cwd: Path, log: Path) -> Exit:
        deadline = time.monotonic() + self.timeout

        def watch() -> Order | None:
            return "terminate" if self.must_stop() or time.monotonic() > deadline else None

        ended = self.guardian.run(Command([*self.prefix, "sh", "-c", script], cwd, self.env), log, watch)
        if ended.code is None and self.must_stop():
            raise Interrupted
        return ended
