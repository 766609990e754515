"""A recipe lists its tasks and chooses one for each iteration. The gate waits until none is open."""

from orbit_loop.core import events as ev
from orbit_loop.core.reasons import Reason
from orbit_loop.core.steps import Call, ChooseTask, ListTasks, Prove, RollBack, Save
from orbit_loop.core.values import Finding
from tests.core.histories import (
    CHANGED_TEST,
    GREEN,
    PAUSED,
    claim,
    iteration,
    iterations,
    refused,
    replay,
    run,
    saved,
    start,
    step_after,
    stop,
    table,
    work,
)

OBJECTION = Finding(Reason.AGENT_BLOCKED, "Every task needs a person.")


def listed(**settings):
    return [start(steered=True, **settings), ev.Surveyed("base", open=2)]


def after_one_task(**settings):
    return [listed(**settings), iteration(1, "a", usd=1), ev.Surveyed("a", done=1, open=1)]


IDLE = [listed(), iterations("base", "base", "base")]
FRESH_START = ev.Directed(4, fresh_start=True)


@table(
    {
        "the tasks are listed first": (start(steered=True), ListTasks()),
        "then one is chosen": (listed(), ChooseTask()),
        "then the agent works": ([listed(), ev.Directed(1)], Call("agent", 1)),
        "new files have them listed again": ([listed(), claim()], ListTasks()),
        "the same files do not": ([listed(), work(1, "base")], ev.IterationClosed(1)),
        "unless child loops did the work": ([listed(delegates=True), work(1, "base")], ListTasks()),
        "an open task keeps the gate shut": (
            [listed(), claim(), ev.Surveyed("a", done=1, open=1)],
            ev.IterationClosed(1),
        ),
        "with none open, it opens": ([listed(), claim(), ev.Surveyed("a", done=2)], Prove()),
        "each iteration has its own choice": ([listed(), ev.Directed(1), iterations("base")], ChooseTask()),
        "a correction is saved": ([listed(), claim(), ev.Corrected("Unticked")], Save()),
        "and its result is listed": (
            [listed(), claim(), ev.Corrected("Unticked"), saved("b"), ev.Checked("b", GREEN)],
            ListTasks(),
        ),
        "one that cannot be saved is not made again": (
            [listed(), claim(), ev.Corrected("Unticked"), saved("a")],
            ev.IterationClosed(1),
        ),
        "nor is its iteration closed twice": (
            [listed(), claim(), ev.Corrected("Unticked"), saved("a"), ev.IterationClosed(1)],
            ListTasks(),
        ),
        "a recipe can object to going on": (
            [listed(), ev.Directed(1, objection=OBJECTION)],
            ev.Stopped(Reason.AGENT_BLOCKED, "Every task needs a person."),
        ),
        "a stall holds for a recipe too": ([IDLE, ev.Directed(4)], stop(Reason.CONVERGENCE_STALL)),
        "unless it starts afresh": ([IDLE, FRESH_START], Call("agent", 4)),
        "which forgives no strike": (
            [listed(), refused(3, CHANGED_TEST, "base"), FRESH_START, refused(4, CHANGED_TEST, "base")],
            stop(Reason.PROTECTED_CHANGED),
        ),
        "and no broken check": (
            [
                listed(),
                iteration(1, "good", GREEN),
                iterations("a", "b", first=2),
                FRESH_START,
                iteration(4, "c"),
                ev.Surveyed("c", open=1),
            ],
            RollBack("check", "commit good"),
        ),
        "a stop says what is left": (
            [after_one_task(max_iterations=1), ev.Directed(2, unresolved=" One is open.")],
            ev.Stopped(Reason.MAX_ITERATIONS, "Reached the limit of 1 iteration. One is open."),
        ),
        "a task that fits the budget starts": (
            [after_one_task(budget=3), ev.Directed(2, expected_usd=2)],
            Call("agent", 2),
        ),
        "one that does not fit does not": (
            [after_one_task(budget=3), ev.Directed(2, expected_usd=2.5)],
            ev.Stopped(
                Reason.USD_PER_RUN_CAP, "The next round is projected to cost $2.50, and $2.00 is left for it."
            ),
        ),
        "it has a whole iteration's cap": (
            [after_one_task(iteration_budget=2), ev.Directed(2, expected_usd=2)],
            Call("agent", 2),
        ),
        "and no more": (
            [after_one_task(iteration_budget=2), ev.Directed(2, expected_usd=2.5)],
            stop(Reason.USD_PER_RUN_CAP),
        ),
    }
)
def test_the_next_step(history, expected):
    assert step_after(history) == expected


def test_a_recipe_finds_its_state_and_its_tasks_after_a_resume():
    state = replay(after_one_task(), ev.RecipeStateSaved('{"round": 1}'), PAUSED, run(steered=True))

    assert (state.recipe_state, state.tasks.total) == ('{"round": 1}', 2)
