"""Build a loop's history, and ask the core what follows it.

A history is a list of events, or of lists of them. The loop starts from the tree "base", with one check that
fails. The commit of tree "a" is "commit a".
"""

from unittest.mock import ANY

import pytest
from msgspec.structs import replace

from orbit_loop.core import events as ev
from orbit_loop.core.decide import decide
from orbit_loop.core.fold import fold
from orbit_loop.core.reasons import Reason
from orbit_loop.core.state import State
from orbit_loop.core.values import CheckResult, Fault, Finding, GoalSpec, Limits, Premises, Report, Verdict

RED = (CheckResult("check", 1),)
GREEN = (CheckResult("check", 0),)

SAYS_NOTHING = ev.CallEnded("completed")
SAYS_DONE = ev.CallEnded("completed", Report(done=True))

PLACEHOLDER = Finding(Reason.VALIDATOR_GAP, "A TODO was added.", fingerprint="todo")
CHANGED_TEST = Finding(Reason.PROTECTED_CHANGED, "A test changed.", fingerprint="tests")

CREATED = ev.LoopCreated("loop", "id", "", "", "main", "commit base", "commit base", "base")
STEERED = ev.Steered("Use tabs.")
PAUSED = ev.Stopped(Reason.STOPPED, "Stopped on request.")
USERS_COMMIT = ev.TipMoved("commit theirs", "theirs", "user", reference="commit theirs")

_GOAL = GoalSpec(commands=("check",), goal_digest="goal", gate_digest="gate")
_LIMITS = Limits(max_iterations=20, window=3, retry_limit=3, retry_backoff=2)
_PREMISES = Premises(orbit="1.0", engine="claude", engine_version="2.0", autonomy="sandbox")


def run(standby="", **settings):
    """Each setting is a field of the goal, the limits or the premises."""
    parts = []
    for part in (_GOAL, _LIMITS, _PREMISES):
        own = {name: settings.pop(name) for name in part.__struct_fields__ if name in settings}
        parts.append(replace(part, **own))
    assert not settings
    return ev.RunStarted(*parts, standby=standby)


def start(baseline=RED, **settings):
    return [CREATED, run(**settings), ev.Checked("base", baseline)]


def agent(number=1, **fields):
    return ev.CallStarted("agent", f"iteration {number}", number, "claude", **fields)


def critic(number=1, **fields):
    return ev.CallStarted("critic", f"review {number}", number, "claude", **fields)


def saved(tree, **fields):
    return ev.Saved(f"commit {tree}", tree, **fields)


def work(number, tree, results=RED, ended=SAYS_NOTHING, usd=0):
    """An iteration, up to its checks."""
    cost = []
    if usd:
        cost = [ev.Spent("request", usd)]
    return [agent(number), cost, ended, saved(tree), ev.Checked(tree, results)]


def iteration(number, tree, results=RED, ended=SAYS_NOTHING, usd=0):
    return [work(number, tree, results, ended, usd), ev.IterationClosed(number)]


def iterations(*trees, results=RED, first=1):
    return [iteration(number, tree, results) for number, tree in enumerate(trees, first)]


def claim(number=1, tree="a"):
    """The agent makes the check pass, and says DONE."""
    return work(number, tree, GREEN, SAYS_DONE)


def proof(tree="a", finding=None):
    return ev.GateRan(f"commit {tree}", finding, GREEN)


def review(verdict, number=1):
    return [critic(number), ev.CallEnded("completed", verdict=Verdict(verdict, "It is hard-coded."))]


def refused(number, finding, tree="a"):
    """An iteration whose claim the gate turns down."""
    return [claim(number, tree), proof(tree, finding), ev.Rejected(finding), ev.IterationClosed(number)]


def finished(**settings):
    return [start(**settings), claim(), proof(), ev.Done("commit a")]


def failure(kind, at=0, retry_at=0):
    return ev.CallEnded("failed", fault=Fault(kind, "It broke.", retry_at), at=at)


def failed_attempts(times, kind="crash", tree="base"):
    return [[agent(), failure(kind), saved(tree)]] * times


def stop(reason):
    """Equal to any stop for this reason."""
    return ev.Stopped(reason, ANY, ANY, ANY, ANY)


def flatten(history):
    for item in history:
        if isinstance(item, list | tuple):
            yield from flatten(item)
        else:
            yield item


def replay(*history):
    state = State()
    for event in flatten(history):
        fold(state, event)
    return state


def step_after(*history, now=0, elapsed=0):
    return decide(replay(history), now, elapsed)


def table(rows):
    """Run a test once for each `rule: (history, expected)`."""
    return pytest.mark.parametrize(("history", "expected"), rows.values(), ids=list(rows))
