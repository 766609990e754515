"""What each of a loop's children may touch: the agent, the critic and the gate share nothing writable."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from pathlib import Path

from orbit_loop.config.settings import DECLARED, Settings
from orbit_loop.core.errors import MachineError, Refusal
from orbit_loop.environment.caches import prepare_caches, with_fresh_cache
from orbit_loop.environment.environment import ExecutionContext
from orbit_loop.environment.temp_leftovers import TempLeftovers
from orbit_loop.journal.home import user_scratch, user_state
from orbit_loop.process import disk, probe
from orbit_loop.process.access import Access
from orbit_loop.process.guardian import Guardian
from orbit_loop.process.sandbox import LANDLOCK, SEATBELT, Sandbox
from orbit_loop.workspace.git import scrubbed_environment
from orbit_loop.workspace.loops import LOOPS_FOLDER, PARTIES, Loop, Party
from orbit_loop.workspace.removal import undo_changes_to_tmp
from orbit_loop.workspace.repository_home import caches_of

_GATE_CACHE = "gate-cache"
_SHORT_TEMP = Path("/var/tmp")


def child_environment() -> dict[str, str]:
    """Without Orbit's own settings, of which a notification's URL holds a token."""
    settings = {declaration.name for declaration in DECLARED.values()}
    return {name: value for name, value in scrubbed_environment().items() if name not in settings}


class Confinement:
    def __init__(self, loop: Loop, settings: Settings) -> None:
        self._loop = loop
        self.sandbox = _choose_sandbox(settings)
        root = loop.repository.root
        self.writable = tuple((root / os.path.expanduser(path)).resolve() for path in settings.writable)
        missing = [path for path in self.writable if not path.exists()]
        if missing:
            raise Refusal(f"--writable {missing[0]} does not exist.", "Create it first.")
        loop.home.mkdir(parents=True, exist_ok=True)
        git_folders = (root / ".git", loop.repository.common_dir, loop.repository.git_dir)
        guarded = (root, *git_folders, root / LOOPS_FOLDER, loop.goal_file, loop.folder, *probe.OWN_CODE)
        self._leftovers = TempLeftovers(loop.home)
        self._access = Access(
            self.writable,
            guarded,
            undo_log=loop.undo_log,
            offline=settings.autonomy == "sandbox",
        )
        probe.require_no_open_socket(self.sandbox, self._access)
        self.variables = cache(self._variables)

    def access(self, party: Party) -> Access:
        temp, caches = self._temp(party), self._caches(party)
        for folder in (temp, caches):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if temp.lstat().st_uid != os.getuid():
            raise MachineError(
                f"{temp}, which is to be the agent's temp folder, belongs to another user.", "Remove it."
            )
        own_folders = (user_state(), user_scratch())
        if party != "gate":
            return self._access.plus(Access((caches,), own_folders, temp=temp))
        hidden = (*own_folders, self._temp("agent"), self._temp("critic"), *self._leftovers.paths())
        return self._access.plus(Access((caches, self._loop.home / _GATE_CACHE), hidden=hidden, temp=temp))

    def context(self, party: Party, guardian: Guardian, must_stop: Callable[[], bool]) -> ExecutionContext:
        """For the gate, with nothing of any earlier step but downloaded packages."""
        variables = self.variables(party)
        if party == "gate" and self.sandbox.tool:
            undo_changes_to_tmp(self._loop)
            disk.remove(self._temp(party))
            variables = with_fresh_cache(variables, self._loop.home / _GATE_CACHE)
        return ExecutionContext(guardian, self.sandbox, self.access(party), variables, must_stop)

    def watching_temp_space(self) -> AbstractContextManager[None]:
        """Around a call of the agent."""
        if self.sandbox.tool == SEATBELT:
            return self._leftovers.watching()
        return nullcontext()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Around all children. It clears temp space after them, and first what a killed run left in /tmp."""
        undo_changes_to_tmp(self._loop)
        try:
            yield
        finally:
            undo_changes_to_tmp(self._loop)
            for party in PARTIES:
                disk.remove(self._temp(party))

    def _temp(self, party: Party) -> Path:
        """Without a /tmp of its own the child sees this path, and a socket's must fit in 108 bytes."""
        folder = self._loop.temp_folder(party)
        if self.sandbox.tool == LANDLOCK and os.access(_SHORT_TEMP, os.W_OK):
            return _SHORT_TEMP / f"orbit-{folder.name}"
        return folder

    def _caches(self, party: Party) -> Path:
        """One for all of a repository's loops."""
        return caches_of(self._loop.repository) / party

    def _variables(self, party: Party) -> dict[str, str]:
        if not self.sandbox.tool:
            return child_environment()
        builds = party != "critic"
        return prepare_caches(self._caches(party), self._loop.repository, child_environment(), mirrors=builds)


def _choose_sandbox(settings: Settings) -> Sandbox:
    if settings.autonomy == "full":
        return Sandbox()
    sandbox = probe.find_sandbox()
    if sandbox.tool == LANDLOCK and (settings.autonomy == "sandbox" or not settings.isolated):
        wish = "--autonomy sandbox" if settings.isolated else "WORKTREE_ISOLATION=false"
        raise MachineError(
            f"{wish} needs bubblewrap, and only Landlock works here.",
            f"Go without it, or get bubblewrap working: {probe.bubblewrap_fix()}",
        )
    return sandbox
