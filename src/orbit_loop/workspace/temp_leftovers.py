"""Keep the gate from what the agent left in /tmp, under a sandbox that cannot give each a /tmp of its own.

Under Landlock the guardian records each path that a child creates there, and those are removed. On macOS
nothing says who made a file, so whatever appeared while the agent ran is hidden from the gate, and stays.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from orbit_loop.process import disk, temp_space


class TempLeftovers:
    def __init__(self, loop_home: Path) -> None:
        self.created = loop_home / "created-in-tmp"
        self._appeared = loop_home / "appeared-in-tmp"

    def remove_created(self) -> None:
        """Not what has changed since the last child ended: after a crash, the user may have reused a name."""
        for path in _paths_in(self.created):
            with suppress(OSError):
                is_unchanged = path.lstat().st_ctime_ns <= self.created.stat().st_mtime_ns
                if is_unchanged and path.parent.resolve() == path.parent:
                    disk.remove(path)
        self.created.unlink(missing_ok=True)

    @contextmanager
    def watching(self) -> Iterator[None]:
        before = set(_entries())
        yield
        with self._appeared.open("ab") as record:
            record.writelines(os.fsencode(path) + b"\0" for path in set(_entries()) - before)

    def appeared(self) -> tuple[Path, ...]:
        return tuple(
            path for path in _paths_in(self._appeared) if not path.is_socket() and not path.is_symlink()
        )


def _paths_in(record: Path) -> list[Path]:
    return [Path(os.fsdecode(name)) for name in disk.read_regular(record).split(b"\0")[:-1]]


def _entries() -> Iterator[Path]:
    for folder in temp_space.FOLDERS:
        yield from folder.iterdir()
