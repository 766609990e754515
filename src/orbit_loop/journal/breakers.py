"""The breakers that all of a user's loops share, one a service."""

from collections.abc import Callable

import msgspec

from orbit_loop.core.breaker import Breaker
from orbit_loop.journal.home import shared_store


def update(service: str, change: Callable[[Breaker], Breaker]) -> tuple[Breaker, Breaker]:
    """Returns the breaker before and after."""
    with shared_store() as database:
        row = database.execute("SELECT body FROM breakers WHERE service = ?", (service,)).fetchone()
        before = msgspec.json.decode(row[0], type=Breaker) if row else Breaker()
        after = change(before)
        if after != before:
            database.execute("REPLACE INTO breakers VALUES (?, ?)", (service, msgspec.json.encode(after)))
        return before, after
