"""Which files of a checkout a command opens, and which folders it lists, from inotify.

Access times would miss a copy by reflink, and every read on a disk that is mounted `noatime`.
"""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

if sys.platform == "linux":
    from inotify_simple import INotify, flags  # type: ignore[import-untyped]

    _READS = flags.OPEN | flags.ACCESS


class Reads(NamedTuple):
    opened: set[str]
    listed: set[str]


class ReadWatcher:
    def __init__(self, root: Path, folders: Iterable[str]) -> None:
        self._inotify: INotify | None = None
        self._folders: dict[int, str] = {}  # by watch descriptor
        if sys.platform != "linux":
            return
        try:
            self._inotify = INotify()
            for folder in folders:
                descriptor = self._inotify.add_watch(root / folder, _READS | flags.DONT_FOLLOW)
                self._folders[descriptor] = folder
        except OSError:  # the system is out of watches
            self.close()

    def reads(self) -> Reads | None:
        """Return None if anything may have been read."""
        if self._inotify is None:
            return None
        reads = Reads(set(), set())
        for event in self._inotify.read(timeout=0):
            if event.mask & flags.Q_OVERFLOW:
                return None
            folder = self._folders[event.wd]
            if event.name and not event.mask & flags.ISDIR:
                reads.opened.add(os.path.join(folder, event.name))
            elif not event.name and event.mask & flags.ACCESS:  # `mkdir -p` opens a folder without listing it
                reads.listed.add(folder)
        return reads

    def close(self) -> None:
        if self._inotify is not None:
            self._inotify.close()
            self._inotify = None
