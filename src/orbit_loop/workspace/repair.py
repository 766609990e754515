"""Before a command works on a loop: finish a merge that was killed, and bring back a deleted folder."""

from contextlib import ExitStack

from orbit_loop.artifacts import files
from orbit_loop.artifacts.folder import LoopFolder
from orbit_loop.config.settings import Settings
from orbit_loop.core.events import Merged
from orbit_loop.journal import lock
from orbit_loop.journal.store import Journal
from orbit_loop.workspace.goal_copy import restore_goal
from orbit_loop.workspace.loops import Loop, named_loop
from orbit_loop.workspace.merge_transaction import MergeRecord, Transaction
from orbit_loop.workspace.repository import Repository


def merge_transaction(repository: Repository, open_journal: Journal | None = None) -> Transaction:
    def record_merge(record: MergeRecord) -> None:
        loop = named_loop(repository, record.loop)
        with ExitStack() as stack:
            if open_journal and open_journal.path == loop.journal_file:
                journal = open_journal
            else:
                journal = stack.enter_context(loop.open_journal())
                journal.listeners.append(LoopFolder(loop.folder, Settings()).project)
            journal.catch_up()
            if not journal.state.merged or journal.state.merged.tip != record.tip:
                journal.append(Merged(record.tip, record.commit, record.branch or "HEAD"))

    return Transaction(repository, record_merge)


def finish_merge(repository: Repository) -> str:
    """Returns what was done, if anything."""
    if not repository.merge_folder.exists():
        return ""
    return merge_transaction(repository).recover()


def restore_folder(loop: Loop) -> None:
    """As after `git clean -fdx`."""
    if not restore_goal(loop) or lock.is_running(loop.records) or (loop.folder / files.STATE).exists():
        return
    with loop.open_journal() as journal:
        if journal.state.has_started:
            LoopFolder(loop.folder, Settings()).repair(journal.state, journal.replay(), thorough=True)
