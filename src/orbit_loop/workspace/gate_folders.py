"""The numbered folders in which a repository's gates run.

Installed packages and build caches hold absolute paths, so they can be used again only at the same place.
A gate takes the lowest number that is free. The kernel drops its lock when it dies.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from orbit_loop.process import disk
from orbit_loop.workspace.repository import Repository
from orbit_loop.workspace.repository_home import caches_of


class GateFolder(NamedTuple):
    path: Path

    @property
    def run(self) -> Path:
        """The worktree and the virtual environment of one run. A child can write nowhere else here."""
        return self.path / "run"

    @property
    def installs(self) -> Path:
        return self.path / "installs"

    def clear_run(self) -> None:
        """The folder is renamed first, since the children of a killed Orbit may still be writing in it."""
        if self.run.exists():
            self.run.rename(self.path / f"removed-{os.urandom(4).hex()}")
        for removed in self.path.glob("removed-*"):
            with suppress(OSError):  # the next run tries again
                disk.remove(removed)


@contextmanager
def gate_folder(repository: Repository) -> Iterator[GateFolder]:
    """Hold a folder that no other gate is using. Its `run` is empty before and after."""
    for number in count(1):
        with _held(_parent(repository) / str(number)) as folder:
            if folder is None:
                continue
            folder.clear_run()
            try:
                yield folder
            finally:
                folder.clear_run()
            return


def clear_gate_folders(repository: Repository, *, keep_installs: bool) -> None:
    """Remove what killed gates left. A folder that is in use stays as it is."""
    for path in _parent(repository).glob("*/"):
        with _held(path) as folder:
            if folder is None:
                continue
            folder.clear_run()
            if not keep_installs:
                disk.remove(folder.installs)


def _parent(repository: Repository) -> Path:
    return caches_of(repository) / "gate-folders"


@contextmanager
def _held(path: Path) -> Iterator[GateFolder | None]:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (path / "lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            folder = None
        else:
            folder = GateFolder(path)
        yield folder
