"""A worker's side of the shared log: what must be on the remote before the loop may go on."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from orbit_loop.core import events as ev
from orbit_loop.core.state import State
from orbit_loop.core.takeover import reservation
from orbit_loop.fleet.shared_log import Batch, SharedLog, Unreachable
from orbit_loop.journal.store import read_bodies
from orbit_loop.runner.observer import Observer
from orbit_loop.workspace.loops import Loop

NEWS_EVERY = 15  # seconds, for whoever follows the loop
EXIT_RETRY = 75


def give_up(why: str) -> NoReturn:
    """As a crash does, which every step survives. The guardian ends the agent, and Temporal tries again."""
    with suppress(OSError):  # its worker may be dead
        print(why, file=sys.stderr, flush=True)
    os._exit(EXIT_RETRY)


@contextmanager
def _or_give_up() -> Iterator[None]:
    """An error that was let through would leave the publisher's lock held, and the loop waiting for ever."""
    try:
        yield
    except Unreachable as error:
        give_up(error.cause)
    except Exception as error:
        give_up(f"The journal could not be published: {error!r}")


def commits_of(state: State) -> list[str]:
    set_aside = (
        finding.commit for finding in (state.pending_stop, state.stop and state.stop.finding) if finding
    )
    return [state.tip, state.base, state.reference, state.gate.adopt, *set_aside]


class Publisher(Observer):
    def __init__(self, loop: Loop, log: SharedLog, writer: str, published: int) -> None:
        self._loop, self._log, self._writer = loop, log, writer
        self._published = published
        self._published_usd = self._published_at = 0.0
        self._lock = threading.Lock()

    def event(self, event: ev.Event, state: State) -> None:
        # An agent's result goes with its snapshot. Alone, it would tell a successor of work that it cannot
        # have.
        if isinstance(event, ev.CallStarted | ev.Saved) or (
            isinstance(event, ev.CallEnded) and not state.iteration.unsaved
        ):
            return self.publish(state)
        unpublished = state.spend.usd - self._published_usd
        if (
            state.call
            and isinstance(event, ev.Spent)
            and self._lock.locked()
            and unpublished > reservation(state)
        ):
            return self._catch_up_or_give_up()
        is_due = unpublished > reservation(state) / 2 or event.at - self._published_at > NEWS_EVERY
        if (
            (state.call or not state.iteration.unsaved)
            and (is_due or isinstance(event, ev.Waiting))
            and not self._lock.locked()
        ):
            # In a thread, so that a slow remote does not keep Orbit from its meter.
            self._lock.acquire()
            threading.Thread(target=self._push, args=self._news(state, ""), daemon=True).start()
        return None

    def publish(self, state: State, finished: str = "") -> None:
        self._lock.acquire()
        self._push(*self._news(state, finished))

    def _catch_up_or_give_up(self) -> None:
        if not self._lock.acquire(timeout=2):
            give_up("The remote has not taken the spend so far, so a successor could not count it.")
        self._lock.release()

    def _news(self, state: State, finished: str) -> tuple[Batch, list[str], float]:
        self._published_at = state.at
        with _or_give_up():
            events = read_bodies(self._loop.journal_file, self._published)
        return (
            Batch(self._published, events, self._writer, state.tip, finished=finished),
            commits_of(state),
            state.spend.usd,
        )

    def _push(self, batch: Batch, commits: list[str], usd: float) -> None:
        with _or_give_up():
            self._log.append(batch, commits)
        self._published, self._published_usd = batch.end, usd
        self._lock.release()
