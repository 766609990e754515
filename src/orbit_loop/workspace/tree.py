"""A folder of files, tracked through an index that only Orbit can reach.

The folder's own `.git` is never read: an agent may have changed or removed it. What counts is the files.
"""

import glob
import os
import re
import shutil
from collections.abc import Collection, Iterable
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from orbit_loop.contract.files import RUN_LOG_SUFFIX
from orbit_loop.process import disk
from orbit_loop.workspace.git import HERMETIC
from orbit_loop.workspace.repository import Repository
from orbit_loop.workspace.watcher import Watcher

MAX_FILE_BYTES = 100 << 20  # what GitHub accepts
# Never anyone's work, whether or not the repository ignores them.
CACHES = (
    "__pycache__ *.pyc .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .nox *.egg-info"
    " .coverage .coverage.* .venv node_modules .nyc_output .DS_Store"
).split()

_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\n)+[\w+/:-]{6}")
_KEY_SEARCH_BYTES = 1 << 20


class Scan(NamedTuple):
    touched: list[str]  # tracked files that changed or are gone
    new: list[str]  # not ignored; a folder ends in "/"


class Tree:
    def __init__(self, repository: Repository, path: Path, index: Path) -> None:
        self.repository, self.path, self.index = repository, path, index
        self.watcher: Watcher | None = None  # only where every scan is acted on, and nobody else writes
        self.litter = index.with_name(index.name + ".litter")  # what checks and set-up leave behind
        self.git = repository.git.using(
            GIT_DIR=repository.git_dir, GIT_WORK_TREE=path, GIT_INDEX_FILE=index
        )._replace(
            cwd=path,
            config=(*HERMETIC, "core.sparseCheckout=false", "index.sparse=false", "checkout.workers=0"),
        )

    def scan(self, *, whole_folders: bool = False) -> Scan:
        suspects = self.watcher.suspects() if self.watcher else None
        if suspects == []:
            return Scan([], [])
        if self.watcher and suspects is None:
            self._watch(self.watcher)
        git, only = self.git.using(GIT_LITERAL_PATHSPECS="1"), ["--", *(suspects or ())]
        folders = ["--directory", "--no-empty-directory"] if whole_folders else []
        # Two processes, because each walks the tree and they can do it at once.
        touched = git.start("diff-files", "-z", "--name-only", "--ignore-submodules=all", *only)
        new = git.start(*self._list_untracked(), *folders, *only)
        return Scan(touched.fields(), new.fields())

    def distrust_watcher(self) -> None:
        """Make the next scan a whole one."""
        if self.watcher:
            self.watcher.close()

    def _list_untracked(self) -> list[str]:
        excluded = [f"--exclude={name}" for name in CACHES]
        if self.litter.exists():
            excluded.append(f"--exclude-from={self.litter}")
        return ["ls-files", "-z", "--others", "--exclude-standard", *excluded]

    def _watch(self, watcher: Watcher) -> None:
        tracked, untracked = (
            self.git.start("ls-files", "-z"),
            self.git.start(*self._list_untracked(), "--directory"),
        )
        folders = {path.rpartition("/")[0] for path in tracked.fields()}
        folders.update([str(parent) for folder in folders for parent in PurePosixPath(folder).parents[:-1]])
        watcher.watch(
            self.path, folders, (path.rstrip("/") for path in untracked.fields() if path.endswith("/"))
        )

    def snapshot(self, never: Collection[str] = ()) -> tuple[str | None, dict[str, str]]:
        """The files as a git tree (None if none was touched), and the paths kept out of it, with why."""
        scan = self.scan()
        kept_out = {path: why for path in scan.new if (why := self._unfit(path))}
        kept_out |= {
            path: why for path in scan.touched if (why := self._unfit(path)) and not self._was_unfit(path)
        }
        wanted = [path for path in (*scan.touched, *scan.new) if path not in kept_out and path not in never]
        if not wanted:
            return None, kept_out
        self._drop_bytecode(scan.touched)
        gone = {path for path in scan.touched if not self._is_file(path)}
        for paths, options in ((gone, ("--force-remove",)), (set(wanted) - gone, ("--add", "--replace"))):
            if paths := paths.difference(never):
                self.git("update-index", "-z", *options, "--stdin", stdin="\0".join(sorted(paths)) + "\0")
        return self.git("write-tree"), kept_out

    def reset(self, commit: str) -> None:
        """Make the files equal to a commit. Ignored ones stay."""
        self.path.mkdir(parents=True, exist_ok=True)
        if self.index.exists():
            self._drop_bytecode(
                self.git.start(
                    "diff-index", "-z", "--name-only", "--ignore-submodules=all", commit, "--"
                ).fields()
            )
        self.git("read-tree", "--reset", "-u", commit)
        self.distrust_watcher()
        for path in self.scan(whole_folders=True).new:
            disk.remove(self.path / path)

    def ignore(self, paths: Iterable[str]) -> None:
        if patterns := [re.sub(r"[\\*?\[ ]", r"\\\g<0>", path) for path in paths if "\n" not in path]:
            with self.litter.open("ab") as litter:
                litter.write(os.fsencode("".join(f"/{pattern}\n" for pattern in patterns)))

    def ignored_litter(self) -> list[str]:
        lines = os.fsdecode(disk.read_regular(self.litter)).splitlines()
        return list(dict.fromkeys(re.sub(r"\\(.)", r"\1", line[1:]) for line in lines))

    def copy_index(self, source: Path) -> None:
        """With its time, by which git knows the entries that it must not trust."""
        self.index.unlink(missing_ok=True)
        if source.exists():
            shutil.copy2(source, self.index)

    def _drop_bytecode(self, changed: Iterable[str]) -> None:
        """Python trusts its cache if a file has the same size and the same second, as after a quick edit."""
        for path in changed if self.path != self.repository.root else ():
            folder, name = os.path.split(path)
            if name.endswith(".py") and (
                cache := disk.inside(self.path, os.path.join(folder, "__pycache__", name))
            ):
                for stale in cache.parent.glob(f"{glob.escape(cache.stem)}.*.pyc"):
                    disk.remove(stale)

    def _is_file(self, path: str) -> bool:
        target = disk.inside(self.path, path)
        return target is not None and (target.is_symlink() or target.is_file())

    def _unfit(self, path: str) -> str:
        if path.endswith("/"):
            return "it is a git repository of its own"
        if re.search(r"(?i)(^|/)(\.git[. ]*|git~1)(/|$)", path):
            return "git forbids its name"
        if path.endswith(RUN_LOG_SUFFIX):
            return "it is the run log of a Charter, which Orbit writes"
        target = self.path / path
        if not self._is_file(path) or target.is_symlink():
            return ""
        if not os.access(target, os.R_OK):
            return "it cannot be read"
        if target.stat().st_size > MAX_FILE_BYTES and not self.git(
            "check-attr", "filter", "--", path
        ).endswith(": lfs"):
            return f"it is over {MAX_FILE_BYTES >> 20} MB"
        return (
            "it holds a private key"
            if _PRIVATE_KEY.search(disk.read_regular(target, _KEY_SEARCH_BYTES))
            else ""
        )

    def _was_unfit(self, path: str) -> bool:
        """The user committed such a file themselves, as with a test key, so it may change."""
        if int(self.git("cat-file", "-s", f":0:{path}")) > MAX_FILE_BYTES:
            return True
        had_key = _PRIVATE_KEY.search(self.git.start("cat-file", "blob", f":0:{path}").output())
        return bool(had_key) and self._unfit(path) == "it holds a private key"
