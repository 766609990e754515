"""Read loops for the pages. Each journal is replayed once, and after that only its new events are read."""

import sqlite3
from pathlib import Path

from orbit_loop.core.errors import Refusal
from orbit_loop.core.state import State
from orbit_loop.core.status import observed
from orbit_loop.journal.lock import is_running
from orbit_loop.journal.store import Damaged, Journal
from orbit_loop.views.loop_state import goal_from_file
from orbit_loop.views.web.history import History
from orbit_loop.views.web.loop_view import LoopView, UnreadableLoop
from orbit_loop.workspace.loops import Loop


class _FollowedJournal(Journal):
    def __init__(self, path: Path) -> None:
        self.inode = path.stat().st_ino
        self.history = History()
        super().__init__(path, from_the_start=self.history.record)


class LoopReader:
    """Use a reader from one thread only, because it keeps SQLite connections open."""

    def __init__(self) -> None:
        self._journals: dict[str, _FollowedJournal] = {}
        self._damage: dict[str, tuple[int, Damaged]] = {}  # with the file's time of change

    def view(self, loop: Loop) -> LoopView:
        running = is_running(loop.records)  # first, so that a loop that ends now never looks interrupted
        state, history = self._read(loop)
        goal = state.goal
        if not goal.commands:
            goal = goal_from_file(loop)
        return LoopView(loop, state, goal, history.iterations, observed(state, has_process=running))

    def views(self, loops: list[Loop]) -> list[LoopView | UnreadableLoop]:
        """Return a view of each loop, the most urgent first."""
        views: list[LoopView | UnreadableLoop] = []
        for loop in loops:
            try:
                views.append(self.view(loop))
            except (Refusal, OSError, sqlite3.Error) as error:
                views.append(UnreadableLoop(loop, str(error)))
        return sorted(views, key=lambda each: each.group)

    def _read(self, loop: Loop) -> tuple[State, History]:
        if not loop.journal_file.exists():
            self._forget(loop)
            return State(), History()
        file = loop.journal_file.stat()
        if loop.name in self._damage:
            changed_at, damage = self._damage[loop.name]
            if changed_at == file.st_ctime_ns:
                raise damage.with_traceback(None)
        try:
            journal = self._journals.get(loop.name)
            if not journal or journal.inode != file.st_ino:  # `orbit recover` makes a new file
                self._forget(loop)
                journal = _FollowedJournal(loop.journal_file)
                self._journals[loop.name] = journal
            journal.catch_up()
        except Damaged as error:
            self._forget(loop)
            self._damage[loop.name] = file.st_ctime_ns, error
            raise
        return journal.state, journal.history

    def _forget(self, loop: Loop) -> None:
        journal = self._journals.pop(loop.name, None)
        if journal:
            journal.__exit__()
