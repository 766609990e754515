"""Files that no commit may hold are moved out of the worktree, and kept until `orbit clean --force`."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from orbit_loop.process import disk
from orbit_loop.workspace.loops import Loop


def folder_of(loop: Loop) -> Path:
    return loop.home / "left-out"


def move_aside(loop: Loop, worktree: Path, paths: Iterable[str]) -> None:
    for listed in paths:
        path = listed.rstrip("/")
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
    """Return a free path for a file. Whatever was set aside under that name gets a number."""
    folder.mkdir(exist_ok=True)
    target = folder / path
    for name in Path(path).parts:
        folder /= name
        is_in_the_way = folder == target or not disk.is_real_folder(folder)
        if os.path.lexists(folder) and is_in_the_way:
            folder.rename(_numbered(folder))
    target.parent.mkdir(parents=True, exist_ok=True)
    return target


def _numbered(path: Path) -> Path:
    """Return the first unused backup name, in the style of `cp --backup=numbered`."""
    number = 1
    while True:
        backup = path.with_name(f"{path.name[:200]}.~{number}~")
        if not os.path.lexists(backup):
            return backup
        number += 1
