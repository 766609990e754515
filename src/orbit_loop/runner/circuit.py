"""Ask the circuit breaker of a call's service whether the call may go ahead, and tell it the outcome."""

import time

from orbit_loop.config.settings import Settings
from orbit_loop.core.breaker import Breaker
from orbit_loop.core.events import CallEnded, ServiceDown
from orbit_loop.engines.base import Engine
from orbit_loop.journal import breakers


def is_down(service: str) -> bool:
    return breakers.update(service, lambda found: found)[0].is_open


class Circuit:
    def __init__(self, engine: Engine, settings: Settings) -> None:
        # A shell command is no service: its failures say nothing about other loops.
        self._service = ""
        if engine.calls_a_service:
            self._service = engine.service
        self._settings = settings
        self._is_probe = self._answered = False

    def ask(self) -> ServiceDown | None:
        """None if the call may go ahead."""
        if not self._service:
            return None
        now, cooldown = time.time(), self._settings.circuit_cooldown
        breaker, _ = breakers.update(self._service, lambda found: found.after_asking(now, cooldown))
        self._is_probe = breaker.is_open
        if breaker.admits(now):
            return None
        return self._outage(breaker)

    def answered(self) -> None:
        if self._service and not self._answered:
            self._answered, self._is_probe = True, False
            breakers.update(self._service, lambda _: Breaker())

    def ended(self, ended: CallEnded) -> ServiceDown | None:
        if not (self._service and ended.fault and ended.fault.kind == "service"):
            return None
        fault, threshold = ended.fault, self._settings.circuit_threshold
        now, cooldown = time.time(), self._settings.circuit_cooldown
        _, breaker = breakers.update(
            self._service,
            lambda found: found.after_failure(now, fault, threshold, cooldown, probe=self._is_probe),
        )
        if breaker.is_open:
            return self._outage(breaker)
        return None

    def _outage(self, breaker: Breaker) -> ServiceDown:
        return ServiceDown(self._service, breaker.next_probe, breaker.failed_probes)
