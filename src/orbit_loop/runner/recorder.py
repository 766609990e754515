"""A running loop's journal, with its clock."""

import time

from orbit_loop.core import limits
from orbit_loop.core.events import Event, Heartbeat, PoolRead, Spent, StopRequested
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
        self.signal = 0  # set by a signal handler, which may not write to the journal itself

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

    def read_pool(self) -> None:
        """After each request and before each step, so each loop passes the cap by one request at most."""
        if (
            self._pool
            and (others := self._pool.share(self.state.name, self.state.spend.usd)) != self.state.others_usd
        ):
            self.record(PoolRead(others))

    def pulse(self) -> None:
        """To be called often while a step takes time."""
        if self.signal:
            number, self.signal = self.signal, 0
            self.record(StopRequested(now=True, signal=number))
        elif (elapsed := self.elapsed) - self.state.elapsed >= _HEARTBEAT_EVERY:
            self.record(Heartbeat())
        elif elapsed - self._looked >= _LOOK_EVERY:
            self._looked = elapsed
            self._journal.catch_up()

    def must_stop(self) -> bool:
        self.pulse()
        return limits.cut_off(self.state, self.elapsed) is not None
