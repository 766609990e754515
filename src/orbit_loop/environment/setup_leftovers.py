"""Whether a set-up left something in the folders that are emptied for each run of the gate.

The checks may need it, and a stored install does not hold it. Such a set-up runs every time.
"""

import os
import re
from pathlib import Path

from orbit_loop.environment.caches import REFILLED
from orbit_loop.environment.environment import ExecutionContext
from orbit_loop.environment.file_copies import walk
from orbit_loop.process import temp_space

# Package managers leave these for their own use, and make them again when they are gone.
_DISPOSABLE = re.compile(r"(node|v8)-compile-cache.*|uv-.*\.lock|yarn--.*|xfs-\w+|hsperfdata_.*")


def has_leftovers(context: ExecutionContext, since: int) -> bool:
    if not context.sandbox.tool:
        return False  # nothing is emptied
    undo_log, temp = context.access.undo_log, context.access.temp
    if undo_log and any(path.stat().st_size for path in undo_log.glob("*")):
        return True
    folders = [temp, Path(context.variables["XDG_CACHE_HOME"])]
    try:
        return any(_has_changed(folder, since) for folder in folders if folder)
    except PermissionError:
        return True


def _has_changed(folder: Path, since: int) -> bool:
    for name, item in walk(folder):
        top = name.partition("/")[0]
        is_disposable = top in REFILLED or _DISPOSABLE.fullmatch(top)
        is_new = item.stat(follow_symlinks=False).st_ctime_ns >= since
        if is_new and not is_disposable and not _is_mount_point(name, item):
            return True
    return False


def _is_mount_point(name: str, item: os.DirEntry[str]) -> bool:
    """bubblewrap makes an empty one for each part of the real temp space that a child sees."""
    is_empty = item.is_dir(follow_symlinks=False) or not item.stat(follow_symlinks=False).st_size
    return is_empty and any(os.path.lexists(folder / name) for folder in temp_space.FOLDERS)
