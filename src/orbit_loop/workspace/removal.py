"""Remove a loop's worktrees, branch and refs. Its journal and its folder stay, as the record."""

from collections.abc import Callable

from orbit_loop.artifacts import files
from orbit_loop.artifacts.folder import LoopFolder
from orbit_loop.config.settings import Settings
from orbit_loop.core.events import Cleaned
from orbit_loop.core.reasons import Status
from orbit_loop.core.state import State
from orbit_loop.journal import lock
from orbit_loop.journal.migration import migrate
from orbit_loop.process import disk
from orbit_loop.process.temp_undo import UndoLog
from orbit_loop.workspace.branch import Branch
from orbit_loop.workspace.gate_folders import clear_gate_folders
from orbit_loop.workspace.goal_copy import forget_goal
from orbit_loop.workspace.loops import PARTIES, Loop, all_loops, named_loop
from orbit_loop.workspace.repository import Repository
from orbit_loop.workspace.repository_home import results_of_checks


def remove_loop(loop: Loop, require_removable: Callable[[State, Branch], None] | None = None) -> str:
    """Returns the commit at which the branch was."""
    with lock.hold(loop.records), loop.open_journal() as journal:
        branch = Branch(loop.repository, loop.name, loop.home)
        tip = branch.tip()
        branch.require_free()
        undo_changes_to_tmp(loop)  # first, since that can displace a file of the user's
        if require_removable and not journal.state.cleaned:
            require_removable(journal.state, branch)
        migrate(journal)
        remove_children(loop.repository, journal.state)
        # Renamed first: a worktree that a kill left half removed would look like one with deleted files.
        removed = loop.home.with_name(f".{loop.name}.removed")
        disk.remove(removed)
        if loop.home.exists():
            loop.home.rename(removed)
        disk.remove(removed)
        for party in PARTIES:
            disk.remove(loop.temp_folder(party))
        has_other_loops = _has_other_loops(loop.repository)
        clear_gate_folders(loop.repository, keep_installs=has_other_loops)
        if not has_other_loops:
            disk.remove(results_of_checks(loop.repository))
        branch.clear_stale_locks()
        branch.delete()
        forget_goal(loop)
        journal.append(Cleaned())
        if journal.state.status is Status.DISCARDED and (loop.folder / files.STATE).exists():
            LoopFolder(loop.folder, Settings()).write_status(journal.state)
        return tip


def remove_children(repository: Repository, parent: State) -> None:
    for name in parent.children.by_name:
        child = named_loop(repository, name)
        if child.journal_file.exists() and not child.state().cleaned:
            remove_loop(child)


def undo_changes_to_tmp(loop: Loop) -> None:
    UndoLog(loop.undo_log).undo(replaced=loop.replaced_in_tmp)


def _has_other_loops(repository: Repository) -> bool:
    """Whether any loop has run and has not been cleaned."""
    return any(loop.journal_file.exists() and loop.home.exists() for loop in all_loops(repository))
