"""Each request is counted once, and Orbit says when the total may be short."""

from msgspec.structs import replace

from orbit_loop.core import events as ev
from orbit_loop.core.values import ChildSpec, Tokens
from tests.core.histories import SAYS_NOTHING, agent, failure, iteration, replay, start, table

PARTIAL = ev.Spent("a", 1, Tokens(input=10, cache_read=20, cache_write=30, output=1), certainty="partial")
EXACT = ev.Spent("a", 3, Tokens(input=11, cache_read=22, cache_write=33, output=44))
CHILD = [ev.ChildrenQueued((ChildSpec("a"),), 1), ev.ChildStarted("a")]


@table(
    {
        "requests add up": ([ev.Spent("a", 0.1), ev.Spent("b", 0.2)], (0.3, 2)),
        "a request that is read again counts once": ([EXACT, EXACT], (3, 1)),
        "its final cost replaces its estimate": ([PARTIAL, EXACT, PARTIAL], (3, 1)),
        "spend never falls": ([PARTIAL, ev.Spent("a", 0.5)], (1, 1)),
        "a correction is no request": ([EXACT, ev.Spent("total", 0.5, calls=0)], (3.5, 1)),
        "another attempt reads the same transcript": ([EXACT, failure("crash"), agent(), EXACT], (3, 1)),
        "another iteration has its own": ([EXACT, SAYS_NOTHING, agent(2), EXACT], (6, 2)),
    }
)
def test_the_dollars_and_the_requests(history, expected):
    state = replay(start(), agent(), history)

    assert (state.spend.usd, state.spend.calls) == expected


def test_the_tokens_are_those_of_each_requests_final_count():
    tokens = replay(start(), agent(), PARTIAL, EXACT, replace(PARTIAL, request="b")).spend.tokens

    assert tokens == Tokens(input=21, cache_read=42, cache_write=63, output=45)
    assert (tokens.prompt, tokens.total) == (126, 171)


def test_what_is_no_news_need_not_be_journalled():
    assert not replay(start(), agent(), EXACT).spend.is_news(EXACT)
    assert not replay(start(), agent(), PARTIAL).spend.is_news(PARTIAL)


@table(
    {
        "every request was reported": ([EXACT, SAYS_NOTHING], True),
        "an estimate was settled": ([PARTIAL, ev.Spent("a", 1), SAYS_NOTHING], True),
        "a request was in flight": ([PARTIAL, SAYS_NOTHING], False),
        "a price was guessed": ([ev.Spent("guess", 1, certainty="guessed"), EXACT], False),
        "a call was not metered": ([ev.CallEnded("timeout", metered=False), iteration(2, "a", usd=1)], False),
        "a child was metered": ([CHILD, ev.ChildEnded("a", 0)], True),
        "a child was not": ([CHILD, ev.ChildEnded("a", 0, metered=False)], False),
        "only the child was": ([ev.CallEnded("timeout", metered=False), CHILD, ev.ChildEnded("a", 0)], False),
    }
)
def test_whether_the_cost_is_complete(history, expected):
    assert replay(start(), agent(), history).spend.complete is expected
