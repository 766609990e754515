"""File operations on folders that an agent can write to, where any name may be a link to somewhere else."""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from orbit_loop.core.errors import MachineError

MIN_FREE_BYTES = 200 << 20


def remove(path: Path) -> None:
    """Remove a file or a whole folder. A link is removed, never followed."""
    if not is_real_folder(path):
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        # Some tools, such as Go's, leave folders read-only.
        open_folders(path)
        shutil.rmtree(path)


def open_folders(root: Path) -> None:
    """Give the owner every right to every folder. Git does not track the modes of folders."""
    root.chmod(root.stat().st_mode | stat.S_IRWXU)
    for folder, names, _ in os.walk(root):
        for child in (Path(folder, name) for name in names):
            if not child.is_symlink():
                child.chmod(child.stat().st_mode | stat.S_IRWXU)


def remove_empty_parents(root: Path, relative: str) -> None:
    """Remove the empty folders above a path. Like git, keep the folder that the user's shell is in."""
    with suppress(OSError):
        for parent in Path(relative).parents[:-1]:
            if (root / parent).samefile("."):
                return
            (root / parent).rmdir()


def write_durably(path: Path, content: bytes) -> None:
    """Write a file so that it is whole or missing after a crash or a power cut."""
    draft = path.with_suffix(".tmp")
    with draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.rename(path)


def now(folder: Path) -> int:
    """Return the time by this disk's clock, which runs a little behind the system's."""
    marker = folder / "clock"
    marker.touch()
    return marker.stat().st_ctime_ns


def changed_before(path: Path, time: int) -> bool:
    return os.path.lexists(path) and path.lstat().st_ctime_ns < time


def ignores_case(path: Path) -> bool:
    """Whether the disk that has, or will have, this path takes `A` and `a` for one name."""
    for folder in (path, *path.parents):
        if folder.name != folder.name.swapcase() and folder.exists():
            other = folder.with_name(folder.name.swapcase())
            return other.exists() and other.samefile(folder)
    return False


def inside(root: Path, relative: str) -> Path | None:
    """Return `root / relative`, or None if a symlink on the way leads elsewhere."""
    path = root / relative
    if path.parent.resolve() != root.resolve() / os.path.dirname(relative):
        return None
    return path


def copy_in(source: Path, root: Path, relative: str) -> None:
    target = inside(root, relative)
    if target:
        remove(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source, target, follow_symlinks=False)


def read_regular(path: Path, limit: int = -1, offset: int = 0) -> bytes:
    """Read a regular file. A symlink, a pipe or a missing file gives no bytes."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return b""
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode) or status.st_size <= offset:
            return b""
        size = status.st_size - offset
        if limit >= 0:
            size = min(size, limit)
        return os.pread(descriptor, size, offset)
    finally:
        os.close(descriptor)


def read_paths(record: Path) -> list[Path]:
    """Read a file of paths that each end in a NUL. A last path that was cut short is dropped."""
    names = read_regular(record).split(b"\0")[:-1]
    return [Path(os.fsdecode(name)) for name in names]


def is_real_folder(path: Path) -> bool:
    return not path.is_symlink() and path.is_dir()


def is_file_or_link(path: Path) -> bool:
    return path.is_symlink() or path.is_file()


def require_space(*folders: Path) -> None:
    for folder in folders:
        free = shutil.disk_usage(folder).free
        if free < MIN_FREE_BYTES:
            cause = f"The disk of {folder} has only {free >> 20} MB free."
            raise MachineError(
                cause, f"Make at least {MIN_FREE_BYTES >> 20} MB free, then run the loop again."
            )
