"""Findings that a person can accept: sent back once at most, and then the work is finished."""

from msgspec.structs import replace

from orbit_loop.core import events as ev
from orbit_loop.core import review as rules
from orbit_loop.core.decide import after_approval
from orbit_loop.core.reasons import Reason
from orbit_loop.core.steps import Call, Check, Prove
from orbit_loop.core.values import Evidence, Finding, Proof, Report, Verdict
from tests.core.histories import (
    CHANGED_TEST,
    GREEN,
    PAUSED,
    PLACEHOLDER,
    SAYS_DONE,
    SAYS_NOTHING,
    STEERED,
    USERS_COMMIT,
    agent,
    claim,
    critic,
    iteration,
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

UNPROVED = Finding(Reason.UNPROVED, "Nothing proves it.", "unproved a")
WEAKENED = replace(CHANGED_TEST, must_fix=True)
DECLARES = ev.CallEnded("completed", Report(done=True, review="The format changed."))


def found(*parts, tree="a"):
    return ev.GateRan(f"commit {tree}", None, GREEN, for_review=parts)


def together(*parts, tree="a"):
    detail = "\n\n".join(part.detail for part in parts)
    return Finding(parts[0].reason, detail, f"review {tree}", parts=parts)


def finished(*parts, tree="a"):
    findings = together(*parts, tree=tree)
    return ev.Stopped(findings.reason, findings.detail, findings, finished=True)


def sent_back(*parts, **settings):
    return [start(**settings), claim(), found(*parts), ev.Rejected(together(*parts)), ev.IterationClosed(1)]


def declared(*parts, **settings):
    return [start(**settings), work(1, "a", GREEN, DECLARES), found(*parts)]


WAITING = [declared(CHANGED_TEST, PLACEHOLDER), finished(CHANGED_TEST, PLACEHOLDER)]
APPROVED = ev.Approved(together(CHANGED_TEST, PLACEHOLDER))
UNPUBLISHED = ev.StepFailed("remote", "HTTP 502", "publish")


@table(
    {
        "all go back at once, the gravest first": (
            [start(), claim(), found(PLACEHOLDER, UNPROVED, CHANGED_TEST)],
            ev.Rejected(together(CHANGED_TEST, UNPROVED, PLACEHOLDER)),
        ),
        "before the critic is paid": (
            [start(critic="haiku"), claim(), found(UNPROVED)],
            ev.Rejected(together(UNPROVED)),
        ),
        "the agent gets an iteration": (sent_back(UNPROVED), Call("agent", 2)),
        "but only one": ([sent_back(PLACEHOLDER), claim(2)], finished(PLACEHOLDER)),
        "whatever it says, if it changes nothing": (
            [sent_back(UNPROVED, baseline=GREEN, critic="haiku"), work(2, "a", GREEN, SAYS_NOTHING)],
            Call("critic", 2),
        ),
        "nor a second for another finding of that kind": (
            [
                sent_back(UNPROVED),
                claim(2, "b"),
                found(replace(UNPROVED, fingerprint="unproved b"), tree="b"),
            ],
            finished(replace(UNPROVED, fingerprint="unproved b"), tree="b"),
        ),
        "a new kind goes back too": (
            [sent_back(UNPROVED), claim(2, "b"), found(UNPROVED, PLACEHOLDER, tree="b")],
            ev.Rejected(together(UNPROVED, PLACEHOLDER, tree="b")),
        ),
        "work that is put right is DONE": (
            [sent_back(UNPROVED), claim(2, "b"), found(tree="b")],
            ev.Done("commit b"),
        ),
        "a declared finding does not go back": (declared(CHANGED_TEST), finished(CHANGED_TEST)),
        "even if it was declared in an earlier iteration": (
            [
                start(),
                iteration(1, "x", ended=ev.CallEnded("completed", Report(review="It must change."))),
                claim(2),
                found(CHANGED_TEST),
            ],
            finished(CHANGED_TEST),
        ),
        "but not for an earlier goal": (
            [WAITING, run(goal_digest="new", gate_digest="new"), claim(2), found(UNPROVED)],
            ev.Rejected(together(UNPROVED)),
        ),
        "a declaration with no finding is DONE": (declared(), ev.Done("commit a")),
        "nothing goes back with no iteration left": (
            [start(max_iterations=1), claim(), found(UNPROVED)],
            finished(UNPROVED),
        ),
        "or no money": (
            [start(budget=1), work(1, "a", GREEN, SAYS_DONE, 1), found(UNPROVED)],
            finished(UNPROVED),
        ),
        "or over the user's own commit": (
            [
                start(),
                claim(),
                found(),
                ev.Done("commit a"),
                USERS_COMMIT,
                run(),
                ev.Checked("theirs", GREEN),
                found(UNPROVED, tree="theirs"),
            ],
            finished(UNPROVED, tree="theirs"),
        ),
        "the critic still reviews": (declared(CHANGED_TEST, critic="haiku"), Call("critic", 1)),
        "its approval finishes the work": (
            [declared(CHANGED_TEST, critic="haiku"), review("approve")],
            finished(CHANGED_TEST),
        ),
        "its rejection does not": (
            [declared(CHANGED_TEST, critic="haiku"), review("reject")],
            ev.Rejected(
                Finding(Reason.CRITIC_REJECTED, "The critic rejected the work: It is hard-coded.", "critic a")
            ),
        ),
        "no declaration excuses a failing test that was weakened": (
            [start(), work(1, "a", GREEN, DECLARES), ev.GateRan("commit a", WEAKENED, GREEN)],
            ev.Rejected(WEAKENED),
        ),
        "which blocks with nothing to approve": (
            [start(), refused(1, WEAKENED), refused(2, WEAKENED)],
            ev.Stopped(Reason.PROTECTED_CHANGED, WEAKENED.detail),
        ),
        "a plain run leaves it waiting": ([WAITING, run()], None),
        "steering gives the agent an iteration": (
            [WAITING, STEERED, run(), ev.Checked("a", GREEN)],
            Call("agent", 2),
        ),
        "--refactor has the same work judged again": (
            [WAITING, run(gate_digest="new")],
            Check(for_gate=True),
        ),
        "with no agent": ([WAITING, run(gate_digest="new"), ev.Checked("a", GREEN)], Prove()),
        "what was approved is not found again": (
            [WAITING, APPROVED, STEERED, run(), claim(2, "b"), found(PLACEHOLDER, UNPROVED, tree="b")],
            finished(UNPROVED, tree="b"),
        ),
        "a kill after the approval costs nothing": ([WAITING, APPROVED, run()], ev.Done("commit a")),
        "a claim goes straight to the fresh checkout": (
            [start(), agent(), SAYS_DONE, saved("a")],
            Check(for_gate=True),
        ),
        "other work is checked in the worktree": ([start(), agent(), SAYS_NOTHING, saved("a")], Check()),
    }
)
def test_what_follows_a_finding_for_review(history, expected):
    assert step_after(history) == expected


def test_finished_work_needs_review_and_ends_its_iteration():
    state = replay(WAITING)

    assert (state.status, state.is_finished, state.done) == ("needs review", True, None)
    assert (state.iteration.phase, state.approvable) == ("closed", together(CHANGED_TEST, PLACEHOLDER))
    assert ev.ends_iteration(state.stop) and not ev.ends_iteration(PAUSED)


def test_a_draft_that_cannot_be_published_still_needs_review():
    stop = step_after(WAITING, UNPUBLISHED)

    state = replay(WAITING, UNPUBLISHED, stop)
    assert "HTTP 502" in stop.detail and CHANGED_TEST.detail in stop.detail and not ev.ends_iteration(stop)
    assert (state.status, state.approvable) == ("needs review", together(CHANGED_TEST, PLACEHOLDER))


@table(
    {
        "finished work is DONE": ([WAITING, APPROVED], ev.Done("commit a")),
        "not with steering that the agent has yet to see": ([WAITING, STEERED, APPROVED], None),
        "not before the critic has reviewed it": (
            [sent_back(UNPROVED, critic="haiku"), PAUSED, ev.Approved(together(UNPROVED))],
            None,
        ),
        "not with other findings open": ([WAITING, ev.Approved(CHANGED_TEST)], None),
        "not with no approval": (WAITING, None),
    }
)
def test_what_an_approval_alone_brings(history, expected):
    assert after_approval(replay(history)) == expected


def test_only_the_tests_that_orbit_saw_fail_count_as_evidence():
    verdict = Verdict(
        "approve", "", evidence=(Evidence("AC1", ("real", "made up")), Evidence("AC2", ("made up",)))
    )
    gate = ev.GateRan("commit a", None, GREEN, proof=Proof(("real", "other"), 2))

    state = replay(start(critic="haiku"), claim(), gate, critic(), ev.CallEnded("completed", verdict=verdict))

    assert (rules.tests_for(state, "AC1"), rules.tests_for(state, "AC2")) == (["real"], [])
    assert rules.unverified_tests(state) == ["made up"]


def test_the_critics_verdict_outlives_the_commit_that_it_was_about():
    gate = replay(start(critic="haiku"), claim(), found(), review("reject"), claim(2, "b")).gate

    assert (gate.verdict, gate.earlier_verdict.verdict) == (None, "reject")


def test_a_verdict_of_any_size_is_kept_short_and_plain():
    text = "\x1b[31mword\n" * 1000
    huge = Verdict("approve", text, (" ", *[text] * 99), (Evidence(text, (text,) * 99),) * 999)

    kept = rules.bounded(huge)

    assert (len(kept.reason), len(kept.concerns), len(kept.concerns[0])) == (2000, 9, 500)
    first = kept.evidence[0]
    assert (len(kept.evidence), len(first.criterion), len(first.tests), len(first.tests[0])) == (
        100,
        200,
        10,
        300,
    )
    assert kept.verdict == "approve" and kept.reason.startswith("word word")
