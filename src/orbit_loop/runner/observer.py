"""How views and integrations follow a run. The runner knows none of them."""

from orbit_loop.core.events import Event
from orbit_loop.core.state import State
from orbit_loop.journal.store import Journal
from orbit_loop.runner.job import Job
from orbit_loop.runner.preflight import PreflightResult


class Observer:
    def vet(self, job: Job) -> None:
        """Before any spend: raise Refusal if this could not do its part."""

    def starting(self, job: Job, ready: PreflightResult, state: State) -> None:
        """Not called for a loop that is finished already."""

    def event(self, event: Event, state: State) -> None:
        pass

    def stopped(self, job: Job, journal: Journal) -> None:
        """The run is over, and the loop's lock is still held."""

    def close(self) -> None:
        """However the run ended."""
