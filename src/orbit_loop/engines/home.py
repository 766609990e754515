"""A private home for one call of an engine. The user's own home holds hooks, which run unconfined."""

import json
import os
import shutil
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from orbit_loop.process import disk
from orbit_loop.process.mirror import mirror

_MAX_ENTRIES = 50  # mirrored per folder at every call; the rest is linked
_LOGIN_BYTES = 1 << 20


class Home(NamedTuple):
    """The private home mirrors the user's. Only the sessions and the login lead back to it."""

    variable: str  # tells the engine where its home is
    path: Path  # the user's home for this engine
    sessions: str
    login: str
    left_out: tuple[str, ...] = ()  # patterns of the names of its other state
    beside: tuple[Path, ...] = ()  # files that move into the home when the variable is set

    @property
    def own_sessions(self) -> Path:
        """Orbit's sessions have their own folder, since the user's also holds instructions."""
        return self.path / self.sessions / "orbit"

    def writable(self) -> tuple[Path, ...]:
        self.own_sessions.mkdir(parents=True, exist_ok=True)
        return (self.own_sessions, self.path / self.login)

    def build(self, private: Path) -> None:
        self.take_down(private)
        private.mkdir(mode=0o700, parents=True)
        (private / self.sessions).symlink_to(self.writable()[0])
        if (self.path / self.login).exists():
            (private / self.login).symlink_to(self.path / self.login)
        skipped = (self.sessions, f"{self.login}*", "*.lock", *self.left_out)
        for entry in self.path.iterdir():
            if not any(fnmatch(entry.name, pattern) for pattern in skipped):
                mirror(entry, private / entry.name, _MAX_ENTRIES)
        for file in self.beside:
            if file.is_file():
                (private / file.name).unlink(missing_ok=True)
                shutil.copy2(file, private / file.name)

    def return_login(self, private: Path) -> None:
        """Copy a renewed login back to the user's home.

        An engine that renews its login may replace the link with a file, which invalidates the user's
        login.
        """
        if private.is_symlink():
            return
        renewed = private / self.login
        original = self.path / self.login
        content = disk.read_regular(renewed, _LOGIN_BYTES)
        if not content or not original.exists() or not _is_json(content):
            return
        with suppress(FileNotFoundError):
            if renewed.stat().st_mtime_ns >= original.stat().st_mtime_ns:
                with original.open("r+b") as login:  # in place, since each sandbox holds this very file
                    login.write(content)
                    login.truncate()
                    os.fsync(login.fileno())
            link = renewed.with_name("orbit-link")
            disk.remove(link)
            link.symlink_to(original)
            link.replace(renewed)

    def take_down(self, private: Path) -> None:
        self.return_login(private)
        disk.remove(private)


def _is_json(content: bytes) -> bool:
    """A login file that is half written is not valid JSON."""
    try:
        return isinstance(json.loads(content), dict)
    except (ValueError, RecursionError):
        return False
