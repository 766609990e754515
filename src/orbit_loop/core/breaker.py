"""The circuit breaker of one service.

Closed, every call goes ahead. After enough failures in a row it opens, and from then on one call a
cooldown goes ahead as a probe, whichever loop asks first. Any answer from the service closes it.
"""

from msgspec import Struct
from msgspec.structs import replace

from orbit_loop.core.values import Fault

PROBES = 3
_CLOCK_SLACK = 1  # second: two loops read the clock and reach the breaker in either order


class Breaker(Struct, frozen=True):
    failures: int = 0
    next_probe: float = 0  # 0 while closed
    failed_probes: int = 0
    changed_at: float = 0

    @property
    def is_open(self) -> bool:
        return self.next_probe > 0

    def admits(self, now: float) -> bool:
        # A time before the last change means that the clock was set back.
        return now >= self.next_probe or now < self.changed_at - _CLOCK_SLACK

    def after_asking(self, now: float, cooldown: float) -> "Breaker":
        if self.is_open and self.admits(now):
            return replace(self, next_probe=now + cooldown, changed_at=now)
        return self

    def after_failure(
        self, now: float, fault: Fault, threshold: int, cooldown: float, *, probe: bool
    ) -> "Breaker":
        if self.is_open and probe:
            return Breaker(self.failures, now + cooldown, self.failed_probes + 1, now)
        if self.is_open:
            return self  # a call that began before the breaker opened says nothing new
        # An engine that has retried by itself has already failed often enough.
        if fault.retried or self.failures + 1 >= threshold:
            return Breaker(self.failures + 1, now + cooldown, changed_at=now)
        return Breaker(self.failures + 1)
