"""Whatever the children and however they end, the scheduler keeps its rules and comes to an end."""

from itertools import combinations

from hypothesis import given, settings
from hypothesis import strategies as st

from orbit_loop.core import events as ev
from orbit_loop.core import schedule
from orbit_loop.core.fold import fold
from orbit_loop.core.steps import StartChild
from orbit_loop.core.values import ChildSpec
from tests.core.histories import replay, start

SELDOM = st.sampled_from([False, False, False, True])


@st.composite
def queues(draw):
    """Children in any order, with no cycle among their prerequisites."""
    names = "abcde"[: draw(st.integers(1, 5))]
    after = dict.fromkeys(names, ())
    overlaps = dict.fromkeys(names, ())
    for earlier, later in combinations(names, 2):
        if draw(SELDOM):
            after[later] += (earlier,)
        if draw(SELDOM):
            overlaps[earlier] += (later,)
            overlaps[later] += (earlier,)
    children = [ChildSpec(name, after[name], overlaps[name], is_done=draw(SELDOM)) for name in names]
    return tuple(draw(st.permutations(children)))


@settings(max_examples=100)
@given(queues(), st.integers(1, 3), st.sampled_from([2, 4, 100]), st.data())
def test_order_scopes_jobs_and_the_cap_hold_to_the_end(queue, jobs, budget, data):
    state = replay(start(budget=budget), ev.ChildrenQueued(queue, jobs))
    waiting, running, done, paid = list(queue), [], set(), 0

    def may_start(child):
        return (
            len(running) < jobs
            and done.issuperset(child.after)
            and not any(name in running for name in child.overlaps)
            and (paid < budget or child.is_done)
        )

    for _ in range(2 * len(queue)):  # each child starts once and ends once
        step = schedule.next_step(state, elapsed=0)
        ready = [child for child in waiting if may_start(child)]
        if isinstance(step, StartChild):
            assert ready and step.name == ready[0].name
            waiting.remove(ready[0])
            running.append(step.name)
            fold(state, ev.ChildStarted(step.name))
        elif step:
            assert running and not ready
            name = data.draw(st.sampled_from(running))
            usd = data.draw(st.integers(0, 2))
            exit_code = data.draw(st.sampled_from([0, 0, 0, 3, 4]))
            running.remove(name)
            paid += usd
            if exit_code == 0:
                done.add(name)
            fold(state, ev.Spent(name, usd))
            fold(state, ev.ChildEnded(name, exit_code))

    assert schedule.next_step(state, elapsed=0) is None
    assert not running and not any(may_start(child) for child in waiting)
    assert isinstance(schedule.conclusion(state, elapsed=0), ev.Done) == (len(done) == len(queue))
