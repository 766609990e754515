"""Make a folder that looks like one of the user's and takes writes, while theirs stays read-only."""

import os
import shutil
import stat
from collections import deque
from contextlib import suppress
from pathlib import Path

_COPIED_BYTES = 32 << 10
# A tool may rewrite a small file in place, as it does a lock or an index, but never one of these.
_IMMUTABLE = (".jar", ".pom", ".sha1", ".md5", ".zip", ".ziphash", ".mod", ".info", ".crate")


def mirror(source: Path, target: Path, max_entries: float) -> list[Path]:
    """Make the folders, copy the small files, and link to all else. Return the links.

    A folder whose entries would pass `max_entries` in total is linked too. What the target already has
    stays, unless the user's copy is newer.
    """
    links: list[Path] = []
    waiting = deque([(source, target)])
    while waiting:
        source, target = waiting.popleft()
        with suppress(OSError):  # the source cannot be read, or another loop is making the same mirror
            status = source.stat()
            names = os.listdir(source) if stat.S_ISDIR(status.st_mode) else None
            if target.is_symlink():
                links.append(target)
            elif names is not None and len(names) <= max_entries:
                max_entries -= len(names)
                target.mkdir(exist_ok=True)
                waiting.extend((source / name, target / name) for name in names)
            elif _is_copied(source, status):
                _copy_if_newer(source, target, status)
            elif names is not None or stat.S_ISREG(status.st_mode):
                target.symlink_to(source)
                links.append(target)
    return links


def _is_copied(source: Path, status: os.stat_result) -> bool:
    is_small = stat.S_ISREG(status.st_mode) and status.st_size <= _COPIED_BYTES
    return is_small and not status.st_mode & stat.S_IXUSR and not source.name.endswith(_IMMUTABLE)


def _copy_if_newer(source: Path, target: Path, status: os.stat_result) -> None:
    if not target.exists() or target.stat().st_mtime_ns < status.st_mtime_ns:
        target.unlink(missing_ok=True)
        shutil.copy2(source, target)
