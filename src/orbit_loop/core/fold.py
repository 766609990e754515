"""Apply one event to the state. Replaying a journal through `fold` is all that resuming needs.

The events of a paid call are in `fold_calls`, and those of the checks and the gate in `fold_gate`.
"""

from orbit_loop.core import convergence, fold_calls, fold_gate
from orbit_loop.core import events as ev
from orbit_loop.core.premises import agent_changed
from orbit_loop.core.reasons import LIMITS, NEEDS_A_PERSON, STRIKES, Reason
from orbit_loop.core.state import Iteration, RetryState, State, Trend

SUMMARIES_KEPT = 5
NOTICES_KEPT = 10
ROLLBACKS_KEPT = 10
SET_ASIDE_KEPT = 100

_NOT_LIFTED_BY_STEERING = LIMITS | {Reason.PREMISE_CHANGED, Reason.BURN_RATE_ANOMALY, Reason.MERGE_FAILED}


def fold(state: State, event: ev.Event) -> None:
    _advance_clock(state, event)
    match event:
        case ev.LoopCreated():
            _created(state, event)
        case ev.RunStarted():
            _run_started(state, event)
        case ev.CallStarted():
            fold_calls.started(state, event)
        case ev.SessionOpened() if state.call and state.call.role == "agent":
            state.iteration.session = event.session
        case ev.Spent():
            fold_calls.spent(state, event)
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
            state.retry.retry_at, state.activity = 0, ""
        case ev.Saved():
            _saved(state, event)
        case ev.TipMoved():
            _tip_moved(state, event)
        case ev.Checked():
            fold_gate.checked(state, event)
        case ev.Surveyed():
            state.tasks = event
        case ev.Corrected():
            state.iteration.unsaved = True
            state.iteration.corrected_tree = state.tree
            if event.notice:
                _tell_agent(state, event.notice)
        case ev.Directed():
            state.direction = event
            if event.fresh_start:
                state.trend = Trend(regressions=state.trend.regressions, strikes=state.trend.strikes)
        case ev.PoolRead():
            state.others_usd = event.others_usd
        case ev.GateRan():
            fold_gate.ran(state, event)
        case ev.Rejected():
            fold_gate.rejected(state, event.finding)
        case ev.IterationClosed():
            _iteration_closed(state)
        case ev.Done():
            state.done, state.finding, state.iteration.phase = event, None, "closed"
        case ev.Stopped():
            _stopped(state, event)
        case ev.StopRequested():
            state.stop_request = event
        case ev.Steered():
            _steered(state, event)
        case ev.Approved():
            fold_gate.approved(state, event)
        case ev.Merged():
            state.merged = event
            if state.done:
                state.stop = None
        case ev.EffectDone():
            state.effects[event.kind] = event
            if state.done and event.kind == "pull request":
                state.stop = None
        case ev.Cleaned():
            state.cleaned, state.steering, state.steered = True, [], 0
            if not state.is_merged and state.tip != state.base:
                state.done, state.stop = None, None  # its work was thrown away
        case ev.Recovered():
            _recovered(state)


def _advance_clock(state: State, event: ev.Event) -> None:
    passed = max(event.elapsed - state.elapsed, 0)
    state.at, state.elapsed = event.at, state.elapsed + passed
    if state.call:
        state.spend.paid_seconds += passed
        if state.call.role == "agent":
            state.iteration.seconds += passed


def _created(state: State, event: ev.LoopCreated) -> None:
    """Start, or start again after `orbit clean`. Money and time stay spent."""
    fresh = State(event, at=state.at, elapsed=state.elapsed, spend=state.spend)
    fresh.steering, fresh.steered = state.steering, state.steered
    for name in State.__struct_fields__:
        setattr(state, name, getattr(fresh, name))
    state.base = state.reference = state.tip = event.base
    state.tree = event.tree
    state.iteration = Iteration(event.prior_iterations)


def _run_started(state: State, event: ev.RunStarted) -> None:
    old, state.run = state.run, event
    if state.stop:
        state.judged = {}  # the user may have mended what a check depends on
    if event.plan.gate_digest != old.plan.gate_digest:
        fold_gate.judge_again(state, new_goal=old.plan.goal_digest not in ("", event.plan.goal_digest))
    if state.stop and state.stop.reason not in NEEDS_A_PERSON:
        state.stop = None
    state.stop_request, state.needs = None, {}
    if state.retry.fault and state.retry.fault.kind == "permanent":
        state.retry = RetryState()  # a new run is the user's word that it is mended

    now, before = event.premises, old.premises
    if agent_changed(before, now):
        state.spend.recalibrate()
        state.trend.idle, state.retry = 0, RetryState()
    if (now.engine, now.tools, event.plan.goal_digest) != (before.engine, before.tools, old.plan.goal_digest):
        state.iteration.session = ""  # it holds the old tools and the old goal


def _move_tip(state: State, commit: str, tree: str, reference: str) -> None:
    if commit != state.tip:
        state.proof, state.verdict, state.finding, state.done = None, None, None, None
    state.tip, state.tree = commit, tree
    if reference:
        # The user's commits are never rolled back, and their tests are the originals from now on.
        state.reference, state.baseline, state.trend = reference, (), Trend()


def _saved(state: State, event: ev.Saved) -> None:
    _move_tip(state, event.commit, event.tree, event.reference)
    iteration = state.iteration
    iteration.unsaved = False
    iteration.parent = event.rebuilt_on or iteration.parent
    iteration.changed, iteration.changed_count = event.changed, event.changed_count
    state.notices = list(dict.fromkeys([*state.notices, *event.notices]))[-NOTICES_KEPT:]
    iteration.has_news |= any(path not in state.set_aside for path in event.set_aside)
    earlier = {path: why for path, why in state.set_aside.items() if path not in event.changed}
    state.set_aside = dict([*(earlier | event.set_aside).items()][-SET_ASIDE_KEPT:])
    still_out = [
        folder for folder in state.installed if not any(path.startswith(folder) for path in event.changed)
    ]
    state.installed = [*still_out, *event.installed][-SET_ASIDE_KEPT:]
    if event.clash:
        state.pending_stop, iteration.phase = event.clash, "worked"
    if finding := event.finding:
        iteration.rejected = True
        is_out_of_scope = finding.reason is Reason.COMMIT_SCOPE_RISK
        if is_out_of_scope:
            state.scope_breaches += 1
        if not is_out_of_scope or state.scope_breaches > 1:  # a first breach is only a warning
            state.pending_stop, iteration.phase = finding, "worked"


def _tip_moved(state: State, event: ev.TipMoved) -> None:
    if event.why == "rollback":
        undone = [*state.trend.rolled_back, state.tree][-ROLLBACKS_KEPT:]
        # In the user's own checkout the files stay as they are, and the agent is only told.
        state.trend.rolled_back = undone if event.tree != state.tree else []
    else:
        state.gate_requested = state.done is not None or state.finding is not None
        if state.stop and state.stop.reason in STRIKES:
            state.stop = None
    _move_tip(state, event.commit, event.tree, event.reference)
    state.base = event.base or state.base
    state.adopt = ""
    state.trend.regressions = {}
    state.iteration.parent = event.commit
    state.iteration.rejected = event.why == "rollback"
    if event.notice:
        _tell_agent(state, event.notice)


def _tell_agent(state: State, notice: str) -> None:
    state.notices = [*state.notices, notice][-NOTICES_KEPT:]


def _iteration_closed(state: State) -> None:
    iteration = state.iteration
    iteration.phase = "closed"
    if state.changed and state.retry.failures:
        state.retry = RetryState()  # it failed, but it got somewhere
    if summary := iteration.report.summary:
        state.summaries = [*state.summaries, f"{iteration.number}: {summary}"][-SUMMARIES_KEPT:]
    if iteration.ending not in ("capped", "interrupted"):
        convergence.tally(state)


def _stopped(state: State, event: ev.Stopped) -> None:
    state.stop, state.stop_request, state.activity = event, None, ""
    if state.pending_stop and state.pending_stop.reason is event.reason:
        state.pending_stop = None
    if event.reason is Reason.USD_PER_ITER_CAP:
        state.iteration.usd = 0  # or the next run would stop on it again
    if event.reason not in LIMITS:
        # A person will have acted before the next run, so the agent's record starts afresh.
        state.escalations += 1
        state.trend, state.retry = Trend(regressions=state.trend.regressions), RetryState()


def _recovered(state: State) -> None:
    """A DONE that was read back from a file is proved again."""
    has_work = state.tip != state.base
    if has_work and not state.calls_started:
        state.calls_started = 1
    if not state.is_merged:
        state.gate_requested |= state.done is not None or (has_work and not state.plan.commands)
        state.done, state.proof = None, None


def _steered(state: State, event: ev.Steered) -> None:
    state.steering = [*state.steering, event.text]
    state.steered += 1
    if state.status != "BLOCKED":  # a block has been counted already
        state.escalations += 1
    if state.stop and state.stop.reason not in _NOT_LIFTED_BY_STEERING:
        state.stop, state.judged = None, {}
    state.trend.idle = 0
