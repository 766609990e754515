"""Loops that a recipe starts for its own work. They are cleaned with it."""

from orbit_loop.artifacts import files
from orbit_loop.workspace.loops import LOOPS_FOLDER, Loop

_LIST = "children"


def add_child(parent: Loop, name: str) -> Loop:
    if name not in _names(parent):
        files.append(parent.records / _LIST, f"{name}\n")
    return _child(parent, name)


def children_of(parent: Loop) -> list[Loop]:
    """Those that have a journal."""
    children = (_child(parent, name) for name in _names(parent))
    return [child for child in children if child.journal_file.exists()]


def _names(parent: Loop) -> list[str]:
    return files.read(parent.records / _LIST).split()


def _child(parent: Loop, name: str) -> Loop:
    folder = parent.repository.root / LOOPS_FOLDER / name
    return Loop(parent.repository, name, folder, folder / files.GOAL)
