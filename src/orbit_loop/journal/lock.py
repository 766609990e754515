"""A loop has one runner. The kernel drops these locks with their holders, so none is ever stale."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from orbit_loop.core.errors import Refusal
from orbit_loop.journal import outbox

_GLANCE_SECONDS = 0.05  # `is_running` holds the lock for an instant
_STRAGGLER_SECONDS = 10


def _acquire(descriptor: int, mode: int, patience: float) -> bool:
    deadline = time.monotonic() + patience
    while True:
        try:
            fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.005)
        else:
            return True


@contextmanager
def hold(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("a") as lock, (folder / "busy").open("a") as busy:
        if outbox.is_remote(folder) or not _acquire(lock.fileno(), fcntl.LOCK_EX, _GLANCE_SECONDS):
            name = folder.name
            raise Refusal(
                f"{name} is already running.", f"Look: orbit status {name}\nEnd it: orbit stop {name}"
            )
        # Git and the guardian inherit this one, so a resume waits for those of a killed Orbit to finish.
        _acquire(busy.fileno(), fcntl.LOCK_EX, _STRAGGLER_SECONDS)
        os.set_inheritable(busy.fileno(), True)
        try:
            yield
        finally:
            fcntl.flock(busy, fcntl.LOCK_UN)


def is_running(folder: Path) -> bool:
    try:
        with (folder / "lock").open() as lock:
            return outbox.is_remote(folder) or not _acquire(lock.fileno(), fcntl.LOCK_SH, 0)
    except (FileNotFoundError, NotADirectoryError):
        return False
