"""Notice when two running loops change one path, however they were started."""

from collections.abc import Sequence

from orbit_loop.artifacts import files
from orbit_loop.core.reasons import Reason
from orbit_loop.core.text import some
from orbit_loop.core.values import Finding
from orbit_loop.journal.lock import is_running
from orbit_loop.workspace.loops import Loop

_CHANGED = "changed"


def find_conflict(loop: Loop, changed: Sequence[str]) -> Finding | None:
    """Note the paths that an iteration changed, and see whether a running loop has changed one too."""
    mine = set(changed)
    # Write before reading, so that of two loops at one instant one sees the other.
    with (loop.records / _CHANGED).open("ab") as record:
        record.write("".join(f"{path}\0" for path in mine).encode(errors="replace"))
    for other in loop.records.parent.iterdir():
        if other == loop.records or not is_running(other):
            continue
        both = sorted(mine.intersection(files.read(other / _CHANGED).split("\0")))
        if both:
            detail = (
                f"{other.name}, which is running, has also changed {some(both)}. Wait until it has finished."
            )
            return Finding(Reason.COMMIT_SCOPE_RISK, detail)
    return None


def forget_changes(loop: Loop) -> None:
    (loop.records / _CHANGED).unlink(missing_ok=True)
