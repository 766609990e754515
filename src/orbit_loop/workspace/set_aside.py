"""Files that no commit may hold are moved out of the worktree, and kept until `orbit clean --force`."""

import os
import shutil
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from orbit_loop.process import disk
from orbit_loop.workspace.loops import Loop


def folder_of(loop: Loop) -> Path:
    return loop.home / "left-out"


def move_aside(loop: Loop, worktree: Path, paths: Iterable[str]) -> None:
    for path in (path.rstrip("/") for path in paths):
        source = disk.inside(worktree, path)
        if not source or not os.path.lexists(source):
            continue
        target = _free_place(folder_of(loop), path)
        try:
            shutil.move(source, target)
        except PermissionError:
            disk.open_folders(worktree)
            shutil.move(source, target)


def keep(loop: Loop, name: str, content: bytes) -> None:
    _free_place(folder_of(loop), name).write_bytes(content)


def _free_place(folder: Path, path: str) -> Path:
    """Whatever was set aside under this name before gets a number, and stays."""
    folder.mkdir(exist_ok=True)
    target = folder / path
    for name in Path(path).parts:
        folder /= name
        is_in_the_way = folder == target or folder.is_symlink() or not folder.is_dir()
        if os.path.lexists(folder) and is_in_the_way:
            numbered = (folder.with_name(f"{name[:200]}.~{number}~") for number in count(1))
            folder.rename(next(place for place in numbered if not os.path.lexists(place)))
    target.parent.mkdir(parents=True, exist_ok=True)
    return target
