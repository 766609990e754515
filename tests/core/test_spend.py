import pytest

from orbit_loop.core.events import Spent
from orbit_loop.core.spend import Spend


def after(payments):
    """Pairs of seconds since the last payment, and dollars."""
    spend = Spend()
    for number, (seconds, usd) in enumerate(payments):
        spend.paid_seconds += seconds
        spend.sample(spend.add(Spent(str(number), usd)))
    return spend


def test_five_minutes_far_above_the_earlier_rate_are_a_burst():
    assert after([(10, 0.01)] * 60 + [(10, 0.1)] * 30).burst() == pytest.approx(3)


@pytest.mark.parametrize(
    "payments",
    [
        [(10, 0.5)] * 200,
        [(10, 0.001)] * 60 + [(10, 0.03)] * 30,
        [(1800, 5)] * 4,
        [(10, 0.01)] * 3 + [(10, 1)] * 30,
    ],
    ids=["steady", "under a dollar", "reported in lumps", "too early to tell"],
)
def test_what_is_no_burst(payments):
    assert after(payments).burst() is None


def test_the_meter_stays_small():
    assert len(after([(0.5, 0.001)] * 5000).samples) < 70


def test_a_request_is_counted_once_at_its_final_cost():
    spend = Spend()

    added = [
        spend.add(Spent("a", usd, certainty=how))
        for usd, how in [(1, "partial"), (3, "exact"), (3, "exact"), (1, "partial")]
    ]

    assert (added, spend.usd, spend.calls) == ([1, 2, 0, 0], 3, 1)
