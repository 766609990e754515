"""One cap over several loops, each of which runs in a process of its own."""

from typing import NamedTuple

from orbit_loop.journal.home import shared_store


class Pool(NamedTuple):
    id: str
    budget: float

    def share(self, loop: str, usd: float) -> float:
        """Tell the pool what a loop has spent in all. Returns what the others have."""
        with shared_store() as database:
            database.execute("REPLACE INTO pools VALUES (?, ?, ?)", (self.id, loop, usd))
            query = "SELECT total(usd) FROM pools WHERE pool = ? AND loop != ?"
            return round(float(database.execute(query, (self.id, loop)).fetchone()[0]), 9)
