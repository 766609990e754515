"""A running loop's journal, with its clock."""

import time

from orbit_loop.core import limits
from orbit_loop.core.events import Event, Heartbeat, PoolRead, Spent, StopRequested
from orbit_loop.core.state import State
from orbit_loop.journal.store import Journal

_LOOK_EVERY = 0.1  # for what `orbit stop`, `orbit steer` and child loops append
_HEARTBEAT_EVERY = 5


def spend_as_child(child: State) -> Spent:
    """A parent counts each child as one request, whose cost grows."""
    return Spent(child.name, child.spend.usd, child.spend.tokens, calls=child.spend.calls)


class Recorder:
    def __init__(self, journal: Journal, parent: Journal | None = None) -> None:
        self.journal = journal
        self._parent = parent
        # Monotonic, so the hours that a laptop sleeps are not running time.
        self._origin = time.monotonic() - journal.state.elapsed
        self._looked = 0.0
        self._signal = 0
        self._stop_request: StopRequested | None = None
        journal.listeners.append(self._hear)

    @property
    def state(self) -> State:
        return self.journal.state

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._origin

    def record(self, event: Event) -> None:
        self.journal.append(event, self.elapsed)
        if isinstance(event, Spent):
            self.share_spend()

    def record_if_current(self, event: Event) -> bool:
        """False if a person's event has come since the state was read. The core must then decide again."""
        return self.journal.append(event, self.elapsed, if_current=True)

    def start_run(self, events: list[Event]) -> None:
        """A new run lifts an earlier request to stop. One that came while this run was starting stands."""
        for event in events:
            self.record(event)
        if self._stop_request and self.state.status.is_active:
            self.record(self._stop_request)

    def share_spend(self) -> None:
        """Tell the parent what this loop has spent, and learn what the others have."""
        if not self._parent:
            return
        spent = spend_as_child(self.state)
        if spent.usd and self._parent.state.spend.is_news(spent):
            self._parent.append(spent)
        others = self._others_usd(self._parent)
        if others != self.state.spend.others_usd:
            self.record(PoolRead(others))

    def note_signal(self, number: int) -> None:
        """For a signal handler, which may not write to the journal itself. The next pulse does."""
        self._signal = number

    def pulse(self) -> None:
        """To be called often while a step takes time."""
        elapsed = self.elapsed
        if self.journal.is_notifying:
            return  # a listener is waiting for git, and events must reach it in order
        if self._signal:
            number = self._signal
            self._signal = 0
            self.record(StopRequested(now=True, signal=number))
        elif elapsed - self.state.elapsed >= _HEARTBEAT_EVERY:
            self.record(Heartbeat())
        elif elapsed - self._looked >= _LOOK_EVERY:
            self._looked = elapsed
            self.journal.catch_up()
            self._watch_shared_budget()

    def must_stop(self) -> bool:
        self.pulse()
        return limits.cut_off(self.state, self.elapsed) is not None

    def _watch_shared_budget(self) -> None:
        """A call ends as soon as the others reach the cap, not after one more request of its own."""
        cap = self.state.limits.shared_budget
        if self._parent and cap is not None and self._others_usd(self._parent) + self.state.spend.usd >= cap:
            self.share_spend()

    def _others_usd(self, parent: Journal) -> float:
        parent.catch_up()
        spend = parent.state.spend
        own = spend.requests.get(self.state.name)
        if own:
            return round(spend.usd - own.usd, 9)
        return spend.usd

    def _hear(self, event: Event, _: State) -> None:
        if isinstance(event, StopRequested):
            self._stop_request = event
