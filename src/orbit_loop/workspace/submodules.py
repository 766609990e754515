"""A worktree's submodules. Their files come from the user's copies, and no commit of a loop can hold them."""

import os
import re
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from orbit_loop.process import disk
from orbit_loop.workspace.repository import GITLINK, Repository
from orbit_loop.workspace.tree import Tree


class Submodule(NamedTuple):
    path: str  # from the top of the worktree
    tree: Tree
    commit: str  # the empty tree, if the user has not fetched it
    is_fetched: bool

    def changed_files(self) -> list[str]:
        if not self.tree.index.exists() or not disk.is_real_folder(self.tree.path):
            return []
        return [f"{self.path}/{path}" for path in self.tree.changed_files()]


def registered_paths(gitmodules: bytes) -> set[str]:
    values = re.findall(r'(?im)^[ \t]*path[ \t]*=[ \t]*"?(.+?)"?[ \t]*\r?$', os.fsdecode(gitmodules))
    return set(map(os.path.normpath, values))


def submodules_of(
    repository: Repository, commit: str, root: Path, indexes: Path, above: str = ""
) -> Iterator[Submodule]:
    """Yield the submodules at every depth, outermost first. `indexes` is the folder for their indexes."""
    if repository.git.attempt("cat-file", "-e", f"{commit}:.gitmodules") is None:
        return
    for name, blob in repository.files(commit).items():
        path = os.path.join(above, name)
        checkout = repository.root / name
        if blob.mode != GITLINK or not disk.inside(root, path):
            continue
        index = indexes / f"{sha256(os.fsencode(path)).hexdigest()[:12]}-index"
        module = Repository(checkout) if (checkout / ".git").exists() else None
        if module and module.commit_at(blob.id):
            yield Submodule(path, Tree(module, root / path, index), blob.id, is_fetched=True)
            yield from submodules_of(module, blob.id, root, indexes, path)
        else:
            yield Submodule(
                path, Tree(repository, root / path, index), repository.tree_of(""), is_fetched=False
            )
