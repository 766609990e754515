"""The journal: one loop's events in SQLite, and the state that they fold to."""

import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from zlib import crc32

import msgspec

from orbit_loop import core
from orbit_loop.core.errors import JournalError
from orbit_loop.core.events import Event, SystemEvent
from orbit_loop.core.fold import fold
from orbit_loop.core.state import State

FORMAT = 2
_CHECKPOINT_EVERY = 100
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS events (seq INTEGER PRIMARY KEY, scope TEXT NOT NULL, body TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS checkpoint (id INTEGER PRIMARY KEY, seq INTEGER, code INTEGER, state BLOB);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_INSERT = "INSERT INTO events (scope, body) VALUES (?, ?)"
_INSERT_IF_CURRENT = (
    "INSERT INTO events (scope, body) SELECT ?, ? WHERE NOT EXISTS (SELECT 1 FROM events WHERE seq > ?)"
)
_events: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)

Listener = Callable[[Event, State], None]


class Damaged(JournalError):
    pass


@cache
def _folding_code() -> int:
    """A checkpoint is only a cache, and is good only for the code that folded it."""
    return crc32(b"".join(path.read_bytes() for path in sorted(Path(core.__file__).parent.glob("*.py"))))


def connect(path: Path) -> sqlite3.Connection:
    path.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(path, timeout=30, isolation_level=None)
    database.execute("PRAGMA synchronous = FULL")
    return database


@contextmanager
def transaction(database: sqlite3.Connection) -> Iterator[None]:
    with database:
        database.execute("BEGIN IMMEDIATE")
        yield


def _row(event: Event) -> tuple[str, str]:
    body = msgspec.json.encode(event).decode()
    if isinstance(event, SystemEvent):
        return "system", body
    return "task", body


def create_journal(path: Path, events: Iterable[Event]) -> None:
    """With events that have their stamps already: all of them, or none."""
    with Journal(path), closing(connect(path)) as database, transaction(database):
        database.executemany(_INSERT, map(_row, events))


def read_bodies(path: Path, after: int) -> list[str]:
    with closing(connect(path)) as database:
        return [
            body
            for (body,) in database.execute("SELECT body FROM events WHERE seq > ? ORDER BY seq", (after,))
        ]


def add_bodies(path: Path, after: int, bodies: Sequence[str]) -> None:
    """Events from a copy of the journal, the first of which is number `after` + 1.

    Those that it has are skipped.
    """
    with Journal(path) as journal:
        journal.mark_current_format()  # the copy may have events that an older Orbit cannot read
    with closing(connect(path)) as database, transaction(database):
        (length,) = database.execute("SELECT count(*) FROM events").fetchone()
        database.executemany(_INSERT, (_row(_events.decode(body)) for body in bodies[length - after :]))


def add_unless_present(path: Path, body: str, *, again: bool = False) -> None:
    """An event that was stamped elsewhere, and may arrive twice."""
    row = _row(_events.decode(body))
    with closing(connect(path)) as database, transaction(database):
        if again or not database.execute("SELECT 1 FROM events WHERE scope = ? AND body = ?", row).fetchone():
            database.execute(_INSERT, row)


class Journal:
    """Other processes may append too (`steer`, `stop`); `catch_up` takes their events in."""

    def __init__(self, path: Path, from_the_start: Listener | None = None) -> None:
        self.path = path
        self.state = State()
        self.listeners: list[Listener] = []
        self.is_notifying = False
        self._seq = self._checkpointed = 0
        with self._reading():
            self._database = connect(path)
            (version,) = self._database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise JournalError(
                    f"{path} has format {version}, from a newer Orbit.", "Upgrade Orbit to open it."
                )
            self.format = version or FORMAT
            if version == 0:
                self._database.execute("PRAGMA journal_mode = WAL")
                self._database.executescript(_SCHEMA)
            if from_the_start:
                self.listeners.append(from_the_start)
            else:
                self._load_checkpoint()
            self.catch_up()

    def __enter__(self) -> "Journal":
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

    def append(self, event: Event, elapsed: float = 0, *, if_current: bool = False) -> bool:
        """With `if_current`, not if another process has appended since the state was read. False if so."""
        row = _row(msgspec.structs.replace(event, at=round(time.time(), 3), elapsed=round(elapsed, 3)))
        if if_current:
            added = self._database.execute(_INSERT_IF_CURRENT, (*row, self._seq))
        else:
            added = self._database.execute(_INSERT, row)
        self.catch_up()
        if self._seq - self._checkpointed >= _CHECKPOINT_EVERY or self.state.stop or self.state.done:
            checkpoint = (self._seq, _folding_code(), msgspec.json.encode(self.state))
            self._database.execute("REPLACE INTO checkpoint VALUES (1, ?, ?, ?)", checkpoint)
            self._checkpointed = self._seq
        return added.rowcount == 1

    def mark_current_format(self) -> None:
        self._database.execute(f"PRAGMA user_version = {FORMAT}")
        self.format = FORMAT

    def catch_up(self) -> None:
        query = "SELECT seq, body FROM events WHERE seq > ? ORDER BY seq"
        with self._reading():
            rows = self._database.execute(query, (self._seq,)).fetchall()
            events = [(seq, _events.decode(body)) for seq, body in rows]
        for seq, event in events:
            self._seq = seq
            fold(self.state, event)
            self.is_notifying = True
            try:
                for listener in self.listeners:
                    listener(event, self.state)
            finally:
                self.is_notifying = False

    def replay(self) -> Iterator[tuple[Event, State]]:
        """Every event, each with the state just after it."""
        state = State()
        with self._reading():
            for (body,) in self._database.execute("SELECT body FROM events ORDER BY seq"):
                event = _events.decode(body)
                fold(state, event)
                yield event, state

    def verify(self) -> State:
        """The state from every event. Opening reads only those after the checkpoint."""
        state = State()
        with self._reading():
            (result,) = self._database.execute("PRAGMA integrity_check(1)").fetchone()
            if result != "ok":
                raise sqlite3.DatabaseError(result)
        for _, state in self.replay():  # noqa: B007
            pass
        return state

    def _load_checkpoint(self) -> None:
        query = "SELECT seq, state FROM checkpoint WHERE code = ?"
        row = self._database.execute(query, (_folding_code(),)).fetchone()
        if row:
            self._seq = self._checkpointed = row[0]
            self.state = msgspec.json.decode(row[1], type=State)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
            code = getattr(error, "sqlite_errorname", "")
            if code.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_BUSY")):
                raise
            if code.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN")):
                raise JournalError(
                    f"{self.path.parent} is read-only, and the journal there cannot be opened.",
                    "Make the repository writable, or work in a copy of it.",
                ) from error
            name = self.path.parent.name
            raise Damaged(
                f"The journal of {name} is damaged: {error}.", f"Rebuild it: orbit recover {name}"
            ) from error
