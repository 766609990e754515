"""The breakers that all of a user's loops share, one a service."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import msgspec

from orbit_loop.core.breaker import Breaker
from orbit_loop.journal.store import connect, transaction


class Breakers:
    def __init__(self, folder: Path) -> None:
        self._path = folder / "breakers.db"

    def update(self, service: str, change: Callable[[Breaker], Breaker]) -> tuple[Breaker, Breaker]:
        """Apply `change` with no other process in between. Returns the breaker before and after."""
        with closing(connect(self._path)) as database, transaction(database):
            database.execute("CREATE TABLE IF NOT EXISTS breakers (service TEXT PRIMARY KEY, body BLOB)")
            row = database.execute("SELECT body FROM breakers WHERE service = ?", (service,)).fetchone()
            before = msgspec.json.decode(row[0], type=Breaker) if row else Breaker()
            after = change(before)
            if after != before:
                database.execute("REPLACE INTO breakers VALUES (?, ?)", (service, msgspec.json.encode(after)))
            return before, after

    def get(self, service: str) -> Breaker:
        return self.update(service, lambda breaker: breaker)[0]
