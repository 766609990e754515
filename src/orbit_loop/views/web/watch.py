"""Keep loops in view. Each journal is replayed once; after that, a look reads only its new events."""

import sqlite3
from pathlib import Path

from orbit_loop.core.errors import Refusal
from orbit_loop.core.state import State
from orbit_loop.core.status import observed
from orbit_loop.journal.lock import is_running
from orbit_loop.journal.store import Damaged, Journal
from orbit_loop.runner.job import load_job
from orbit_loop.views.web.history import History
from orbit_loop.views.web.loop_view import LoopView, Unreadable
from orbit_loop.workspace.loops import Loop


class _FollowedJournal(Journal):
    def __init__(self, path: Path) -> None:
        self.inode, self.history = path.stat().st_ino, History()
        super().__init__(path, from_the_start=self.history.record)


class Watch:
    """For one thread, as SQLite's connections are."""

    def __init__(self) -> None:
        self._journals: dict[str, _FollowedJournal] = {}
        self._damage: dict[str, tuple[int, Damaged]] = {}  # with the file's time of change

    def look(self, loop: Loop) -> LoopView:
        running = is_running(loop.records)  # first, so that a loop that ends now never looks interrupted
        state, history = self._read(loop)
        plan = state.goal if state.goal.commands else load_job(loop, {}).goal_spec("")
        return LoopView(loop, state, plan, history.chapters, observed(state, has_process=running))

    def survey(self, loops: list[Loop]) -> list[LoopView | Unreadable]:
        """All of them, the most urgent first."""
        seen: list[LoopView | Unreadable] = []
        for loop in loops:
            try:
                seen.append(self.look(loop))
            except (Refusal, OSError, sqlite3.Error) as error:
                seen.append(Unreadable(loop, str(error)))
        return sorted(seen, key=lambda each: each.group)

    def _read(self, loop: Loop) -> tuple[State, History]:
        if not loop.journal_file.exists():
            self._forget(loop)
            return State(), History()
        file = loop.journal_file.stat()
        if (damage := self._damage.get(loop.name)) and damage[0] == file.st_ctime_ns:
            raise damage[1].with_traceback(None)
        try:
            journal = self._journals.get(loop.name)
            if not journal or journal.inode != file.st_ino:  # `orbit recover` makes a new file
                self._forget(loop)
                journal = self._journals[loop.name] = _FollowedJournal(loop.journal_file)
            journal.catch_up()
        except Damaged as error:
            self._forget(loop)
            self._damage[loop.name] = file.st_ctime_ns, error
            raise
        return journal.state, journal.history

    def _forget(self, loop: Loop) -> None:
        if journal := self._journals.pop(loop.name, None):
            journal.__exit__()
