"""Hide from the gate what the agent left in temp space on macOS, where children cannot have a private /tmp.

Nothing there says who wrote a file, so whatever appeared or changed while the agent ran is hidden.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from orbit_loop.process import disk, temp_space


class TempLeftovers:
    def __init__(self, loop_home: Path) -> None:
        self._record = loop_home / "changed-in-tmp"

    @contextmanager
    def watching(self) -> Iterator[None]:
        before = _entries()
        start = disk.now(self._record.parent)
        try:
            yield
        finally:
            changed = _entries() - before
            for path in before:
                changed.update(_changed_files(path, start))
            with self._record.open("ab") as record:
                record.writelines(os.fsencode(path) + b"\0" for path in changed - set(self.paths()))

    def paths(self) -> tuple[Path, ...]:
        paths = disk.read_paths(self._record)
        return tuple(path for path in paths if not path.is_socket() and not path.is_symlink())


def _entries() -> set[Path]:
    return {path for folder in temp_space.FOLDERS for path in folder.iterdir()}


def _changed_files(entry: Path, since: int) -> Iterator[Path]:
    files = [entry]
    if not entry.is_symlink():
        files += [Path(folder, name) for folder, _, names in os.walk(entry) for name in names]
    for file in files:
        with suppress(OSError):
            if file.is_file() and file.lstat().st_ctime_ns >= since:
                yield file
