"""Effects on other systems: an intent, then a result, under one idempotency key."""

from collections.abc import Callable

from orbit_loop.core.events import EffectDone, EffectIntended
from orbit_loop.journal.store import Journal


def once(
    journal: Journal, kind: str, subject: str, act: Callable[[], str], find: Callable[[], str] = lambda: ""
) -> str:
    """Call `act` unless it was done before. `find` asks the other system, which the journal may lag."""
    state = journal.state
    key = f"{state.loop.id}-{subject}"
    done = state.effects.get(kind)
    if done and done.key == key:
        return done.result
    journal.append(EffectIntended(kind, key))
    result = find() or act()
    journal.append(EffectDone(kind, key, result))
    return result
