"""A folder of files, tracked through an index that only Orbit can reach.

The folder's own `.git` is never read: an agent may have changed or removed it. What counts is the files.
"""

import glob
import os
import shutil
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from orbit_loop.core.text import one_line
from orbit_loop.process import disk
from orbit_loop.workspace import build_artifacts, screening
from orbit_loop.workspace.filters import filter_settings
from orbit_loop.workspace.git import HERMETIC, GitError
from orbit_loop.workspace.repository import Repository
from orbit_loop.workspace.watcher import Watcher

_LIST_UNTRACKED = (
    "ls-files",
    "-z",
    "--others",
    "--exclude-standard",
    *(f"-x{name}" for name in build_artifacts.CACHES),
)
_READ_BY_GIT = (".gitignore", ".gitattributes", ".gitmodules")


class Scan(NamedTuple):
    touched: list[str]  # tracked files that changed or are gone
    new: list[str]  # neither ignored nor artifacts; a nested repository ends in "/"
    installed: list[str]  # folders of packages that git does not ignore, and that no check made


class Snapshot(NamedTuple):
    tree: str | None  # None if no file was touched
    set_aside: dict[str, str]  # the paths that were kept out of it, each with the reason
    installed: list[str]


class Tree:
    def __init__(self, repository: Repository, path: Path, index: Path) -> None:
        self.repository = repository
        self.path = path
        self.index = index
        self.watcher: Watcher | None = None  # only where every scan is acted on, and nobody else writes
        self.artifacts = build_artifacts.Artifacts(path, index.with_name(index.name + ".artifacts"))
        self.is_private: Callable[[str], bool] = lambda _: False  # such a path is never committed
        self._is_checkout = path == repository.root
        self._filters = {} if self._is_checkout else filter_settings(repository)
        config = (*HERMETIC, "core.sparseCheckout=false", "index.sparse=false", "checkout.workers=0")
        git = repository.git.using(GIT_DIR=repository.git_dir, GIT_WORK_TREE=path, GIT_INDEX_FILE=index)
        self.git = git._replace(cwd=path, config=config)
        if not self._is_checkout:
            self.git = self.git._replace(
                config=(*config, *self._own_settings()), when_slow=self._remove_pipes
            )

    def scan(self) -> Scan:
        only: list[str] = []  # with no paths, git looks at all files
        if self.watcher:
            suspects = self.watcher.suspects()
            if suspects is None:
                self._watch(self.watcher)
            elif not suspects:
                return Scan([], [], [])
            else:
                only = suspects
        touched, untracked, errors = self._list(only)
        if b"Permission denied" in errors and not self._is_checkout:
            disk.open_folders(self.path)  # git only warns of a folder that it cannot enter
            touched, untracked, _ = self._list(only)
        is_installed = cache(self._is_installed)
        new = []
        installed = set()
        for path in untracked:
            prefix = build_artifacts.install_prefix(path)
            if prefix and is_installed(prefix):
                installed.add(prefix)
            elif path not in self.artifacts and not self.is_private(path):
                new.append(path)
        touched = [path for path in touched if not self.is_private(path)]
        return Scan(touched, new, sorted(prefix for prefix in installed if prefix not in self.artifacts))

    def changed_files(self) -> list[str]:
        """Return the files whose content changed. A scan goes by times, which a build may have changed."""
        scan = self.scan()
        if not scan.touched:
            return scan.new
        edited = set(self.edited_files())
        return [path for path in scan.touched if path in edited] + scan.new

    def edited_files(self) -> list[str]:
        """Return the tracked files whose content or mode differs from the index. This writes nothing."""
        return self.git.start("ls-files", "-z", "--modified").fields()

    def distrust_watcher(self) -> None:
        """Make the next scan look at every file."""
        if self.watcher:
            self.watcher.close()

    def snapshot(self, withheld: Mapping[str, str] = {}, *, forgiving: bool = False) -> Snapshot:
        """`withheld` paths are set aside, each for its reason. With `forgiving`, so is what git refuses."""
        scan = self.scan()
        if withheld:
            touched = [path for path in scan.touched if not _is_under(path, withheld)]
            new = [path for path in scan.new if not _is_under(path, withheld)]
            scan = Scan(touched, new, scan.installed)
        gone = {path for path in scan.touched if not self._is_file(path)}
        changed = [path for path in (*scan.touched, *scan.new) if path not in gone]
        if self._filters:
            self._smudge_stored_forms(set(scan.touched) - gone)
        set_aside = {}
        for path in changed:
            reason = screening.reason_to_exclude(self.git, path)
            if reason:
                set_aside[path] = reason
        set_aside |= withheld
        wanted = [path for path in changed if path not in set_aside]
        if not wanted and not gone:
            return Snapshot(None, set_aside, scan.installed)
        self._drop_bytecode(scan.touched)
        self.update_index(gone, "--force-remove")
        set_aside |= self._add(wanted, forgiving=forgiving)
        return Snapshot(self.git("write-tree"), set_aside, scan.installed)

    def reset(self, commit: str) -> None:
        """Make the files equal to a commit. Ignored ones and artifacts stay."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            self._reset(commit)
        except (GitError, PermissionError):
            self.repair(commit)
            self._reset(commit)

    def repair(self, commit: str) -> None:
        """Build the index again from a commit, and leave the files as they are."""
        if not self._is_checkout:
            disk.open_folders(self.path)
        disk.remove(self.index)
        disk.remove(self.index.with_name(self.index.name + ".lock"))
        self.git("read-tree", commit)
        self.git.attempt("update-index", "-q", "--refresh")
        self.distrust_watcher()

    def restore(self, paths: Collection[str]) -> None:
        """Put tracked files back as the index has them."""
        self._drop_bytecode(paths)
        self.git("checkout-index", "-f", "-u", "-z", "--stdin", stdin=_joined(paths))

    def update_index(self, paths: Collection[str], *options: str) -> None:
        if paths:
            self.git("update-index", "-z", *options, "--stdin", stdin=_joined(paths))

    def copy_index(self, source: Path) -> None:
        """Copy an index with its mtime, by which git knows the entries that it must not trust."""
        self.index.unlink(missing_ok=True)
        if source.exists():
            shutil.copy2(source, self.index)

    def _own_settings(self) -> list[str]:
        """Return the settings for this folder's disk, which may differ from the repository's."""
        return [
            f"core.ignoreCase={disk.ignores_case(self.path)}",
            "core.fileMode=true",
            "core.symlinks=true",
            "core.trustCtime=true",
            "core.checkStat=default",
            *(f"{name}={value}" for name, value in self._filters.items()),
        ]

    def _list(self, only: Sequence[str]) -> tuple[list[str], list[str], bytes]:
        git = self.git.using(GIT_LITERAL_PATHSPECS="1")
        # Two processes, because each walks the tree and they can do it at once.
        touched = git.start("diff-files", "-z", "--name-only", "--ignore-submodules=all", "--", *only)
        with closing(git.start(*_LIST_UNTRACKED, "--", *only)) as untracked:
            return touched.fields(), untracked.fields(), touched.errors + untracked.errors

    def _is_installed(self, prefix: str) -> bool:
        """Whether a folder holds installed packages that git neither tracks nor un-ignores with `!`."""
        if not build_artifacts.holds_installed_packages(self.path, prefix):
            return False
        rule = self.git.attempt("check-ignore", "--verbose", "--no-index", "--", prefix.rstrip("/"))
        if rule:
            return False
        git = self.git.using(GIT_LITERAL_PATHSPECS="1")
        return not git("ls-files", "--", prefix)

    def _watch(self, watcher: Watcher) -> None:
        with closing(self.git.start(*_LIST_UNTRACKED, "--directory")) as untracked:
            folders = {path.rpartition("/")[0] for path in self.git.start("ls-files", "-z").fields()}
            new_folders = [path.rstrip("/") for path in untracked.fields() if path.endswith("/")]
        folders.update([str(parent) for folder in folders for parent in PurePosixPath(folder).parents[:-1]])
        watcher.watch(self.path, folders, new_folders)

    def _add(self, paths: Sequence[str], *, forgiving: bool) -> dict[str, str]:
        """Add paths to the index. Return those that git refuses, which are found by bisection."""
        try:
            self.update_index(paths, "--add", "--replace")
        except GitError as error:
            if not forgiving:
                raise
            if len(paths) == 1:
                return {paths[0]: f"git refuses to add it ({one_line(error.errors)})"}
            half = len(paths) // 2
            return self._add(paths[:half], forgiving=True) | self._add(paths[half:], forgiving=True)
        return {}

    def _reset(self, commit: str) -> None:
        if self.index.exists():
            differing = self.git.start(
                "diff-index", "-z", "--name-only", "--ignore-submodules=all", commit, "--"
            )
            self._drop_bytecode(differing.fields())
        self.git("read-tree", "--reset", "-u", commit)
        self.distrust_watcher()
        for path in self.scan().new:
            disk.remove(self.path / path)
            disk.remove_empty_parents(self.path, path)

    def _smudge_stored_forms(self, touched: Collection[str]) -> None:
        """A file that holds its stored form, as after `git show`, would be encrypted a second time."""
        fields = self.git.start("check-attr", "-z", "--stdin", "filter").fields(_joined(touched))
        for path, name in zip(fields[::3], fields[2::3], strict=True):
            if f"filter.{name}.smudge" in self._filters or f"filter.{name}.process" in self._filters:
                stored = self.git.start("cat-file", "blob", f":0:{path}").output()
                if stored and disk.read_regular(self.path / path) == stored:
                    smudged = self.git.start("cat-file", "--filters", f":0:{path}").output()
                    (self.path / path).write_bytes(smudged)

    def _remove_pipes(self) -> None:
        """Remove named pipes that git would block on, such as a `.gitignore`. A pipe holds no data."""
        for folder, _, names in os.walk(self.path):
            for name in set(names).intersection(_READ_BY_GIT):
                pipe = Path(folder, name)
                if pipe.is_fifo() and not pipe.is_symlink():
                    with suppress(OSError):
                        descriptor = os.open(pipe, os.O_RDWR | os.O_NONBLOCK)
                        pipe.unlink()
                        os.close(descriptor)

    def _drop_bytecode(self, changed: Iterable[str]) -> None:
        """Python trusts its cache if a file has the same size and the same second, as after a quick edit."""
        if self._is_checkout:
            return
        for path in changed:
            if not path.endswith(".py"):
                continue
            folder, name = os.path.split(path)
            bytecode = disk.inside(self.path, os.path.join(folder, "__pycache__", name))
            if bytecode:
                for stale in bytecode.parent.glob(f"{glob.escape(bytecode.stem)}.*.pyc"):
                    disk.remove(stale)

    def _is_file(self, path: str) -> bool:
        target = disk.inside(self.path, path)
        return target is not None and disk.is_file_or_link(target)


def _is_under(path: str, folders: Collection[str]) -> bool:
    return any(str(each) in folders for each in (PurePosixPath(path), *PurePosixPath(path).parents))


def _joined(paths: Iterable[str]) -> str:
    return "".join(f"{path}\0" for path in sorted(paths))
