"""A place where the agent or the checks run: a commit's files, with a git directory of their own."""

import filecmp
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from orbit_loop.process import disk
from orbit_loop.workspace.build_artifacts import CACHES, INSTALLS, is_made_by_a_tool
from orbit_loop.workspace.filters import filter_settings
from orbit_loop.workspace.git_folder import borrowing_files, signature_of, write_git_folder
from orbit_loop.workspace.repository import Repository
from orbit_loop.workspace.side_work import side_patches
from orbit_loop.workspace.submodules import Submodule, registered_paths, submodules_of
from orbit_loop.workspace.tree import Snapshot, Tree

# With the filters, these decide what git writes for a stored file.
_CONVERSIONS = ("core.autocrlf", "core.eol", "core.attributesfile", "core.excludesfile", "filter.lfs.")


class Worktree:
    """`folder` holds the index and the files, which sit in a folder named like the checkout.

    Some builds read that name.
    """

    def __init__(
        self, repository: Repository, folder: Path, branch: str, included: Mapping[str, Path]
    ) -> None:
        self.repository = repository
        self.folder = folder
        self.branch = branch
        self.included = included
        # The files stay where they are when the checkout is renamed.
        self.path = next(folder.glob("files/*/"), folder / "files" / repository.root.name)
        self.tree = Tree(repository, self.path, folder / "index")
        self.tree.is_private = included.__contains__
        self.set_up_stamp = folder / "installed"
        self._submodules: list[Submodule] | None = None
        self._git_signature: set[tuple[str, int, int]] | None = None

    @property
    def exists(self) -> bool:
        """Whether it was ever filled. Its index may be missing, since that can be built again."""
        return self.path.is_dir() and (self.tree.index.exists() or (self.path / ".git").exists())

    @property
    def missing_submodules(self) -> list[str]:
        return [module.path for module in self._submodules or () if not module.is_fetched]

    def reset(self, commit: str) -> None:
        if not self.exists:
            self.tree.index.unlink(missing_ok=True)
            self.set_up_stamp.unlink(missing_ok=True)  # what was installed went with the files
        self.tree.reset(commit)
        self._submodules = None
        for module in self._submodules_at(commit):
            module.tree.reset(module.commit)
        for relative, source in self.included.items():
            disk.copy_in(source, self.path, relative)
        self.show(commit)

    def snapshot(self, tip: str, *, forgiving: bool = False) -> Snapshot:
        """`tip` is the commit that the files were last made equal to."""
        listed = registered_paths(disk.read_regular(self.path / ".gitmodules"))
        earlier: set[str] = set()
        if listed or self._submodules_at(tip):
            earlier = self._registered_at(tip)
        added = listed - earlier
        removed = earlier - listed
        withheld: dict[str, str] = {}
        if added:
            why = "a submodule cannot be added or moved here, since Orbit fills them from the user's checkout"
            withheld = dict.fromkeys([".gitmodules", *sorted(added)], why)
        elif removed:
            self._drop_submodules(removed)
        for module in self._submodules_at(tip):
            why = f"it is part of the submodule {module.path}, which is another repository"
            withheld |= dict.fromkeys(module.changed_files(), why)
        return self.tree.snapshot(withheld, forgiving=forgiving)

    def side_work(self, tip: str) -> dict[str, bytes]:
        """Return what the agent left in a stash or on another branch, as patches."""
        if signature_of(self.path / ".git") == self._git_signature:
            return {}
        return side_patches(self.tree, tip)

    def unsaved_files(self, tip: str) -> list[str]:
        """Return the files that differ from the last snapshot, as after a manual edit."""
        if not self.tree.index.exists():
            self.tree.repair(tip)
        in_submodules = [path for module in self._submodules_at(tip) for path in module.changed_files()]
        included = [
            path
            for path, source in self.included.items()
            if _is_newer(self.path / path, source) and not is_made_by_a_tool(path)
        ]
        return [*self.tree.changed_files(), *in_submodules, *included]

    def show(self, commit: str) -> None:
        """Make `git` in the worktree see a clean checkout of `commit`, whatever was done to `.git`.

        A linked worktree would share the user's config, hooks and stash. This one only borrows objects.
        """
        git_dir = self.path / ".git"
        ref = f"refs/heads/{self.branch}"
        if signature_of(git_dir) == self._git_signature:
            (git_dir / "index").unlink(missing_ok=True)
            with (git_dir / ref).open("r+") as file:  # a commit's id always has the same length
                file.write(commit)
        else:
            write_git_folder(git_dir, {**self._fixed_files, ref: commit + "\n"})
        shutil.copy2(self.tree.index, git_dir / "index")
        self._git_signature = signature_of(git_dir)

    @contextmanager
    def running_checks(self, commit: str) -> Iterator[None]:
        """Wrap a run of the checks: afterwards, undo their edits and record their new files as artifacts."""
        started = disk.now(self.folder)
        try:
            yield
        finally:
            trees = [self.tree] + [module.tree for module in self._submodules_at(commit)]
            undone = [self._undo_checks(tree, started) for tree in trees if tree.path.is_dir()]
            if any(undone):
                self.show(commit)

    def remove(self) -> None:
        disk.remove(self.folder)

    def _undo_checks(self, tree: Tree, started: int) -> bool:
        """Clean up what changed since `started`. Return whether any tracked file was restored.

        An older change is the agent's, which the watcher missed. It stays for the next full scan.
        """
        scan = tree.scan()
        made = [path for path in scan.new if not disk.changed_before(tree.path / path, started)]
        tree.artifacts.add([*made, *scan.installed])
        edited = [path for path in scan.touched if not disk.changed_before(tree.path / path, started)]
        if not edited or self.path == self.repository.root:
            return False
        tree.restore(edited)
        return True

    def _submodules_at(self, commit: str) -> list[Submodule]:
        if self._submodules is None:
            self._submodules = list(submodules_of(self.repository, commit, self.path, self.folder))
        return self._submodules

    def _registered_at(self, commit: str) -> set[str]:
        text = self.repository.git.attempt("cat-file", "blob", f"{commit}:.gitmodules") or ""
        return registered_paths(os.fsencode(text))

    def _drop_submodules(self, paths: set[str]) -> None:
        """Taking a submodule out of the repository is work like any other."""
        modules = self._submodules or []
        self.tree.update_index([module.path for module in modules if module.path in paths], "--force-remove")
        self.tree.distrust_watcher()
        self._submodules = []
        for module in modules:
            if not any(Path(module.path).is_relative_to(path) for path in paths):
                self._submodules.append(module)

    @cached_property
    def _fixed_files(self) -> dict[str, str]:
        repository = self.repository
        settings = [(name, value) for name, value in repository.config if name.startswith(_CONVERSIONS)]
        settings += filter_settings(repository).items()
        settings += repository.user_settings()
        settings += [("commit.gpgsign", "false"), ("gc.auto", "0")]
        # Builds that take their version from `git describe` need the tags.
        contents = borrowing_files(repository, settings, "refs/tags")
        contents["HEAD"] = f"ref: refs/heads/{self.branch}\n"
        contents["info/exclude"] = "\n".join([contents.get("info/exclude", ""), *CACHES, *INSTALLS, ""])
        return contents


def _is_newer(copy: Path, source: Path) -> bool:
    if not copy.is_file() or copy.lstat().st_mtime_ns <= source.lstat().st_mtime_ns:
        return False
    return not filecmp.cmp(copy, source)


class Checkout(Worktree):
    """With WORKTREE_ISOLATION=false, the user's checkout is the worktree. It is never reset or cleaned."""

    def __init__(self, repository: Repository, folder: Path, branch: str) -> None:
        super().__init__(repository, folder, branch, {})
        self.path = repository.root
        self.tree = Tree(repository, self.path, folder / "checkout-index")
        self._submodules = []  # an edit in one stays where the user can see it

    @property
    def exists(self) -> bool:
        return self.tree.index.exists()

    def reset(self, commit: str) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        self.tree.git("read-tree", "--reset", commit)

    def snapshot(self, tip: str, *, forgiving: bool = False) -> Snapshot:
        return self.tree.snapshot(forgiving=forgiving)

    def side_work(self, tip: str) -> dict[str, bytes]:
        return {}

    def show(self, commit: str) -> None:
        pass
