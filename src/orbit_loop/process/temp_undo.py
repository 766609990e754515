"""An undo log for the machine's /tmp, which Landlock cannot make private.

Before a child first creates, changes or removes a path there, the guardian records what the path was. Orbit
puts those back before the gate runs and when the run ends. Each path has a record of its own, so whatever
else is in a folder stays.

The logs of a user's loops lie side by side. When two loops change one path, the second takes its record from
the first, so that neither mistakes the other's file for the user's.
"""

import fcntl
import os
import shutil
import signal
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path

from orbit_loop.process import disk

MAX_KEPT_BYTES = 256 << 20
_INDEX = "paths"


class UndoLog:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._index = folder / _INDEX
        # For each recorded path, whether it existed before the child changed it.
        self._recorded = {path: _has_copy(folder, path) for path in disk.read_paths(self._index)}

    def __contains__(self, path: Path) -> bool:
        return path in self._recorded

    def existed(self, path: Path) -> bool:
        return self._recorded.get(path, False)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Wrap the life of a child. The lock tells other loops that its changes are still going on."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._index.open("ab") as index:
            fcntl.flock(index, fcntl.LOCK_SH)
            yield

    def record(self, path: Path) -> None:
        """Save the path as it is. Raise OSError if it could not be restored, so the change is refused."""
        if path in self._recorded:
            return
        disk.remove(_copy_of(self._folder, path))  # a kill can leave half of one
        other = self._other_log_of(path)
        if other and _has_copy(other, path):
            _copy(_copy_of(other, path), _copy_of(self._folder, path))
        elif not other and os.path.lexists(path):
            _require_restorable(path)
            _copy(path, _copy_of(self._folder, path))
        with self._index.open("ab") as index:
            index.write(os.fsencode(path) + b"\0")
        self._recorded[path] = _has_copy(self._folder, path)

    def mark_end(self) -> None:
        """Note the time at which the child ended. A later change is not the child's."""
        with suppress(FileNotFoundError):
            os.utime(self._index)

    def undo(self, replaced: Path) -> None:
        """Restore the recorded paths. A file that an original replaces is moved into `replaced`.

        A file that changed after the child ended may be the user's, and stays.
        """
        paths = [path for path in sorted(self._recorded) if path.parent.resolve() == path.parent]
        for folder in filter(disk.is_real_folder, paths):
            with suppress(OSError):
                folder.chmod(folder.stat().st_mode | stat.S_IRWXU)  # some tools leave folders read-only
        reused = {
            path for path in paths if not disk.is_real_folder(path) and _changed_later(self._folder, path)
        }
        for path in reversed(paths):
            if path not in reused:
                with suppress(OSError):
                    self._clear(path, replaced)
        for path in sorted(self._recorded):
            if self.existed(path) and path not in reused and path.parent.resolve() == path.parent:
                with suppress(OSError):
                    _copy(_copy_of(self._folder, path), path)
        disk.remove(self._folder)
        self._recorded = {}

    def _clear(self, path: Path, replaced: Path) -> None:
        if disk.is_real_folder(path):
            if not disk.is_real_folder(_copy_of(self._folder, path)):
                path.rmdir()  # which fails if somebody else has put a file in it
        elif self.existed(path) and path.is_file() and not path.is_symlink():
            # The user may have written to it too, while the child ran.
            kept = replaced / path.relative_to("/")
            kept.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(path, kept)
        else:
            path.unlink()

    def _other_log_of(self, path: Path) -> Path | None:
        """The log of another loop whose child has made this path what it is."""
        for other in self._folder.parent.iterdir():
            if other == self._folder:
                continue
            has_path = _has_copy(other, path)
            if not has_path and os.path.lexists(path):
                has_path = path in disk.read_paths(other / _INDEX)
            with suppress(FileNotFoundError):  # it has just been undone
                if has_path and (_is_in_use(other) or not _changed_later(other, path)):
                    return other
        return None


def _copy_of(log: Path, path: Path) -> Path:
    return log / sha256(os.fsencode(path)).hexdigest()


def _has_copy(log: Path, path: Path) -> bool:
    return os.path.lexists(_copy_of(log, path))


def _changed_later(log: Path, path: Path) -> bool:
    return os.path.lexists(path) and path.lstat().st_ctime_ns > (log / _INDEX).stat().st_mtime_ns


def _is_in_use(log: Path) -> bool:
    with (log / _INDEX).open("rb") as index:
        try:
            fcntl.flock(index, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def _copy(source: Path, target: Path) -> None:
    """A folder is copied without its entries, each of which has its own record."""
    mode = source.lstat().st_mode
    if stat.S_ISDIR(mode):
        target.mkdir(exist_ok=True)
        shutil.copystat(source, target)
    elif os.path.lexists(target):
        raise FileExistsError(target)
    elif stat.S_ISREG(mode) or stat.S_ISLNK(mode):
        shutil.copy2(source, target, follow_symlinks=False)
    else:
        os.mknod(target, mode)  # a pipe, or a socket that nobody listens on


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
