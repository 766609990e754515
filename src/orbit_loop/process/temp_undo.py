"""An undo log for the machine's /tmp, which Landlock cannot make private.

Before a child first creates, changes or removes a path there, the guardian records what the path was. Orbit
puts those back before the gate runs and when the run ends.
"""

import fcntl
import os
import shutil
import signal
import stat
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from orbit_loop.process import disk

MAX_KEPT_BYTES = 256 << 20


class UndoLog:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._index = folder / "paths"
        # For each recorded path, whether it existed before the child changed it.
        self._recorded = {path: os.path.lexists(self._copy_of(path)) for path in disk.read_paths(self._index)}

    def is_new(self, path: Path) -> bool:
        """Whether a child made this path or a folder above it."""
        return any(self._recorded.get(each) is False for each in (path, *path.parents))

    def existed(self, path: Path) -> bool:
        return self._recorded.get(path, False)

    def record(self, path: Path) -> None:
        """Save the path as it is. Raise OSError if it could not be restored, so the change is refused."""
        if path in self._recorded or self.is_new(path) or not path.parent.is_dir():
            return
        self.folder.mkdir(mode=0o700, exist_ok=True)
        exists = os.path.lexists(path)
        if exists:
            _require_restorable(path)
            _copy(path, self._copy_of(path))
        with self._index.open("ab") as index:
            index.write(os.fsencode(path) + b"\0")
        self._recorded[path] = exists

    def mark_end(self) -> None:
        """Note the time at which the child ended. A later change is not the child's."""
        with suppress(FileNotFoundError):
            os.utime(self._index)

    def undo(self) -> None:
        """Restore the recorded paths. One that changed after the child ended may be the user's, and stays."""
        paths = [path for path in sorted(self._recorded) if not self._changed_later(path)]
        for path in paths:
            with suppress(OSError):
                if path.parent.resolve() == path.parent:
                    self._put_back(path)
        disk.remove(self.folder)
        self._recorded = {}

    def _changed_later(self, path: Path) -> bool:
        return os.path.lexists(path) and path.lstat().st_ctime_ns > self._index.stat().st_mtime_ns

    def _put_back(self, path: Path) -> None:
        original = self._copy_of(path)
        if not os.path.lexists(original):
            disk.remove(path)
            return
        if not (disk.is_real_folder(original) and disk.is_real_folder(path)):
            disk.remove(path)
        _copy(original, path)

    def _copy_of(self, path: Path) -> Path:
        return self.folder / sha256(os.fsencode(path)).hexdigest()


def _copy(source: Path, target: Path) -> None:
    """A folder is copied without its entries, each of which has its own record."""
    if disk.is_real_folder(source):
        target.mkdir(exist_ok=True)
        shutil.copystat(source, target)
    else:
        shutil.copy2(source, target, follow_symlinks=False)


def _require_restorable(path: Path) -> None:
    status = path.lstat()
    if status.st_uid != os.getuid():
        raise PermissionError(f"{path} belongs to another user")
    if not stat.S_ISREG(status.st_mode):
        return
    if status.st_size > MAX_KEPT_BYTES or status.st_nlink > 1:
        raise PermissionError(f"{path} is too large to keep, or has another name")
    # Putting it back would undo the writes of a program that has it open. Only then is a lease refused.
    with path.open("rb") as file:
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # the default, SIGIO, would end this process
        with suppress(PermissionError):
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
