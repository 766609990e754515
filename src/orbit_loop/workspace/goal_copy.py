"""A copy of what the user wrote in a loop folder, kept beside the journal, safe from `git clean`."""

import io
import tarfile
from pathlib import Path

from orbit_loop.process import disk
from orbit_loop.workspace.extras import files_beside_goal
from orbit_loop.workspace.loops import Loop

_FILE_LIMIT = 10 << 20  # bytes; the copy is made at each run


def keep_goal(loop: Loop) -> None:
    """Save a copy of the goal, unless git tracks it: a tracked goal is missing only on another branch."""
    is_tracked = loop.repository.git.attempt("ls-files", "--error-unmatch", "--", str(loop.goal_file))
    if is_tracked or not loop.goal_file.is_relative_to(loop.repository.root):
        forget_goal(loop)
        return
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz", dereference=True) as archive:
        for path in sorted({loop.goal_file, *files_beside_goal(loop)}):
            if path.stat().st_size <= _FILE_LIMIT:
                archive.add(path, str(path.relative_to(loop.goal_file.parent)))
    disk.write_durably(_copy_of(loop), content.getvalue())


def restore_goal(loop: Loop) -> bool:
    """Restore a deleted goal from its copy. Return False if there was nothing to do."""
    if loop.goal_file.exists() or not _copy_of(loop).exists():
        return False
    folder = loop.goal_file.parent
    with tarfile.open(_copy_of(loop)) as archive:
        if loop.goal_file.name not in archive.getnames():
            return False
        loop.make_folder()
        missing = [member for member in archive if not (folder / member.name).exists()]
        archive.extractall(folder, missing, filter="data")
    return True


def forget_goal(loop: Loop) -> None:
    _copy_of(loop).unlink(missing_ok=True)


def _copy_of(loop: Loop) -> Path:
    return loop.records / "goal.tar.gz"
