"""Three failures in a row open a service's breaker. From then on, one probe a cooldown goes ahead."""

import pytest
from msgspec.structs import replace

from orbit_loop.core.breaker import Breaker
from orbit_loop.core.values import Fault

OVERLOADED = Fault("service", "Overloaded")


def fail(breaker, now, fault=OVERLOADED, probe=False):
    return breaker.after_failure(now, fault, threshold=3, cooldown=60, probe=probe)


def opened_at(now):
    return fail(fail(fail(Breaker(), now), now), now)


def test_the_third_failure_opens_it():
    twice = fail(fail(Breaker(), 100), 100)

    assert (twice.is_open, twice.admits(100)) == (False, True)
    assert twice.after_asking(100, cooldown=60) == twice
    assert fail(twice, 100) == Breaker(failures=3, next_probe=160, changed_at=100)


def test_one_failure_opens_it_if_the_engine_has_retried_by_itself():
    assert fail(Breaker(), 100, replace(OVERLOADED, retried=True)).is_open


@pytest.mark.parametrize(
    ("now", "admits"), [(100, False), (159, False), (160, True), (99, False), (98, True)]
)
def test_it_admits_a_probe_after_the_cooldown_or_if_the_clock_was_set_back(now, admits):
    assert opened_at(100).admits(now) is admits


def test_the_first_loop_to_ask_gets_the_probe():
    breaker = opened_at(100)

    assert breaker.after_asking(159, cooldown=60) == breaker
    assert breaker.after_asking(160, cooldown=60) == Breaker(failures=3, next_probe=220, changed_at=160)


def test_a_failed_probe_is_counted_and_starts_another_cooldown():
    breaker = fail(fail(opened_at(100), 160, probe=True), 230, probe=True)

    assert breaker == Breaker(failures=3, next_probe=290, failed_probes=2, changed_at=230)


def test_a_call_from_before_it_opened_changes_nothing():
    assert fail(opened_at(100), 130) == opened_at(100)
