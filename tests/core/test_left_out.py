"""Work that is kept out of the commit, and what the agent is told in its next prompt."""

from orbit_loop.core import events as ev
from orbit_loop.core.reasons import Reason
from orbit_loop.core.steps import Adopt, Call, Prove
from orbit_loop.core.values import Finding, Report
from tests.core.histories import (
    GREEN,
    RED,
    SAYS_DONE,
    SAYS_NOTHING,
    STEERED,
    agent,
    failure,
    iteration,
    replay,
    run,
    saved,
    start,
    step_after,
    table,
)

OUT_OF_SCOPE = Finding(Reason.COMMIT_SCOPE_RISK, "It wrote outside the scope.")
CLASH = Finding(Reason.COMMIT_SCOPE_RISK, "Another loop changes calc.py.")
DRIFT = Finding(Reason.GOAL_DRIFT, "goal.md changed.", fingerprint="goal", commit="commit kept")
DRIFTED = ev.Stopped(Reason.GOAL_DRIFT, "goal.md changed.", DRIFT)
SECRET = {".env": "a secret"}


def claim_with(number, tree, **fields):
    return [agent(number), SAYS_DONE, saved(tree, **fields), ev.Checked(tree, GREEN)]


WARNED = [start(), claim_with(1, "a", finding=OUT_OF_SCOPE), ev.IterationClosed(1)]
SET_ASIDE = [start(), agent(), SAYS_DONE, saved("base", finding=DRIFT), ev.IterationClosed(1)]
APPROVED = [SET_ASIDE, DRIFTED, ev.Approved(DRIFT), run()]


@table(
    {
        "a first breach of the scope is a warning, and opens no gate": (WARNED, Call("agent", 2)),
        "a second blocks": (
            [WARNED, claim_with(2, "b", finding=OUT_OF_SCOPE), ev.IterationClosed(2)],
            ev.Stopped(Reason.COMMIT_SCOPE_RISK, "It wrote outside the scope."),
        ),
        "a clash with another loop blocks at once": (
            [start(), claim_with(1, "a", clash=CLASH), ev.IterationClosed(1)],
            ev.Stopped(Reason.COMMIT_SCOPE_RISK, "Another loop changes calc.py."),
        ),
        "so does a changed goal": (SET_ASIDE, DRIFTED),
        "whose iteration gets no other attempt": (
            [start(), agent(), failure("crash"), saved("base", finding=DRIFT)],
            ev.IterationClosed(1),
        ),
        "an approval brings that work back": (APPROVED, Adopt("commit kept")),
        "and the agent's claim about it stands": (
            [APPROVED, ev.TipMoved("commit kept", "kept", "approved"), ev.Checked("kept", GREEN)],
            Prove(),
        ),
        "steering goes on without it": (
            [SET_ASIDE, DRIFTED, STEERED, run(), ev.Checked("base", RED)],
            Call("agent", 2),
        ),
        "the agent hears of a file that was set aside before the gate opens": (
            [start(), claim_with(1, "a", set_aside=SECRET)],
            ev.IterationClosed(1),
        ),
        "once": (
            [
                start(),
                claim_with(1, "a", set_aside=SECRET),
                ev.IterationClosed(1),
                claim_with(2, "a", set_aside=SECRET),
            ],
            Prove(),
        ),
        "and only if an iteration is left": (
            [start(max_iterations=1), claim_with(1, "a", set_aside=SECRET)],
            Prove(),
        ),
    }
)
def test_the_next_step(history, expected):
    assert step_after(history) == expected


def test_what_was_left_out_is_listed_until_it_is_committed():
    first = saved("a", set_aside={".env": "a secret", "big": "too large"}, installed=(".venv/", "vendor/"))

    state = replay(start(), first, saved("b", changed=("big", "vendor/lib.py")))

    assert (state.set_aside, state.installed) == (SECRET, [".venv/"])


def test_only_the_latest_hundred_are_listed():
    names = [f"{number}/" for number in range(250)]

    state = replay(start(), saved("a", set_aside=dict.fromkeys(names, "why"), installed=tuple(names)))

    assert list(state.set_aside) == state.installed == names[150:]


@table(
    {
        "each notice once": (
            [saved("a", notices=("One",)), saved("b", notices=("One", "Two"))],
            ["One", "Two"],
        ),
        "the latest ten": ([saved("a", notices=tuple("abcdefghijkl"))], list("cdefghijkl")),
        "a rollback": ([ev.TipMoved("commit a", "a", "rollback", "Rolled back")], ["Rolled back"]),
        "a recipe's correction": ([ev.Corrected("Unticked"), ev.Corrected("")], ["Unticked"]),
        "again after a call that failed": (
            [ev.Corrected("Unticked"), agent(), failure("crash")],
            ["Unticked"],
        ),
        "but not after one that ended": ([ev.Corrected("Unticked"), agent(), SAYS_NOTHING], []),
    }
)
def test_the_agent_is_told_of(history, expected):
    assert replay(start(), history).inbox.notices == expected


def test_the_agent_gets_its_latest_notes_and_five_summaries():
    reports = [Report(summary=f"Did {letter}", notes=f"Mind {letter}") for letter in "abcdefg"] + [Report()]
    history = [
        iteration(number, "a", ended=ev.CallEnded("completed", report))
        for number, report in enumerate(reports, 1)
    ]

    inbox = replay(start(), history).inbox

    assert inbox.summaries == ["3: Did c", "4: Did d", "5: Did e", "6: Did f", "7: Did g"]
    assert inbox.notes == "Mind g"
