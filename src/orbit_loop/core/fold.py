"""Apply one event to the state. Replaying a journal through `fold` is all that resuming needs.

The events of a paid call are in `fold_calls`, and those of the checks and the gate in `fold_gate`.
"""

from msgspec.structs import replace

from orbit_loop.core import convergence, fold_calls, fold_gate, status
from orbit_loop.core import events as ev
from orbit_loop.core.premises import agent_changed
from orbit_loop.core.reasons import STOPS, Reason, Status
from orbit_loop.core.state import Child, Inbox, Iteration, RetryState, State, Trend

SUMMARIES_KEPT = 5
NOTICES_KEPT = 10
ROLLBACKS_KEPT = 10
SET_ASIDE_KEPT = 100


def fold(state: State, event: ev.Event) -> None:
    _advance_clock(state, event)
    lifted = status.lifts_stop(state, event)
    state.gate.admission = fold_gate.admission_after(state, event)
    if lifted and isinstance(event, ev.RunStarted | ev.Steered):
        state.checks.by_tree = {}  # the user may have fixed something that a check depends on
    _apply(state, event)
    status.advance(state, event, lifted=lifted)


def _apply(state: State, event: ev.Event) -> None:
    match event:
        # A run begins and ends.
        case ev.LoopCreated():
            _created(state, event)
        case ev.RunStarted():
            _run_started(state, event)
        case ev.FellBack():
            state.run = replace(state.run, fallback=event.why)
        case ev.StepFailed() | ev.BranchRewritten():
            state.failure = event
        case ev.Stopped():
            _stopped(state, event)
        case ev.Done():
            state.done = event
            state.gate.finding = None
            state.iteration.phase = "closed"

        # A call.
        case ev.CallStarted():
            fold_calls.started(state, event)
        case ev.SessionOpened() if state.call and state.call.role == "agent":
            state.iteration.session = event.session
        case ev.Spent():
            fold_calls.spent(state, event)
        case ev.PoolRead():
            state.spend.others_usd = event.others_usd
        case ev.Acted():
            state.activity = f"{event.tool} {event.detail}"
            state.tool_executions += 1
        case ev.CallEnded():
            fold_calls.ended(state, event)
        case ev.ServiceDown():
            fold_calls.service_down(state, event)
        case ev.Waiting():
            state.activity = event.why
        case ev.Waited():
            state.retry.retry_at = 0
            state.activity = ""

        # The work is saved and judged.
        case ev.Saved():
            _saved(state, event)
        case ev.TipMoved():
            _tip_moved(state, event)
        case ev.Checked():
            fold_gate.checked(state, event)
        case ev.GateRan():
            fold_gate.ran(state, event)
        case ev.Rejected():
            fold_gate.rejected(state, event.finding)
        case ev.IterationClosed():
            _iteration_closed(state)

        # A recipe answers.
        case ev.Surveyed():
            if event.done > state.tasks.done:
                state.trend.outcomes = []  # that is progress, whatever the tests say
            state.tasks = event
        case ev.Corrected():
            state.iteration.unsaved = True
            state.iteration.corrected_tree = state.tree
            _tell_agent(state, event.notice)
        case ev.Directed():
            _task_chosen(state, event)
        case ev.RecipeStateSaved():
            state.recipe_state = event.json

        # Child loops.
        case ev.ChildrenQueued():
            _children_queued(state, event)
        case ev.ChildStarted():
            state.children.by_name[event.name].phase = "running"
        case ev.ChildEnded():
            child = state.children.by_name[event.name]
            child.phase = "ended"
            child.ending = event
            state.spend.complete &= event.metered
        case ev.ChildIntegrated() if event.name in state.children.by_name:
            state.children.by_name[event.name].integrated_as = event.commit

        # A person acts.
        case ev.StopRequested():
            state.stop_request = event
        case ev.Steered():
            _steered(state, event)
        case ev.Approved():
            fold_gate.approved(state, event)
        case ev.Merged():
            state.merged = event
        case ev.EffectDone():
            state.effects[event.kind] = event
        case ev.Cleaned():
            _cleaned(state)
        case ev.Recovered():
            _recovered(state)


def _advance_clock(state: State, event: ev.Event) -> None:
    passed = max(event.elapsed - state.elapsed, 0)
    state.at = event.at
    state.elapsed += passed
    if state.call:
        state.spend.paid_seconds += passed
        if state.call.role == "agent":
            state.iteration.seconds += passed


def _created(state: State, event: ev.LoopCreated) -> None:
    """Start, or start again after `orbit clean`. Money and time stay spent."""
    fresh = State(
        event,
        at=state.at,
        elapsed=state.elapsed,
        base=event.base,
        reference=event.base,
        tip=event.base,
        tree=event.tree,
        iteration=Iteration(event.prior_iterations),
        inbox=Inbox(steering=state.inbox.steering),
        spend=state.spend,
    )
    for name in State.__struct_fields__:
        setattr(state, name, getattr(fresh, name))


def _run_started(state: State, event: ev.RunStarted) -> None:
    old = state.run
    if event.plan.gate_digest != old.plan.gate_digest:
        fold_gate.judge_again(state, event.plan)
    state.run = event
    state.stop_request = None
    state.spend.next_request = {}
    if state.retry.is_permanent:
        state.retry = RetryState()  # a new run is the user's word that it is fixed

    now, before = event.premises, old.premises
    if agent_changed(before, now):
        state.spend.recalibrate()
        state.trend.idle = state.trend.flat = 0
        state.retry = RetryState()
    if (now.engine, now.tools, event.plan.goal_digest) != (before.engine, before.tools, old.plan.goal_digest):
        state.iteration.session = ""  # it holds the old tools and the old goal


def _stopped(state: State, event: ev.Stopped) -> None:
    state.failure = None
    state.stop_request = None
    state.activity = ""
    if state.pending_stop and state.pending_stop.reason is event.reason:
        state.pending_stop = None
    if event.finished:
        state.gate.finding = event.finding
        state.iteration.phase = "closed"
    if event.reason is Reason.USD_PER_ITER_CAP:
        state.iteration.usd = 0  # or the next run would stop on it again
    if STOPS[event.reason].status is Status.BLOCKED:
        # A person will have acted before the next run, so the agent's record starts afresh.
        state.escalations += 1
        state.trend = Trend(since=state.iteration.number, regressions=state.trend.regressions)
        state.retry = RetryState()


def _move_tip(state: State, commit: str, tree: str, reference: str) -> None:
    if commit != state.tip:
        fold_gate.forget_judgement(state)
        state.done = None
    state.tip = commit
    state.tree = tree
    if reference:
        # The user's commits are never rolled back, and their tests are the originals from now on.
        state.reference = reference
        state.checks.baseline = ()
        state.trend = Trend(since=state.trend.since)


def _saved(state: State, event: ev.Saved) -> None:
    iteration = state.iteration
    if iteration.ending == "timeout" and event.tree != state.tree:
        # An agent that reports no cost shows only by its edits that it has read the prompt.
        state.inbox.steering_seen = state.inbox.steering_sent
    _move_tip(state, event.commit, event.tree, event.reference)
    iteration.unsaved = False
    iteration.parent = event.rebuilt_on or iteration.parent
    iteration.changed = event.changed
    iteration.changed_count = event.changed_count
    for notice in event.notices:
        if notice not in state.inbox.notices:
            _tell_agent(state, notice)
    _note_left_out(state, event)

    finding = event.finding
    if finding and finding.reason is Reason.COMMIT_SCOPE_RISK:
        state.gate.scope_breaches += 1
        if state.gate.scope_breaches == 1:
            finding = None  # a first breach is only a warning
    if finding or event.clash:
        state.pending_stop = finding or event.clash
        iteration.phase = "worked"


def _note_left_out(state: State, event: ev.Saved) -> None:
    if any(path not in state.set_aside for path in event.set_aside):
        state.inbox.has_set_aside_news = True
    set_aside = {path: why for path, why in state.set_aside.items() if path not in event.changed}
    set_aside.update(event.set_aside)
    state.set_aside = dict(list(set_aside.items())[-SET_ASIDE_KEPT:])

    installed = []
    for folder in state.installed:
        if not any(path.startswith(folder) for path in event.changed):
            installed.append(folder)
    state.installed = [*installed, *event.installed][-SET_ASIDE_KEPT:]


def _tip_moved(state: State, event: ev.TipMoved) -> None:
    # In the user's own checkout a rollback leaves the files as they are, and the agent is only told.
    if event.why == "rollback" and event.tree != state.tree:
        state.trend.rolled_back = [*state.trend.rolled_back, state.tree][-ROLLBACKS_KEPT:]
    _move_tip(state, event.commit, event.tree, event.reference)
    state.base = event.base or state.base
    state.gate.adopt = ""
    state.trend.regressions = {}
    state.iteration.parent = event.commit
    _tell_agent(state, event.notice)


def _tell_agent(state: State, notice: str) -> None:
    if notice:
        state.inbox.notices = [*state.inbox.notices, notice][-NOTICES_KEPT:]


def _iteration_closed(state: State) -> None:
    iteration = state.iteration
    iteration.phase = "closed"
    if state.changed and state.retry.failures:
        state.retry = RetryState()  # it failed, but it got somewhere
    if iteration.report.summary:
        summary = f"{iteration.number}: {iteration.report.summary}"
        state.inbox.summaries = [*state.inbox.summaries, summary][-SUMMARIES_KEPT:]
    if iteration.ending not in ("capped", "interrupted"):
        convergence.tally(state)


def _task_chosen(state: State, event: ev.Directed) -> None:
    state.task = event
    if event.objection:
        state.pending_stop = event.objection
    if event.fresh_start:
        state.trend = Trend(regressions=state.trend.regressions, strikes=state.trend.strikes)


def _children_queued(state: State, event: ev.ChildrenQueued) -> None:
    state.children.batch = tuple(spec.name for spec in event.children)
    state.children.jobs = event.jobs
    for spec in event.children:
        state.children.by_name[spec.name] = Child(spec, event.iteration)


def _steered(state: State, event: ev.Steered) -> None:
    state.inbox.steering.append(event.text)
    if not (state.is_merged or state.cleaned):
        state.done = None  # it reopens the loop, as a comment reopens a review
    state.trend.idle = state.trend.flat = 0
    if not state.status.needs_a_person:  # that has been counted already
        state.escalations += 1


def _cleaned(state: State) -> None:
    state.cleaned = True
    state.inbox = Inbox(steering=state.inbox.steering[state.inbox.steering_seen :])
    if state.has_unmerged_work:
        state.done = None  # its work was thrown away


def _recovered(state: State) -> None:
    """A DONE that was read back from a file is proved again."""
    if state.tip != state.base and not state.calls_started:
        state.calls_started = 1
    if not state.is_merged:
        state.done = None
        state.gate.run = None
