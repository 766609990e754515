"""The agent's files as a git tree, and the worktree made equal to the tip again afterwards."""

from collections.abc import Collection
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from orbit_loop.core.events import Saved
from orbit_loop.core.state import State
from orbit_loop.core.text import one_line, some
from orbit_loop.process import disk
from orbit_loop.process.secrets import mask
from orbit_loop.runner.job import Job
from orbit_loop.runner.pins import Pins
from orbit_loop.workspace import set_aside
from orbit_loop.workspace.checkout import contract_paths, loop_files
from orbit_loop.workspace.git import GitError
from orbit_loop.workspace.worktree import Worktree

CHANGED_LISTED = 30


class Taken(NamedTuple):
    tree: str
    set_aside: dict[str, str]
    installed: list[str]


class Snapshots:
    def __init__(self, job: Job, state: State, worktree: Worktree, pins: Pins) -> None:
        self._job, self._state, self._worktree, self._pins = job, state, worktree, pins
        if job.settings.isolated:
            worktree.tree.is_private = {*worktree.included, *contract_paths(job.loop)}.__contains__
        else:
            worktree.tree.is_private = loop_files(job.loop)
        self.is_aligned = False  # the worktree's index is known to hold the tip
        self._may_have_missed = False  # the last snapshot was narrowed by the watcher

    def take(self, *, whole: bool) -> Taken:
        """With `whole`, git looks at every file, whatever the watcher says."""
        if self._worktree.tree.index.exists():
            with suppress(GitError):
                return self._take(whole=whole)
        return self.take_afresh()

    def take_afresh(self) -> Taken:
        """The index may be damaged, or name objects that were pruned, or git may refuse a file."""
        disk.require_space(self._worktree.folder, self._worktree.repository.common_dir)
        self.is_aligned = False
        self._worktree.tree.repair(self._state.tip)
        return self._take(whole=True, forgiving=True)

    def has_missed_work(self) -> bool:
        """Look at every file, if the last snapshot did not."""
        if not self._may_have_missed:
            return False
        tree, self._may_have_missed = self._worktree.tree, False
        watcher, tree.watcher = tree.watcher, None
        try:
            scan = tree.scan()
        finally:
            tree.watcher = watcher
        missed = bool(scan.touched or scan.new)
        if missed:
            tree.distrust_watcher()
        return missed

    def keep_side_work(self) -> dict[str, str]:
        """Before the worktree's `.git` is put back. Returns what was set aside, with why."""
        patches = self._worktree.side_work(self._state.tip)
        for name, patch in patches.items():
            set_aside.keep(self._job.loop, name, patch)
        return dict.fromkeys(patches, "it was left in a stash or on another branch, and only the files count")

    def with_notices(self, saved: Saved, snapshot: Taken, side_work: dict[str, str]) -> Saved:
        everything = side_work | snapshot.set_aside
        listed = islice(everything.items(), CHANGED_LISTED)
        kept_out = {one_line(mask(path)): mask(why) for path, why in listed}
        notices = [f"{path} was kept out of the commit: {why}." for path, why in islice(kept_out.items(), 5)]
        if len(kept_out) > 5:
            notices.append(f"Also kept out: {some(list(kept_out)[5:], len(everything) - 5)}.")
        if kept_out and self._job.settings.isolated:
            notices.append(f"What was kept out has been moved to {set_aside.folder_of(self._job.loop)}.")
        installed = [
            folder for folder in map(one_line, snapshot.installed) if folder not in self._state.installed
        ]
        if installed:
            notices.append(
                f"Folders of installed packages are not committed: {some(installed)}. "
                "If one is part of the work, name it in .gitignore as `!/PATH`."
            )
        return replace(
            saved,
            notices=(*saved.notices, *(one_line(notice, 400) for notice in notices)),
            set_aside=kept_out,
            installed=tuple(installed[:CHANGED_LISTED]),
        )

    def accept(self) -> None:
        """The last snapshot has become the tip."""
        self._worktree.show(self._state.tip)
        self.is_aligned = True

    def align(self, kept_out: Collection[str] = ()) -> None:
        """Make the worktree equal to the tip."""
        root = self._worktree.path
        if self._job.settings.isolated:
            set_aside.move_aside(self._job.loop, root, kept_out)
            for path in self._pins.in_worktree:  # git may ignore them, and a reset would then leave them
                pinned = disk.inside(root, path)
                if pinned:
                    disk.remove(pinned)
        self._worktree.reset(self._state.tip)
        self.is_aligned = True

    def _take(self, *, whole: bool, forgiving: bool = False) -> Taken:
        tree = self._worktree.tree
        if whole:
            tree.distrust_watcher()
        self._may_have_missed = bool(tree.watcher and tree.watcher.is_watching)
        found, kept_out, installed = self._worktree.snapshot(self._state.tip, forgiving=forgiving)
        if found:
            self.is_aligned = False
        if kept_out and self._may_have_missed:  # a reset follows
            return self._take(whole=True)
        if not found and self.is_aligned:
            found = self._state.tree
        elif not found:
            found = tree.git("write-tree")
        return Taken(found, kept_out, installed)
