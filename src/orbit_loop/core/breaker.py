"""The circuit breaker of one service.

Closed, every call goes ahead. After enough failures in a row it opens, and from then on one call a
cooldown goes ahead as a probe, whichever loop asks first. Any answer from the service closes it.
"""

from msgspec import Struct
from msgspec.structs import replace

PROBES = 3


class Breaker(Struct, frozen=True):
    failures: int = 0
    next_probe: float = 0  # 0 while closed
    failed_probes: int = 0

    @property
    def is_open(self) -> bool:
        return self.next_probe > 0

    def admits(self, now: float) -> bool:
        return now >= self.next_probe

    def after_asking(self, now: float, cooldown: float) -> "Breaker":
        return replace(self, next_probe=now + cooldown) if self.is_open and self.admits(now) else self

    def after_failure(self, now: float, threshold: int, cooldown: float, *, probe: bool) -> "Breaker":
        if self.is_open:
            # A call that began before the breaker opened says nothing new.
            return Breaker(self.failures, now + cooldown, self.failed_probes + 1) if probe else self
        return Breaker(self.failures + 1, now + cooldown if self.failures + 1 >= threshold else 0)
