"""Which paths of a worktree may have changed, from inotify, so that git need not look at every file.

It only ever narrows a scan. Whenever it cannot be sure, it says so, and git looks at everything.
"""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

if sys.platform == "linux":
    from inotify_simple import INotify, flags  # type: ignore[import-untyped]

    _CHANGES = (
        flags.MODIFY
        | flags.ATTRIB
        | flags.CLOSE_WRITE
        | flags.MOVED_FROM
        | flags.MOVED_TO
        | flags.CREATE
        | flags.DELETE
        | flags.DELETE_SELF
        | flags.MOVE_SELF
    )

_MAX_PATHS = 64  # git matches each path against every file, so with more a full scan is quicker
# A change to one of these changes how git sees files that were not touched.
_RULE_FILES = (".gitignore", ".gitattributes")


class Watcher:
    def __init__(self) -> None:
        self._inotify: INotify | None = None
        self._folders: dict[int, str] = {}  # by watch descriptor
        self._unwatched: set[str] = set()  # folders that were untracked or did not exist: always suspect

    @property
    def is_watching(self) -> bool:
        return self._inotify is not None

    def watch(self, root: Path, tracked_folders: Iterable[str], untracked_folders: Iterable[str]) -> None:
        self.close()
        if sys.platform != "linux":
            return
        self._folders = {}
        self._unwatched = set(untracked_folders)
        try:
            self._inotify = INotify()
            for folder in {"", *tracked_folders}:
                descriptor = self._inotify.add_watch(root / folder, _CHANGES | flags.DONT_FOLLOW)
                self._folders[descriptor] = folder
        except OSError:  # the system is out of watches, or a folder is missing
            self.close()

    def suspects(self) -> list[str] | None:
        """Return the paths that may have changed since the last call, or None if any path may have."""
        if self._inotify is None:
            return None
        paths = set()
        for event in self._inotify.read(timeout=0):
            path = os.path.join(self._folders.get(event.wd, ""), event.name).rstrip("/")
            if not path or event.mask & flags.Q_OVERFLOW or event.name in _RULE_FILES:
                self.close()
                return None
            if path == ".git":
                continue
            if event.mask & flags.ISDIR:
                self._unwatched.add(path)
            else:
                paths.add(path)
        paths |= self._unwatched
        if len(paths) > _MAX_PATHS:
            self.close()
            return None
        return sorted(paths)

    def close(self) -> None:
        if self._inotify is not None:
            self._inotify.close()
            self._inotify = None
