"""When the gate opens, what it takes to pass it, and how many rejections stop the loop."""

from msgspec.structs import replace

from orbit_loop.core import events as ev
from orbit_loop.core.reasons import Reason
from orbit_loop.core.steps import Call, Check, Prove
from orbit_loop.core.values import CheckResult, Criterion, Finding
from tests.core.histories import (
    CHANGED_TEST,
    CREATED,
    GREEN,
    PAUSED,
    PLACEHOLDER,
    RED,
    SAYS_DONE,
    STEERED,
    USERS_COMMIT,
    claim,
    critic,
    finished,
    iteration,
    iterations,
    proof,
    refused,
    replay,
    review,
    run,
    saved,
    start,
    step_after,
    table,
    work,
)

FAILS_FRESH = Finding(Reason.VALIDATOR_GAP, "It fails in a fresh checkout.")
REJECTION = Finding(Reason.CRITIC_REJECTED, "The critic rejected the work: It is hard-coded.", "critic a")
CLAIMED = [start(), claim()]
UNDER_REVIEW = [start(critic="haiku"), claim(), proof()]
DISPUTED = [start(), iterations("a"), work(2, "a", RED, SAYS_DONE)]
NEW_GOAL = run(goal_digest="new", gate_digest="new")
NEW_CHECKS = run(gate_digest="new")


def blocked_by(finding):
    return ev.Stopped(finding.reason, finding.detail, finding)


def rejected_by_critic(times):
    again = [
        [claim(number), ev.Rejected(REJECTION), ev.IterationClosed(number)] for number in range(2, times + 1)
    ]
    return [UNDER_REVIEW, review("reject"), ev.Rejected(REJECTION), ev.IterationClosed(1), again]


HELD = [start(), refused(1, CHANGED_TEST), refused(2, CHANGED_TEST), blocked_by(CHANGED_TEST)]
# The gate opened only because no iteration was left.
UNCLAIMED = [
    start(max_iterations=1),
    work(1, "a", GREEN),
    proof(finding=CHANGED_TEST),
    ev.Rejected(CHANGED_TEST),
    ev.IterationClosed(1),
]

OPENING = {
    "green and DONE open it": (CLAIMED, Prove()),
    "DONE with a red check does not": ([start(), work(1, "a", RED, SAYS_DONE)], ev.IterationClosed(1)),
    "nor with one red check of two": (
        [start(), work(1, "a", (*GREEN, CheckResult("lint", 1)), SAYS_DONE)],
        ev.IterationClosed(1),
    ),
    "nor with a check that timed out": (
        [start(), work(1, "a", (CheckResult("check", None),), SAYS_DONE)],
        ev.IterationClosed(1),
    ),
    "nor with no results": ([start(), work(1, "a", (), SAYS_DONE)], ev.IterationClosed(1)),
    "green alone does not": ([start(), work(1, "a", GREEN)], ev.IterationClosed(1)),
    "green and no more changes do": ([start(), iteration(1, "a", GREEN), work(2, "a", GREEN)], Prove()),
    "two green iterations do not": (
        [start(), iteration(1, "a", GREEN), work(2, "b", GREEN)],
        ev.IterationClosed(2),
    ),
    "nor once the second has closed": ([start(), iterations("a", "b", results=GREEN)], Call("agent", 3)),
    "three do": ([start(), iterations("a", "b", results=GREEN), work(3, "c", GREEN)], Prove()),
    "if they are in a row": (
        [start(), iterations("a", "b", results=GREEN), iteration(3, "c"), work(4, "d", GREEN)],
        ev.IterationClosed(4),
    ),
    "green in the last iteration does": ([start(max_iterations=1), work(1, "a", GREEN)], Prove()),
    "so does green with no money left": ([start(budget=1), work(1, "a", GREEN, usd=1)], Prove()),
    "an old red result that the agent disputes gets a second look": (DISPUTED, Prove()),
    "which can finish the loop": ([DISPUTED, proof()], ev.Done("commit a")),
    "but only one look": (
        [
            DISPUTED,
            ev.GateRan("commit a", FAILS_FRESH, RED),
            ev.Rejected(FAILS_FRESH),
            ev.IterationClosed(2),
            work(3, "a", RED, SAYS_DONE),
        ],
        ev.IterationClosed(3),
    ),
    "a claim about an earlier goal does not": (
        [finished(), NEW_GOAL, ev.Checked("a", GREEN)],
        Call("agent", 2),
    ),
    "the user's commit on a finished loop is proved with no agent": (
        [
            start(),
            iteration(1, "a", GREEN),
            iteration(2, "b", GREEN),
            ev.Done("commit b"),
            USERS_COMMIT,
            run(),
            ev.Checked("theirs", GREEN),
        ],
        Prove(),
    ),
    "unless it is red": ([finished(), USERS_COMMIT, run(), ev.Checked("theirs", RED)], Call("agent", 2)),
    "on an unfinished loop the agent goes on from it": (
        [start(), iterations("a"), USERS_COMMIT, ev.Checked("theirs", GREEN)],
        Call("agent", 2),
    ),
    "new checks do not open it for work that was never claimed": (
        [start(), iterations("a"), NEW_CHECKS, ev.Checked("a", GREEN)],
        Call("agent", 2),
    ),
}

PASSING = {
    "with no critic, the proof is enough": ([CLAIMED, proof()], ev.Done("commit a")),
    "a finding rejects the work": ([CLAIMED, proof(finding=PLACEHOLDER)], ev.Rejected(PLACEHOLDER)),
    "before the critic is paid": (
        [start(critic="haiku"), claim(), proof(finding=PLACEHOLDER)],
        ev.Rejected(PLACEHOLDER),
    ),
    "a rejection closes the iteration": (
        [CLAIMED, proof(finding=PLACEHOLDER), ev.Rejected(PLACEHOLDER)],
        ev.IterationClosed(1),
    ),
    "the critic comes last": (UNDER_REVIEW, Call("critic", 1)),
    "its approval finishes the loop": ([UNDER_REVIEW, review("approve")], ev.Done("commit a")),
    "its rejection does not": ([UNDER_REVIEW, review("reject")], ev.Rejected(REJECTION)),
    "an interrupted review is made again": (
        [UNDER_REVIEW, critic(), ev.CallEnded("interrupted")],
        Call("critic", 1),
    ),
    "the same commit is reviewed once": ([rejected_by_critic(1), claim(2)], ev.Rejected(REJECTION)),
    "a new commit is proved again": ([rejected_by_critic(1), claim(2, "b")], Prove()),
    "and reviewed again": ([rejected_by_critic(1), claim(2, "b"), proof("b")], Call("critic", 2)),
    "a finding in the diff stands while the commit does": (
        [start(), refused(1, PLACEHOLDER), claim(2)],
        ev.Rejected(PLACEHOLDER),
    ),
    "a check that failed gets another try": ([start(), refused(1, FAILS_FRESH), claim(2)], Prove()),
    "new checks void the results": ([CLAIMED, proof(), NEW_CHECKS], Check(for_gate=True)),
    "and the proof": ([CLAIMED, proof(), NEW_CHECKS, ev.Checked("a", GREEN)], Prove()),
}

STRIKES = {
    "one changed test is a warning": ([start(), refused(1, CHANGED_TEST)], Call("agent", 2)),
    "two block": (
        [start(), refused(1, CHANGED_TEST), refused(2, CHANGED_TEST, "b")],
        blocked_by(CHANGED_TEST),
    ),
    "two placeholders are warnings": (
        [start(), refused(1, PLACEHOLDER), refused(2, PLACEHOLDER, "b")],
        Call("agent", 3),
    ),
    "three block": (
        [start(), [refused(number, PLACEHOLDER) for number in (1, 2, 3)]],
        blocked_by(PLACEHOLDER),
    ),
    "three failures in a fresh checkout block with nothing to approve": (
        [start(), [refused(number, FAILS_FRESH) for number in (1, 2, 3)]],
        ev.Stopped(Reason.VALIDATOR_GAP, "It fails in a fresh checkout."),
    ),
    "two rejections by the critic are warnings": (rejected_by_critic(2), Call("agent", 3)),
    "the third blocks": (rejected_by_critic(3), blocked_by(REJECTION)),
    "each kind has its own count": (
        [start(), refused(1, PLACEHOLDER), refused(2, PLACEHOLDER), refused(3, CHANGED_TEST, "b")],
        Call("agent", 4),
    ),
    "a resume keeps the count": (
        [start(), refused(1, CHANGED_TEST), PAUSED, run(), refused(2, CHANGED_TEST)],
        blocked_by(CHANGED_TEST),
    ),
    "steering past a block starts it again": (
        [HELD, STEERED, run(), refused(3, CHANGED_TEST)],
        Call("agent", 4),
    ),
}

APPROVALS = {
    "approved work is proved with no further iteration": ([HELD, ev.Approved(CHANGED_TEST), run()], Prove()),
    "even if the agent never said DONE": ([UNCLAIMED, ev.Approved(CHANGED_TEST), run()], Prove()),
    "an approval never excuses a red check": (
        [HELD, ev.Approved(CHANGED_TEST), NEW_CHECKS, ev.Checked("a", RED)],
        Call("agent", 3),
    ),
    "a person overrules the critic at no cost": (
        [rejected_by_critic(3), blocked_by(REJECTION), ev.Approved(REJECTION), run(critic="haiku")],
        ev.Done("commit a"),
    ),
    "for those files only": (
        [rejected_by_critic(1), ev.Approved(REJECTION), claim(2, "b"), proof("b"), review("reject", 2)],
        ev.Rejected(replace(REJECTION, fingerprint="critic b")),
    ),
    "a finding that was approved during another stop does not block again": (
        [HELD[:-1], PAUSED, ev.Approved(CHANGED_TEST), run(), ev.Checked("a", GREEN)],
        Prove(),
    ),
    "--unprotect has the same work judged again": ([HELD, NEW_CHECKS, ev.Checked("a", GREEN)], Prove()),
    "claimed or not": ([UNCLAIMED, NEW_CHECKS, ev.Checked("a", GREEN)], Prove()),
    "so does a fix that the user commits": (
        [HELD, USERS_COMMIT, run(), ev.Checked("theirs", GREEN)],
        Prove(),
    ),
    "a plain resume does not": (
        [start(), refused(1, PLACEHOLDER), PAUSED, run(), ev.Checked("a", GREEN)],
        Call("agent", 2),
    ),
}


@table(OPENING)
def test_when_the_gate_opens(history, expected):
    assert step_after(history) == expected


@table(PASSING)
def test_what_passes_the_gate(history, expected):
    assert step_after(history) == expected


@table(STRIKES)
def test_how_many_rejections_block(history, expected):
    assert step_after(history) == expected


@table(APPROVALS)
def test_what_follows_a_persons_answer(history, expected):
    assert step_after(history) == expected


@table(
    {
        "nothing before the gate": (CLAIMED, None),
        "the finding that blocked": (HELD, CHANGED_TEST),
        "a finding that has yet to block": ([start(), refused(1, PLACEHOLDER), PAUSED], PLACEHOLDER),
        "the stop's own finding comes first": (
            [start(), refused(1, PLACEHOLDER), blocked_by(CHANGED_TEST)],
            CHANGED_TEST,
        ),
        "never a failing check": ([start(), refused(1, FAILS_FRESH)], None),
        "nothing twice": ([HELD, ev.Approved(CHANGED_TEST)], None),
        "nothing about an earlier commit": ([start(), refused(1, PLACEHOLDER), work(2, "b")], None),
        "nothing once the loop is DONE": ([start(), refused(1, PLACEHOLDER), ev.Done("commit a")], None),
    }
)
def test_what_can_be_approved(history, expected):
    assert replay(history).approvable == expected


def test_a_flaky_check_is_remembered_once():
    flaky = replace(FAILS_FRESH, flaky="check")

    state = replay(start(), refused(1, FAILS_FRESH), refused(2, flaky), refused(3, flaky))

    assert state.checks.flaky == ["check"]


def test_a_second_look_that_passes_replaces_the_red_result():
    assert replay(DISPUTED, proof()).results == GREEN


@table(
    {
        "before its checks have run": ([CREATED, run()], "PENDING"),
        "when they fail": (start(), "FAIL"),
        "when they pass": (CLAIMED, "PASS"),
        "when the files have changed since": ([CLAIMED, saved("b")], "PENDING"),
        "when they fail in the fresh checkout": ([CLAIMED, ev.GateRan("commit a", FAILS_FRESH, RED)], "FAIL"),
        "when the gate did not get to them": ([CLAIMED, ev.GateRan("commit a", PLACEHOLDER)], "PASS"),
    }
)
def test_the_result_of_a_criterion(history, expected):
    state = replay(history)

    assert state.result_of(Criterion("AC1", "It works.", ("check",))) == expected
    assert state.result_of(Criterion("AC2", "It reads well.")) == "SKIP"
