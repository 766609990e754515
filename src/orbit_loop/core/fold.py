"""Apply one event to the state. Replaying a journal through `fold` is all that resuming needs."""

from zlib import crc32

from orbit_loop.core import convergence
from orbit_loop.core import events as ev
from orbit_loop.core.reasons import LIMITS, NEEDS_A_PERSON, STRIKES, Reason
from orbit_loop.core.state import Iteration, State, Trend, Trouble
from orbit_loop.core.values import CheckResult, Fault, Finding

TREES_REMEMBERED = 32
SUMMARIES_KEPT = 5
STEERING_KEPT = 5


def fold(state: State, event: ev.Event) -> None:
    _advance_clock(state, event)
    match event:
        case ev.LoopCreated():
            _created(state, event)
        case ev.RunStarted():
            _run_started(state, event)
        case ev.CallStarted():
            _call_started(state, event)
        case ev.SessionOpened() if state.call and state.call.role == "agent":
            state.iteration.session = event.session
        case ev.Spent():
            _spent(state, event)
        case ev.Acted():
            state.activity = f"{event.tool} {event.detail}"
            state.tool_executions += 1
        case ev.CallEnded():
            _call_ended(state, event)
        case ev.ServiceDown():
            before = state.trouble.probes_before if state.trouble.outage else event.failed_probes
            state.trouble = Trouble(state.trouble.fault, 0, event.retry_at, event, before)
        case ev.Waiting():
            state.activity = event.why
        case ev.Waited():
            state.trouble.retry_at, state.activity = 0, ""
        case ev.Saved():
            _saved(state, event)
        case ev.TipMoved():
            _tip_moved(state, event)
        case ev.Checked():
            _checked(state, event.tree, event.results)
            state.tool_executions += len(event.results)
        case ev.Surveyed():
            state.agenda = event
        case ev.Corrected():
            state.iteration.unsaved, state.notices = True, [*state.notices[-9:], event.notice]
        case ev.Directed():
            state.direction = event
            if event.fresh_start:
                state.trend = Trend(regressions=state.trend.regressions, strikes=state.trend.strikes)
        case ev.PoolRead():
            state.others_usd = event.others_usd
        case ev.GateRan():
            _gate_ran(state, event)
        case ev.Rejected():
            _rejected(state, event.finding)
        case ev.IterationClosed():
            _iteration_closed(state)
        case ev.Done():
            state.done, state.finding, state.iteration.phase = event, None, "closed"
        case ev.Stopped():
            _stopped(state, event)
        case ev.StopRequested():
            state.stop_request = event
        case ev.Steered():
            state.steering = [*state.steering, event.text][-STEERING_KEPT:]
            state.steered += 1
            state.escalations += state.status != "BLOCKED"
            _unblock(state)
        case ev.Approved():
            _approved(state, event)
        case ev.Merged():
            state.merged, state.stop = event, None if state.done else state.stop
        case ev.EffectDone():
            state.effects[event.kind] = event
            if state.done and event.kind == "pull request":
                state.stop = None
        case ev.Cleaned():
            state.cleaned = True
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
        _judge_again(state, new_goal=old.plan.goal_digest not in ("", event.plan.goal_digest))
    if state.stop and state.stop.reason not in NEEDS_A_PERSON:
        state.stop = None
    state.stop_request, state.needs = None, {}

    now, before = event.premises, old.premises
    if (now.engine, now.model, now.config) != (before.engine, before.model, before.config):
        state.spend.recalibrate()
        state.trend.idle, state.trouble = 0, Trouble()
    if (now.engine, now.tools, event.plan.goal_digest) != (before.engine, before.tools, old.plan.goal_digest):
        state.iteration.session = ""  # it holds the old tools and the old goal


def _judge_again(state: State, *, new_goal: bool) -> None:
    state.gate_requested = (state.gate_requested or state.finding is not None) and not new_goal
    state.judged, state.proof, state.verdict, state.finding = {}, None, None, None
    state.trend = Trend()
    if state.stop and state.stop.reason in STRIKES:
        state.stop = None
    if new_goal:
        state.done = None
        state.iteration.rejected = True  # its claim was about another goal
        known = {result.command: result.passed for result in state.baseline or ()}
        state.green_from_start = all(known.get(command) for command in state.plan.commands)


def _call_started(state: State, event: ev.CallStarted) -> None:
    state.call = event
    state.calls_started += 1
    if state.spend.key != event.key:
        state.spend.key, state.spend.requests = event.key, {}
    if event.role == "critic":
        state.critic_usd = 0
        return
    if state.iteration.number != event.iteration:
        state.iteration = Iteration(event.iteration, "working", state.tip, state.tree)
        state.gate_requested = False
        convergence.begin(state)
    state.iteration.pins = event.pins
    state.iteration.attempts += 1
    state.iteration.unsaved = True
    state.iteration.steering_seen = state.steered


def _spent(state: State, event: ev.Spent) -> None:
    added = state.spend.add(event)
    if not state.call:
        return
    state.spend.sample(added)
    if state.call.role == "agent":
        state.iteration.usd = round(state.iteration.usd + added, 9)
    else:
        state.critic_usd += added
    if state.call.role == "agent" and event.tokens.output and event.certainty != "partial":
        state.trouble = Trouble()  # the service answered, so the next failure is a first one


def _call_ended(state: State, event: ev.CallEnded) -> None:
    call, state.call, state.activity = state.call, None, ""
    partial = any(spent.certainty == "partial" for spent in state.spend.requests.values())
    state.spend.complete &= event.metered and not partial
    if event.fault:
        _failed(state, event.fault, event.at)
    elif event.ending != "interrupted":
        state.trouble = Trouble()
    if call:
        state.needs[call.role] = event.needs
    if call and call.role == "critic":
        state.verdict = event.verdict
        return
    iteration = state.iteration
    iteration.ending, iteration.report, iteration.denied = event.ending, event.report, event.denied
    if event.fault and event.fault.kind == "crash" and state.trouble.failures > 1:
        iteration.session = ""  # the stored session may be what crashes it
    if event.ending not in ("failed", "interrupted"):
        iteration.phase = "worked"
        state.notices = []
        state.notes = event.report.notes or state.notes
    if event.report.blocked:
        state.alarm = Finding(Reason.AGENT_BLOCKED, f"The agent asks for a person: {event.report.blocked}")


def _failed(state: State, fault: Fault, at: float) -> None:
    trouble = state.trouble
    trouble.fault = fault
    if fault.kind != "service":
        trouble.outage = None
    if fault.kind != "usage_limit":
        trouble.failures += 1
    jitter = crc32(f"{state.spend.key}{state.calls_started}".encode()) / 2**32 / 4
    backoff = state.limits.retry_backoff * 2 ** min(max(trouble.failures - 1, 0), 6) * (1 + jitter)
    trouble.retry_at = max(fault.retry_at, at + backoff)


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
    state.notices = list(dict.fromkeys([*state.notices, *event.notices]))[-10:]
    if event.clash:
        state.alarm, iteration.phase = event.clash, "worked"
    if finding := event.finding:
        iteration.rejected = True
        if finding.reason is Reason.COMMIT_SCOPE_RISK:
            state.scope_breaches += 1
        if finding.reason is not Reason.COMMIT_SCOPE_RISK or state.scope_breaches > 1:
            state.alarm, iteration.phase = finding, "worked"


def _tip_moved(state: State, event: ev.TipMoved) -> None:
    if event.why == "rollback":
        state.trend.rolled_back = (
            [*state.trend.rolled_back[-9:], state.tree] if event.tree != state.tree else []
        )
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
        state.notices = [*state.notices[-9:], event.notice]


def _checked(state: State, tree: str, results: tuple[CheckResult, ...]) -> None:
    state.judged[tree] = results
    if len(state.judged) > TREES_REMEMBERED:
        del state.judged[next(iter(state.judged))]
    if not state.calls_started:
        state.baseline, state.green_from_start = results, state.green


def _gate_ran(state: State, event: ev.GateRan) -> None:
    state.tool_executions += len(event.results) + len(event.originals)
    state.proof, state.baseline = event, event.baseline or state.baseline
    if event.results and all(result.passed for result in event.results):
        _checked(state, state.tree, event.results)


def _rejected(state: State, finding: Finding) -> None:
    state.iteration.rejected, state.gate_requested = True, False
    if not finding.fingerprint:
        state.proof = None  # a check can give another answer next time; a reading of the diff cannot
    if finding.flaky and finding.flaky not in state.flaky:
        state.flaky.append(finding.flaky)
    if not state.green:
        state.second_look = state.tree
        return
    state.finding = finding
    strikes = state.trend.strikes[finding.reason] = state.trend.strikes.get(finding.reason, 0) + 1
    if strikes >= STRIKES[finding.reason]:
        state.alarm = finding


def _iteration_closed(state: State) -> None:
    iteration = state.iteration
    iteration.phase = "closed"
    if state.changed and state.trouble.failures:
        state.trouble = Trouble()  # it failed, but it got somewhere
    if summary := iteration.report.summary:
        state.summaries = [*state.summaries, f"{iteration.number}: {summary}"][-SUMMARIES_KEPT:]
    if iteration.ending not in ("capped", "interrupted"):
        convergence.tally(state)


def _stopped(state: State, event: ev.Stopped) -> None:
    state.stop, state.stop_request, state.activity = event, None, ""
    if state.alarm and state.alarm.reason is event.reason:
        state.alarm = None
    if event.reason is Reason.USD_PER_ITER_CAP:
        state.iteration.usd = 0
    if event.reason not in LIMITS:
        state.escalations += 1
        state.trend, state.trouble = Trend(regressions=state.trend.regressions), Trouble()


def _recovered(state: State) -> None:
    """A DONE that was read back from a file is proved again."""
    has_work = state.tip != state.base
    state.calls_started = max(state.calls_started, int(has_work))
    if not state.is_merged:
        state.gate_requested |= state.done is not None or (has_work and not state.plan.commands)
        state.done, state.proof = None, None


def _unblock(state: State) -> None:
    """Lift the blocks that advice to the agent can answer."""
    advice_cannot = (Reason.PREMISE_CHANGED, Reason.BURN_RATE_ANOMALY, Reason.MERGE_FAILED, *LIMITS)
    if state.stop and state.stop.reason not in advice_cannot:
        state.stop, state.judged = None, {}
    state.trend.idle = 0


def _approved(state: State, event: ev.Approved) -> None:
    finding = event.finding
    state.approvals.append(event)
    state.stop, state.adopt = None, finding.commit
    if finding.reason is Reason.BURN_RATE_ANOMALY:
        state.spend.recalibrate()
    if finding.reason in STRIKES:
        state.finding, state.gate_requested = None, True
        if finding.reason is not Reason.CRITIC_REJECTED:
            state.proof = None
