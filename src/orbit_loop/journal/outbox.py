"""The outbox of a loop that runs on a worker.

The journal on this machine is only a copy, so the user's events wait here until they are sent.
"""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from orbit_loop.core.events import Event

# These names are on disk in existing repositories, so they cannot change.
_MARKER = "away"
_MESSAGE_PREFIX = "letter-"


def marker(folder: Path) -> Path:
    """Return the file that exists while a worker has the loop. It says where the loop is."""
    return folder / _MARKER


def is_remote(folder: Path) -> bool:
    return marker(folder).exists()


def post(folder: Path, event: Event) -> None:
    number = time.time_ns()
    stamped = msgspec.structs.replace(event, at=time.time())
    draft = folder / f"draft-{number}"
    draft.write_bytes(msgspec.json.encode(stamped))
    draft.rename(folder / f"{_MESSAGE_PREFIX}{number}")  # so that no reader sees half a message


def messages(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"{_MESSAGE_PREFIX}*"))


@contextmanager
def syncing(folder: Path) -> Iterator[None]:
    """Let only one command at a time exchange events with the worker."""
    with (folder / "sync").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
