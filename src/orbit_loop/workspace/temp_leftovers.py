"""Keep the gate from what the agent left in /tmp, under a sandbox that cannot give each a /tmp of its own.

Other programs write there too. A new entry is taken for the loop's only if its code or its checks name it.
"""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from orbit_loop.contract import files
from orbit_loop.process import temp_space
from orbit_loop.workspace.loops import Loop


class TempLeftovers:
    def __init__(self, loop: Loop) -> None:
        self._loop = loop
        self._listing = loop.home / "temp-at-start"

    def note_start(self) -> None:
        """The listing of a run that was killed stands, so that what its agent left still counts as new."""
        if not self._listing.exists():
            files.replace(self._listing, "\0".join(map(str, _entries())))

    def move_away(self, commit: str, commands: Iterable[str]) -> None:
        if not self._listing.exists():
            return
        earlier = set(files.read(self._listing).split("\0"))
        new = [entry for entry in _entries() if str(entry) not in earlier]
        if not new:
            return
        code = self._loop.repository.git.attempt("grep", "-h", "-I", "-e", "/tmp", "-e", "/shm", commit, "--")
        text = "\n".join([code or "", *commands])
        for entry in new:
            if re.search(rf"/(tmp|shm)\W{{1,8}}{re.escape(entry.name)}(?![\w-])", text):
                self._move(entry)

    def finish(self, commit: str, commands: Iterable[str]) -> None:
        self.move_away(commit, commands)
        self._listing.unlink(missing_ok=True)

    def _move(self, entry: Path) -> None:
        with suppress(OSError):
            holds_a_socket = any(path.is_socket() for path in (entry, *entry.glob("*")))
            if entry.lstat().st_uid == os.getuid() and not holds_a_socket:
                folder = self._loop.home / "from-tmp" / os.urandom(4).hex()
                folder.mkdir(parents=True)
                shutil.move(entry, folder)


def _entries() -> Iterator[Path]:
    for folder in (*temp_space.FOLDERS, Path("/dev/shm")):
        yield from folder.glob("*")
