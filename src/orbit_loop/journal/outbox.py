"""A loop that runs on another machine. Its journal here is a copy, so a person's events wait in an outbox."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from orbit_loop.core.events import Event


def marker(folder: Path) -> Path:
    return folder / "away"


def is_remote(folder: Path) -> bool:
    return marker(folder).exists()


def post(folder: Path, event: Event) -> None:
    draft = folder / f"draft-{time.time_ns()}"
    draft.write_bytes(msgspec.json.encode(msgspec.structs.replace(event, at=time.time())))
    draft.rename(folder / draft.name.replace("draft", "letter"))


def messages(folder: Path) -> list[Path]:
    return sorted(folder.glob("letter-*"))


@contextmanager
def syncing(folder: Path) -> Iterator[None]:
    with (folder / "sync").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
