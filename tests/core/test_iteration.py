"""An iteration is the agent, a snapshot, the checks and a decision. No stop loses its money or its work."""

from msgspec.structs import replace

from orbit_loop.core import events as ev
from orbit_loop.core.reasons import Reason
from orbit_loop.core.steps import Call, Check, ReconcileCall, Save
from orbit_loop.core.values import Report
from tests.core.histories import (
    CREATED,
    GREEN,
    PAUSED,
    RED,
    SAYS_NOTHING,
    USERS_COMMIT,
    agent,
    claim,
    critic,
    failure,
    finished,
    iteration,
    iterations,
    proof,
    replay,
    run,
    saved,
    start,
    step_after,
    table,
    work,
)

STOP_NOW = ev.StopRequested(now=True)
ASKS = ev.CallEnded("completed", Report(done=True, blocked="Which licence?"))
BLOCKED = ev.Stopped(Reason.AGENT_BLOCKED, "The agent asks for a person: Which licence?")

STEPS = {
    "nothing happens before a run": ([CREATED], None),
    "the checks run before any spend": ([CREATED, run()], Check()),
    "then the agent works": ([start()], Call("agent", 1)),
    "a call that was left open is reconciled": ([start(), agent()], ReconcileCall()),
    "the work is saved": ([start(), agent(), SAYS_NOTHING], Save()),
    "new files are checked": ([start(), agent(), SAYS_NOTHING, saved("a")], Check()),
    "the same files are not checked twice": (
        [start(), agent(), SAYS_NOTHING, saved("base")],
        ev.IterationClosed(1),
    ),
    "nor are those of an earlier iteration": (
        [start(), iterations("a", "b"), agent(3), SAYS_NOTHING, saved("a")],
        ev.IterationClosed(3),
    ),
    "a resume checks again, as the user may have fixed something": (
        [start(), iterations("a"), PAUSED, run()],
        Check(),
    ),
    "a restart after a kill does not": ([start(), iterations("a"), run()], Call("agent", 2)),
    "a red iteration closes": ([start(), work(1, "a")], ev.IterationClosed(1)),
    "the next one follows": ([start(), iterations("a")], Call("agent", 2)),
    "the count goes on from another runner's": (
        [replace(CREATED, prior_iterations=4), run(), ev.Checked("base", RED)],
        Call("agent", 5),
    ),
    "an interrupted iteration continues": (
        [start(), agent(), ev.CallEnded("interrupted"), saved("a")],
        Call("agent", 1),
    ),
    "one that timed out is judged": (
        [start(), work(1, "a", ended=ev.CallEnded("timeout"))],
        ev.IterationClosed(1),
    ),
    "so is one that filled its context": (
        [start(), work(1, "a", ended=ev.CallEnded("context_full"))],
        ev.IterationClosed(1),
    ),
    "a question wins over green checks": ([start(), work(1, "a", GREEN, ASKS)], ev.IterationClosed(1)),
    "and blocks the loop": ([start(), iteration(1, "a", GREEN, ASKS)], BLOCKED),
    "it blocks once": (
        [start(), iteration(1, "a", RED, ASKS), BLOCKED, run(), ev.Checked("a", RED)],
        Call("agent", 2),
    ),
    "another stop does not swallow it": (
        [start(), iteration(1, "a", RED, ASKS), PAUSED, run(), ev.Checked("a", RED)],
        BLOCKED,
    ),
    "nothing follows a stop": ([start(), PAUSED], None),
    "nothing follows DONE": ([finished()], None),
    "running a finished loop again spends nothing": ([finished(), run()], None),
}

STOP_REQUESTS = {
    "a plain stop lets the work be checked": (
        [start(), agent(), ev.StopRequested(), SAYS_NOTHING, saved("a")],
        Check(),
    ),
    "and starts no other iteration": ([start(), iterations("a"), ev.StopRequested()], PAUSED),
    "it lets a critic that is ready review": (
        [start(critic="haiku"), claim(), proof(), ev.StopRequested()],
        Call("critic", 1),
    ),
    "it ends the wait for one that is not": (
        [
            start(critic="haiku", retry_backoff=0),
            claim(),
            proof(),
            critic(),
            failure("usage_limit", retry_at=0.5),
            ev.StopRequested(),
        ],
        PAUSED,
    ),
    "stop --now still counts the money": ([start(), agent(), STOP_NOW], ReconcileCall()),
    "and saves the work": ([start(), agent(), STOP_NOW, SAYS_NOTHING], Save()),
    "but does not check it": ([start(), agent(), STOP_NOW, SAYS_NOTHING, saved("a")], PAUSED),
    "Ctrl-C is named": (
        [start(), ev.StopRequested(now=True, signal=2)],
        ev.Stopped(Reason.STOPPED, "Stopped by Ctrl-C.", signal=2),
    ),
    "other signals have their number": (
        [start(), ev.StopRequested(now=True, signal=15)],
        ev.Stopped(Reason.STOPPED, "Stopped by signal 15.", signal=15),
    ),
    "a request does not outlive its run": ([start(), STOP_NOW, run()], Call("agent", 1)),
}


@table(STEPS | STOP_REQUESTS)
def test_the_next_step(history, expected):
    assert step_after(history) == expected


def test_every_attempt_builds_on_one_commit_so_that_an_iteration_leaves_one():
    history = [start(), iterations("a"), agent(2), ev.CallEnded("interrupted"), saved("half"), agent(2)]

    attempt = replay(history).iteration

    assert (attempt.parent, attempt.attempts, attempt.last_closed) == ("commit a", 2, 1)
    assert replay(history, USERS_COMMIT).iteration.parent == "commit theirs"
    assert replay(history, saved("b", rebuilt_on="commit theirs")).iteration.parent == "commit theirs"
    assert replay(history, SAYS_NOTHING, saved("b"), ev.IterationClosed(2)).iteration.last_closed == 2


def test_the_files_that_must_not_change_are_known_after_a_kill():
    assert replay(start(), agent(pins={"goal.md": "digest"}), run()).iteration.pins == {"goal.md": "digest"}


def test_the_iteration_that_finishes_the_loop_is_counted():
    assert replay(finished()).iteration.last_closed == 1


def test_only_the_latest_32_trees_are_remembered():
    history = [start(max_iterations=99), iterations(*map(str, range(33))), agent(34), SAYS_NOTHING]

    assert step_after(history, saved("1")) == ev.IterationClosed(34)
    assert step_after(history, saved("0")) == Check()


@table(
    {
        "nothing at first": ([start()], ""),
        "the agent's tool call": ([start(), agent(), ev.Acted("Edit", "calc.py")], "Edit calc.py"),
        "until its call ends": ([start(), agent(), ev.Acted("Edit", "calc.py"), SAYS_NOTHING], ""),
        "the reason for a wait": ([start(), ev.Waiting(60, "Overloaded")], "Overloaded"),
        "until the wait ends": ([start(), ev.Waiting(60, "Overloaded"), ev.Waited()], ""),
        "or the loop stops": ([start(), ev.Waiting(60, "Overloaded"), PAUSED], ""),
    }
)
def test_the_activity_that_is_shown(history, expected):
    assert replay(history).activity == expected
