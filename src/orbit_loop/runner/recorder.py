"""A running loop's journal, with its clock."""

import time

from orbit_loop.core import limits
from orbit_loop.core.events import Event, Heartbeat, PoolRead, RunStarted, Spent, StopRequested
from orbit_loop.core.state import State
from orbit_loop.journal.pools import Pool
from orbit_loop.journal.store import Journal

_LOOK_EVERY = 0.1  # for what `orbit stop` and `orbit steer` append
_HEARTBEAT_EVERY = 5


class Recorder:
    def __init__(self, journal: Journal, pool: Pool | None = None) -> None:
        self._journal, self._pool = journal, pool
        # Monotonic, so the hours that a laptop sleeps are not running time.
        self._origin = time.monotonic() - journal.state.elapsed
        self._looked = 0.0
        self._signal = 0
        self._stop_request: StopRequested | None = None
        journal.listeners.append(self._hear)

    @property
    def state(self) -> State:
        return self._journal.state

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._origin

    def record(self, event: Event) -> None:
        self._journal.append(event, self.elapsed)
        if isinstance(event, Spent):
            self.read_pool()

    def record_if_current(self, event: Event) -> bool:
        """False if a person's word has come since the state was read. The core must then decide again."""
        return self._journal.append(event, self.elapsed, if_current=True)

    def start_run(self, started: RunStarted) -> None:
        """This lifts an earlier run's request to stop. One that came while this run was starting stands."""
        self.record(started)
        if self._stop_request:
            self.record(self._stop_request)

    def read_pool(self) -> None:
        """After each request and before each step, so each loop passes the cap by one request at most."""
        if not self._pool:
            return
        others = self._pool.share(self.state.name, self.state.spend.usd)
        if others != self.state.others_usd:
            self.record(PoolRead(others))

    def note_signal(self, number: int) -> None:
        """For a signal handler, which may not write to the journal itself. The next pulse does."""
        self._signal = number

    def pulse(self) -> None:
        """To be called often while a step takes time."""
        elapsed = self.elapsed
        if self._journal.is_notifying:
            return  # a listener is waiting for git, and events must reach it in order
        if self._signal:
            number, self._signal = self._signal, 0
            self.record(StopRequested(now=True, signal=number))
        elif elapsed - self.state.elapsed >= _HEARTBEAT_EVERY:
            self.record(Heartbeat())
        elif elapsed - self._looked >= _LOOK_EVERY:
            self._looked = elapsed
            self._journal.catch_up()

    def must_stop(self) -> bool:
        self.pulse()
        return limits.cut_off(self.state, self.elapsed) is not None

    def _hear(self, event: Event, _: State) -> None:
        if isinstance(event, StopRequested):
            self._stop_request = event
