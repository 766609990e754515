"""The gate's environment: a new checkout of a commit, with an install that nothing has touched."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from orbit_loop.config.settings import Settings
from orbit_loop.core.state import State
from orbit_loop.core.text import digest
from orbit_loop.environment.digest import content_digest
from orbit_loop.environment.environment import Environment, ExecutionContext
from orbit_loop.environment.file_copies import next_tick
from orbit_loop.environment.install_inputs import Inputs, Listing, lookups_of
from orbit_loop.environment.install_store import InstallStore, StoredInstall
from orbit_loop.environment.read_watcher import Reads, ReadWatcher
from orbit_loop.environment.setup import Install
from orbit_loop.environment.setup_leftovers import has_leftovers
from orbit_loop.process import disk
from orbit_loop.workspace.gate_folders import gate_folder
from orbit_loop.workspace.repository import Repository
from orbit_loop.workspace.worktree import Worktree

_GIT_CONFIG = ".git/config"
_GIT_HEAD = ".git/HEAD"  # every git command reads it, and it holds only the name of the loop's branch
_GIT_INDEX = ".git/index"  # it holds the files' times, so no two checkouts have the same


@contextmanager
def fresh_environment(
    repository: Repository,
    state: State,
    commit: str,
    included: Mapping[str, Path],
    context: ExecutionContext,
    settings: Settings,
    commands: Sequence[str],
) -> Iterator[Environment]:
    with gate_folder(repository) as folder:
        worktree = Worktree(repository, folder.run, state.branch, included)
        worktree.reset(commit)
        store = InstallStore(folder.installs)
        with closing(GateEnvironment(worktree, context, settings, commands, state.base, store)) as fresh:
            yield fresh


class GateEnvironment(Environment):
    """It installs only if no stored install was made from the same inputs."""

    def __init__(
        self,
        worktree: Worktree,
        context: ExecutionContext,
        settings: Settings,
        commands: Sequence[str],
        base: str,
        store: InstallStore,
    ) -> None:
        super().__init__(worktree, context, settings, commands, base)
        self._store = store
        self._in_use: StoredInstall | None = None

    def close(self) -> None:
        if self._in_use:
            with suppress(OSError):  # what is not taken back is copied the next time
                self._in_use.take_back(self.worktree.folder)
        self._store.trim()

    def _install(self, installs: Sequence[Install], commit: str, log: Path) -> None:
        root = self.worktree.path
        key = digest(self._tools_digest(), [(install.command, install.cwd) for install in installs], root)
        listing = Listing.of(root)
        for stored in self._store.with_key(key):
            if not stored.inputs.are_in(root, listing):
                continue
            if stored.repair():
                stored.hand_out(self.worktree.folder)
                self._in_use = stored
                return
            self._store.discard(stored.folder)

        # Unlike a tracked file, these are not put back when the set-up edits them.
        untracked = {name: content_digest(root / name) for name in (*self.worktree.included, _GIT_CONFIG)}
        with self.worktree.running_checks(commit):
            reads = self._run_watched(installs, listing, log)
        if reads is not None:
            self._save(key, listing, reads, untracked)

    def _run_watched(self, installs: Sequence[Install], listing: Listing, log: Path) -> Reads | None:
        """Return what the set-up read or changed, or None if its result must not be used again."""
        root = self.worktree.path
        start = next_tick(self.worktree.folder)
        with closing(ReadWatcher(root, listing.folders)) as watcher:
            all_succeeded = self._run_installs(installs, log)
            reads = watcher.reads()
        if not all_succeeded or reads is None or has_leftovers(self._context, start):
            return None
        # A file that was moved or got a hard link can be read by its other name.
        changed = {name for name in listing.files if not disk.changed_before(root / name, start)}
        if _GIT_INDEX in reads.opened or any(name.startswith(".git/") for name in changed - {_GIT_CONFIG}):
            return None
        opened = (reads.opened & listing.files) | changed
        return Reads(opened - {_GIT_HEAD}, reads.listed | set(map(os.path.dirname, changed)))

    def _save(self, key: str, listing: Listing, reads: Reads, untracked: Mapping[str, str]) -> None:
        root, run = self.worktree.path, self.worktree.folder
        made = _new_paths(root, listing)
        edited = [name for name, content in untracked.items() if content_digest(root / name) != content]
        if not all(_is_movable(root, name) for name in (*made, *edited)):
            return
        contents = {name: untracked.get(name) or content_digest(root / name) for name in reads.opened}
        # Another commit must have room for what was made.
        contents |= dict.fromkeys(made, "absent") | dict.fromkeys(map(os.path.dirname, made), "folder")
        lookups = lookups_of(root, reads, self._settings.setup)
        outputs = [self._venv.parent, *(root / name for name in (*made, *edited))]
        stored = self._store.new(
            key,
            Inputs(contents, lookups, lookups.digest(listing)),
            [str(path.relative_to(run)) for path in outputs],
        )
        if stored.save(run):
            self._in_use = stored
        stored.hand_out(run)


def _new_paths(root: Path, before: Listing) -> list[str]:
    """Return the topmost paths that are new."""
    known = before.names()
    paths: list[str] = []
    for folder in before.folders:
        with suppress(OSError):  # the set-up removed it
            paths += (os.path.join(folder, name) for name in os.listdir(root / folder))
    return sorted(set(paths) - known)


def _is_movable(root: Path, name: str) -> bool:
    path = disk.inside(root, name)
    if not path or not os.path.lexists(path) or not os.access(path.parent, os.W_OK):
        return False
    return not disk.is_real_folder(path) or os.access(path, os.W_OK)
