"""Record that a step has failed, and then the stop that the core makes of it."""

from typing import Literal

from orbit_loop.core import stops
from orbit_loop.core.errors import Refusal
from orbit_loop.core.events import StepFailed
from orbit_loop.journal.store import Journal
from orbit_loop.process.secrets import mask


def record_failure(
    journal: Journal,
    error: Exception,
    step: Literal["run", "merge", "publish"] = "run",
    *,
    elapsed: float = 0,
    prefix: str = "",
) -> None:
    if isinstance(error, Refusal):
        failure = StepFailed(error.kind, mask(f"{prefix}{error}"), step)
    else:
        failure = StepFailed("bug", mask(f"{prefix}a bug in Orbit: {error!r}"), step)
    journal.append(failure, elapsed)
    journal.append(stops.after_failure(journal.state, elapsed), elapsed)
