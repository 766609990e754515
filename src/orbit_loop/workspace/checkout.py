"""The user's checkout as they see it, read without changing it."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from orbit_loop.artifacts import files
from orbit_loop.core.errors import Refusal
from orbit_loop.workspace.loops import Loop
from orbit_loop.workspace.repository import Repository
from orbit_loop.workspace.tree import Tree

UNCOMMITTED_SUBJECT = "Uncommitted files at the start of"

_CONTRACT_NAMES = {*files.ALL, *(f".{name}.tmp" for name in files.ALL)}


class Start(NamedTuple):
    origin: str
    base: str
    tree: str
    uncommitted: list[str]
    kept_out: dict[str, str]


@contextmanager
def mirror(repository: Repository) -> Iterator[Tree]:
    """Yield a view of the checkout that uses a copy of its index."""
    with tempfile.TemporaryDirectory(prefix="orbit-index-") as folder:
        tree = Tree(repository, repository.root, Path(folder) / "index")
        tree.copy_index(repository.git_dir / "index")
        yield tree


def contract_paths(loop: Loop) -> set[str]:
    return {loop.stored(loop.folder / name) for name in _CONTRACT_NAMES} | {loop.stored(loop.goal_file)}


def loop_files(loop: Loop) -> Callable[[str], bool]:
    """Return a test of whether a path belongs to any loop, including one that is just starting."""
    own = contract_paths(loop)
    root = loop.repository.root

    def is_loop_file(path: str) -> bool:
        if path in own:
            return True
        if os.path.basename(path) not in _CONTRACT_NAMES:
            return False
        folder = (root / path).parent
        goal = folder / files.GOAL
        has_run = any((folder / name).exists() for name in (files.LOG, files.STRUCTURED_LOG))
        return goal.exists() and (has_run or root / path == goal)

    return is_loop_file


def working_tree(view: Tree, loop: Loop) -> tuple[str, dict[str, str]]:
    """Write a tree of every file that git does not ignore, except the files of loops."""
    view.is_private = loop_files(loop)
    tree, kept_out, _ = view.snapshot(forgiving=True)
    return tree or view.git("write-tree"), kept_out


def find_start(loop: Loop, revision: str) -> Start:
    repository = loop.repository
    if revision:
        commit = repository.commit_at(revision)
        if not commit:
            raise Refusal(f"--from {revision} names no commit.", "Give a branch, a tag or a commit id.")
        return Start(commit, commit, repository.tree_of(commit), [], {})
    repository.require_settled()
    origin = repository.commit_at("HEAD")
    with mirror(repository) as view:
        tree, kept_out = working_tree(view, loop)
    uncommitted = [change.path for change in repository.changes(repository.tree_of(origin), tree)]
    if origin and not uncommitted:
        return Start(origin, origin, tree, [], kept_out)
    base = repository.commit(tree, origin, f"{UNCOMMITTED_SUBJECT} orbit/{loop.name}")
    return Start(origin, base, tree, uncommitted, kept_out)
