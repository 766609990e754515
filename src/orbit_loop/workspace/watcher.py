"""Which paths of a worktree may have changed, from inotify, so that git need not look at every file.

It only ever narrows a scan. Whenever it cannot be sure, it says so, and git looks at everything.
"""

import ctypes
import os
import struct
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_MODIFY, _ATTRIB, _CLOSE_WRITE, _MOVED_FROM, _MOVED_TO, _CREATE, _DELETE = (
    0x2,
    0x4,
    0x8,
    0x40,
    0x80,
    0x100,
    0x200,
)
_DELETE_SELF, _MOVE_SELF, _OVERFLOW, _DONT_FOLLOW, _IS_FOLDER = 0x400, 0x800, 0x4000, 0x2000000, 0x40000000
_CHANGES = (
    _MODIFY | _ATTRIB | _CLOSE_WRITE | _MOVED_FROM | _MOVED_TO | _CREATE | _DELETE | _DELETE_SELF | _MOVE_SELF
)
_EVENT = struct.Struct("iIII")
_MOST_PATHS = 64  # git tries each against every file, so beyond this a whole scan is quicker


class Watcher:
    def __init__(self) -> None:
        self._descriptor = -1
        self._folders: dict[int, str] = {}
        self._unwatched: set[str] = set()  # folders that were untracked or did not exist: always suspect

    @property
    def is_watching(self) -> bool:
        return self._descriptor >= 0

    def watch(self, root: Path, tracked_folders: Iterable[str], untracked_folders: Iterable[str]) -> None:
        self.close()
        if sys.platform != "linux":
            return
        libc = ctypes.CDLL(None)
        self._descriptor = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        self._folders = {
            libc.inotify_add_watch(
                self._descriptor, os.fsencode(root / folder), _CHANGES | _DONT_FOLLOW
            ): folder
            for folder in {"", *tracked_folders}
        }
        self._unwatched = set(untracked_folders)
        if -1 in self._folders:  # out of watches, or a folder is missing
            self.close()

    def suspects(self) -> list[str] | None:
        """Since the last call. None if any path may have changed."""
        if not self.is_watching:
            return None
        paths: set[str] = set()
        is_sure = True
        with suppress(BlockingIOError):
            while events := os.read(self._descriptor, 1 << 16):
                is_sure &= self._read(events, paths)
        paths |= self._unwatched
        if not is_sure or len(paths) > _MOST_PATHS:
            self.close()
            return None
        return sorted(paths)

    def close(self) -> None:
        if self.is_watching:
            os.close(self._descriptor)
        self._descriptor = -1

    def _read(self, events: bytes, paths: set[str]) -> bool:
        offset, is_sure = 0, True
        while offset < len(events):
            watch, mask, _, length = _EVENT.unpack_from(events, offset)
            offset += _EVENT.size + length
            name = os.fsdecode(events[offset - length : offset].rstrip(b"\0"))
            path = os.path.join(self._folders.get(watch, ""), name).rstrip("/")
            # The last two change how git sees files that were not touched.
            is_sure &= bool(path) and not mask & _OVERFLOW and name not in (".gitignore", ".gitattributes")
            if path != ".git":
                (self._unwatched if mask & _IS_FOLDER else paths).add(path)
        return is_sure
