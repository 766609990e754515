"""A place where the agent or the checks run: a commit's files, with a git directory of their own."""

import json
import os
import shutil
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from orbit_loop.process import disk
from orbit_loop.workspace.extras import fill_submodules
from orbit_loop.workspace.repository import Repository
from orbit_loop.workspace.tree import CACHES, Tree


class Worktree:
    """`folder` holds the files and their index. They keep the checkout's name, which some builds read."""

    def __init__(
        self, repository: Repository, folder: Path, branch: str, included: Mapping[str, Path]
    ) -> None:
        self.repository, self.folder, self.branch, self.included = repository, folder, branch, included
        self.path = folder / "files" / repository.root.name
        self.tree = Tree(repository, self.path, folder / "index")
        self.set_up_stamp = folder / "installed"
        self.missing_submodules: list[str] = []

    @property
    def exists(self) -> bool:
        return self.tree.index.exists() and self.path.is_dir()

    def reset(self, commit: str) -> None:
        if not self.exists:
            self.tree.index.unlink(missing_ok=True)
            self.set_up_stamp.unlink(missing_ok=True)  # what was installed went with the files
        self.tree.reset(commit)
        self.missing_submodules = fill_submodules(self.repository, commit, self.path)
        for relative, source in self.included.items():
            disk.copy_in(source, self.path, relative)
        self.tree.ignore(path for path in self.included if path.startswith(".orbit/"))
        self.show(commit)

    def show(self, commit: str) -> None:
        """Make `git` in the worktree see a clean checkout of `commit`, whatever was done to `.git`.

        A linked worktree would share the user's config, hooks and stash. This one only borrows objects.
        """
        git_dir = self.path / ".git"
        disk.remove(git_dir)
        contents = {**self._fixed_files, f"refs/heads/{self.branch}": commit + "\n"}
        if len(commit) == 64:
            contents["config"] += "[extensions]\nobjectFormat = sha256\n"
        for name, text in contents.items():
            (git_dir / name).parent.mkdir(parents=True, exist_ok=True)
            (git_dir / name).write_bytes(os.fsencode(text))
        shutil.copy2(self.tree.index, git_dir / "index")

    def tidy(self, commit: str) -> None:
        """After checks or set-up: undo their edits, and ignore what they created from now on."""
        scan = self.tree.scan(whole_folders=True)
        self.tree.ignore(scan.new)
        if scan.touched:
            self.tree.git("read-tree", "--reset", "-u", commit)
            self.show(commit)

    def remove(self) -> None:
        disk.remove(self.folder)

    @cached_property
    def _fixed_files(self) -> dict[str, str]:
        common, identity = self.repository.common_dir, self.repository.identity
        name, email = (
            json.dumps(identity[f"GIT_AUTHOR_{part}"], ensure_ascii=False) for part in ("NAME", "EMAIL")
        )
        contents = {
            "HEAD": f"ref: refs/heads/{self.branch}\n",
            "config": f"[core]\nrepositoryFormatVersion = 1\n[user]\nname = {name}\nemail = {email}\n"
            "[commit]\ngpgSign = false\n[gc]\nauto = 0\n",
            "objects/info/alternates": f"{common / 'objects'}\n",
            "info/exclude": "\n".join(CACHES) + "\n",
        }
        # Builds that take their version from `git describe` need the tags.
        if tags := self.repository.git("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"):
            contents["packed-refs"] = tags + "\n"
        if (common / "shallow").exists():
            contents["shallow"] = (common / "shallow").read_text()
        return contents


class Checkout(Worktree):
    """With WORKTREE_ISOLATION=false, the user's checkout is the worktree. It is never reset or cleaned."""

    def __init__(self, repository: Repository, folder: Path, branch: str) -> None:
        super().__init__(repository, folder, branch, {})
        self.path = repository.root
        self.tree = Tree(repository, self.path, folder / "checkout-index")

    def reset(self, commit: str) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        self.tree.git("read-tree", "--reset", commit)

    def show(self, commit: str) -> None:
        pass

    def tidy(self, commit: str) -> None:
        self.tree.ignore(self.tree.scan(whole_folders=True).new)
