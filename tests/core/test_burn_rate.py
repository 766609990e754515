"""Five minutes of model time that cost over $1, and over three times the earlier rate, need a person."""

import pytest

from orbit_loop.core import events as ev
from orbit_loop.core import limits
from orbit_loop.core.reasons import Reason
from orbit_loop.core.steps import Call
from orbit_loop.core.values import Finding
from tests.core.histories import SAYS_NOTHING, agent, replay, run, saved, start, step_after, table

DETAIL = "The last five minutes cost $3.00, over three times the earlier rate."
FINDING = Finding(Reason.BURN_RATE_ANOMALY, DETAIL, fingerprint="burn rate")
BLOCKED = ev.Stopped(Reason.BURN_RATE_ANOMALY, DETAIL, FINDING)


def paying(payments, elapsed=0):
    """Pairs of seconds since the last payment, and dollars."""
    events = []
    for seconds, usd in payments:
        elapsed += seconds
        events.append(ev.Spent(f"request at {elapsed}", usd, elapsed=elapsed))
    return events


BURST = [start(), agent(), paying([(100, 0.1)] * 6 + [(100, 1)] * 3)]
ENDED = [BURST, ev.CallEnded("capped"), saved("base"), ev.IterationClosed(1)]


@table(
    {
        "ten times the rate": ([(10, 0.01)] * 60 + [(10, 0.1)] * 30, 3),
        "a steady rate": ([(10, 0.5)] * 200, None),
        "three times the rate": ([(300, 1), (300, 3)], None),
        "a little more": ([(300, 1), (300, 3.25)], 3.25),
        "a dollar": ([(300, 0.125), (300, 1)], None),
        "a little over a dollar": ([(300, 0.125), (300, 1.25)], 1.25),
        "a steady rate that is reported in lumps": ([(1800, 5)] * 4, None),
        "a lump is spread over its time": ([(3000, 1), (600, 8)], 4),
        "too early to tell": ([(10, 0.01)] * 3 + [(10, 1)] * 30, None),
        "one payment": ([(900, 50)], None),
        "a burst that is over": ([(300, 0.1), (300, 5), (300, 0.1)], None),
    }
)
def test_what_is_a_burst(history, expected):
    assert replay(start(), agent(), paying(history)).spend.burst() == pytest.approx(expected)


def test_a_burst_ends_the_call():
    assert limits.cut_off(replay(BURST), elapsed=900) == "capped"


@table(
    {
        "a burst blocks": (ENDED, BLOCKED),
        "a resume does not get past it": ([ENDED, BLOCKED, run()], None),
        "an approval does": ([ENDED, BLOCKED, ev.Approved(FINDING), run()], Call("agent", 2)),
        "a new model has its own rate": ([ENDED, run(model="other")], Call("agent", 2)),
    }
)
def test_the_next_step(history, expected):
    assert step_after(history) == expected


def test_after_an_approval_the_rate_is_measured_afresh():
    history = [ENDED, ev.Approved(FINDING), agent(2), paying([(300, 1), (300, 4)], elapsed=900)]

    assert replay(history).spend.burst() == 4


def test_a_slow_check_does_not_make_steady_work_look_fast():
    first = [agent(), paying([(300, 2)]), SAYS_NOTHING]
    second = [agent(2, elapsed=9000), paying([(300, 2)], elapsed=9000)]

    assert replay(start(), first, second).spend.burst() is None


def test_the_meter_stays_small():
    assert len(replay(start(), agent(), paying([(1, 0.001)] * 1000)).spend.samples) < 70
