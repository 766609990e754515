"""Copy a folder once, and from then on undo what changed in the original by looking at every file's status.

A file whose inode and ctime are the same is unchanged, since a program can set neither.
"""

import os
import shutil
import stat
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from orbit_loop.process import disk


class Entry(NamedTuple):
    """A file, link or folder as it was when it was last known to be right."""

    mode: int
    size: int
    inode: int
    changed: int

    @classmethod
    def of(cls, status: os.stat_result) -> "Entry":
        return cls(status.st_mode, status.st_size, status.st_ino, status.st_ctime_ns)


Entries = dict[str, Entry]  # by relative path, each folder before what it holds


def walk(root: Path) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Yield all that is below `root` with its relative path, each folder before it is entered."""
    waiting = [""]
    while waiting:
        folder = waiting.pop()
        with os.scandir(os.path.join(root, folder)) as found:
            items = list(found)
        for item in items:
            name = os.path.join(folder, item.name)
            yield name, item
            if item.is_dir(follow_symlinks=False) and os.path.lexists(item.path):
                waiting.append(name)


def describe(root: Path) -> Entries:
    return {name: Entry.of(item.stat(follow_symlinks=False)) for name, item in walk(root)}


def restore(target: Path, source: Path, entries: Entries) -> Entries:
    """Make `target` hold `entries` and nothing else. What is missing or changed is copied from `source`."""
    target.mkdir(exist_ok=True)
    intact = _remove_changed(target, entries)
    restored = dict(entries)
    for name, entry in entries.items():
        if name not in intact:
            restored[name] = _copy(os.path.join(source, name), os.path.join(target, name), entry)
    for name, entry in reversed(entries.items()):
        if stat.S_ISDIR(entry.mode):
            os.chmod(os.path.join(target, name), stat.S_IMODE(entry.mode))
    return restored


def next_tick(folder: Path) -> int:
    """Wait for the disk's clock to move, so that a later change has another ctime than any earlier one."""
    start = now = disk.now(folder)
    while now == start:
        time.sleep(0.001)
        now = disk.now(folder)
    return now


def _remove_changed(target: Path, entries: Entries) -> set[str]:
    """Return the names of what is left."""
    intact = set()
    for name, item in walk(target):
        found = Entry.of(item.stat(follow_symlinks=False))
        wanted = entries.get(name)
        if wanted and stat.S_ISDIR(wanted.mode) and stat.S_ISDIR(found.mode):
            if found.mode & stat.S_IRWXU != stat.S_IRWXU:
                os.chmod(item.path, stat.S_IRWXU)
            intact.add(name)
        elif found == wanted:
            intact.add(name)
        else:
            disk.remove(Path(item.path))
    return intact


def _copy(source: str, target: str, entry: Entry) -> Entry:
    if stat.S_ISDIR(entry.mode):
        os.mkdir(target)
        return entry
    if not stat.S_ISREG(entry.mode) and not stat.S_ISLNK(entry.mode):
        raise shutil.SpecialFileError(source)
    shutil.copy2(source, target, follow_symlinks=False)
    copied = Entry.of(os.lstat(target))
    if copied.size != entry.size:
        raise OSError(f"{source} is damaged")  # as after a power cut
    return copied
