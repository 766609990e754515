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

PUBLISH_EVERY = 15  # seconds, for whoever follows the loop
EXIT_RETRY = 75


def give_up(why: str) -> NoReturn:
    """Exit as in a crash, which every step survives. The guardian ends the agent, and Temporal retries."""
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
    commits = [state.tip, state.base, state.reference, state.gate.adopt]
    if state.pending_stop:
        commits.append(state.pending_stop.commit)
    if state.stop and state.stop.finding:
        commits.append(state.stop.finding.commit)
    return commits


def _must_publish_now(event: ev.Event, state: State) -> bool:
    if isinstance(event, ev.CallEnded):
        # An agent's result goes with its snapshot. Alone, it would tell a successor of work that it lacks.
        return not state.iteration.unsaved
    return isinstance(event, ev.CallStarted | ev.Saved)


class Publisher(Observer):
    def __init__(self, loop: Loop, log: SharedLog, writer: str, published: int) -> None:
        self._loop = loop
        self._log = log
        self._writer = writer
        self._published = published
        self._published_usd = 0.0
        self._published_at = 0.0
        self._lock = threading.Lock()  # held from the start of a batch until it is pushed

    def event(self, event: ev.Event, state: State) -> None:
        # An agent's result goes with its snapshot. Alone, it would tell a successor of work that it cannot
        # have.
        if _must_publish_now(event, state):
            self.publish(state)
            return
        unpublished_usd = state.spend.usd - self._published_usd
        reserved_usd = reservation(state)
        if self._lock.locked():
            if state.call and isinstance(event, ev.Spent) and unpublished_usd > reserved_usd:
                self._catch_up_or_give_up()
            return
        if state.iteration.unsaved and not state.call:
            return  # the agent's result waits for its snapshot
        is_due = unpublished_usd > reserved_usd / 2 or event.at - self._published_at > PUBLISH_EVERY
        if is_due or isinstance(event, ev.Waiting):
            self._publish_in_background(state)

    def publish(self, state: State, finished: str = "") -> None:
        self._lock.acquire()
        batch = self._next_batch(state, finished)
        self._push(batch, commits_of(state), state.spend.usd)

    def _publish_in_background(self, state: State) -> None:
        """Push from a thread, so that a slow remote does not keep Orbit from metering the agent."""
        self._lock.acquire()
        batch = self._next_batch(state, "")
        arguments = (batch, commits_of(state), state.spend.usd)
        threading.Thread(target=self._push, args=arguments, daemon=True).start()

    def _catch_up_or_give_up(self) -> None:
        if not self._lock.acquire(timeout=2):
            give_up("The remote has not taken the spend so far, so a successor could not count it.")
        self._lock.release()

    def _next_batch(self, state: State, finished: str) -> Batch:
        self._published_at = state.at
        with _or_give_up():
            events = read_bodies(self._loop.journal_file, self._published)
        return Batch(self._published, events, self._writer, state.tip, finished=finished)

    def _push(self, batch: Batch, commits: list[str], usd: float) -> None:
        with _or_give_up():
            self._log.append(batch, commits)
        self._published = batch.end
        self._published_usd = usd
        self._lock.release()
