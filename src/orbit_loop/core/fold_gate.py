"""The part of `fold` that follows the judging of the work: the checks, the gate, and a person's approval."""

from orbit_loop.core import events as ev
from orbit_loop.core.reasons import STOPS, Reason
from orbit_loop.core.state import Admission, RetryState, State, Trend
from orbit_loop.core.values import CheckResult, Finding, GoalSpec, all_pass

TREES_REMEMBERED = 32


def admission_after(state: State, event: ev.Event) -> Admission:
    """When the tip may next go to the gate. `state` is from before the event."""
    match event:
        case ev.CallStarted(role="agent"):
            return "earned"
        case ev.Rejected() | ev.TipMoved(why="rollback"):
            return "never"
        case ev.Saved() if event.finding:
            return "never"
        case ev.TipMoved() if state.done or state.gate.finding:
            return "now"
        case ev.TipMoved():
            return "earned"
        case ev.Approved() if STOPS[event.finding.reason].strikes:
            return "now"
        case ev.RunStarted() if _is_new_goal(state, event.plan):
            return "never"  # the agent's claim was about another goal
        case ev.RunStarted() if state.gate.finding and event.plan.gate_digest != state.goal.gate_digest:
            return "now"
        case ev.Recovered() if state.done and not state.is_merged:
            return "now"
        case ev.Recovered() if state.has_unmerged_work and not state.goal.commands:
            return "now"  # only the branch was left, and it may well be finished
    return state.gate.admission


def checked(state: State, event: ev.Checked) -> None:
    state.tool_executions += len(event.results)
    _remember(state, event.tree, event.results)


def ran(state: State, event: ev.GateRan) -> None:
    state.tool_executions += len(event.results) + len(event.originals)
    state.gate.run = event
    state.checks.baseline = event.baseline or state.checks.baseline
    if all_pass(event.results):
        _remember(state, state.tree, event.results)
    if state.iteration.phase == "working":
        # The agent used up its retries. The critic starts with its own.
        state.iteration.phase = "worked"
        state.retry = RetryState()


def rejected(state: State, finding: Finding) -> None:
    if finding.parts:
        state.gate.finding = finding
        state.gate.sent_back = sorted({*state.gate.sent_back, *(part.kind for part in finding.parts)})
        return
    if not finding.fingerprint:
        state.gate.run = None  # a check can give another answer next time; a reading of the diff cannot
    if finding.flaky and finding.flaky not in state.checks.flaky:
        state.checks.flaky.append(finding.flaky)
    if not state.green:
        state.gate.confirmed_red = state.tree
        return
    state.gate.finding = finding
    strikes = state.trend.strikes
    strikes[finding.reason] = strikes.get(finding.reason, 0) + 1
    if strikes[finding.reason] >= STOPS[finding.reason].strikes:
        state.pending_stop = finding


def approved(state: State, event: ev.Approved) -> None:
    finding = event.finding
    state.gate.approvals.append(event)
    state.gate.adopt = finding.commit
    if state.pending_stop == finding:
        state.pending_stop = None  # another stop came before this finding's own
    if finding.reason is Reason.BURN_RATE_ANOMALY:
        state.spend.recalibrate()
    if STOPS[finding.reason].strikes:
        state.gate.finding = None
        if state.gate.run and state.gate.run.finding:  # the gate ended there, and must now go on
            state.gate.run = None


def judge_again(state: State, goal: GoalSpec) -> None:
    """The way of judging has changed, so no earlier judgement stands."""
    forget_judgement(state)
    state.checks.by_tree = {}
    state.trend = Trend(since=state.trend.since)
    if _is_new_goal(state, goal):
        state.done = None
        state.gate.declaration = ""
        state.gate.sent_back = []
        state.checks.green_from_start = state.checks.passed_at_start(goal.commands)


def forget_judgement(state: State) -> None:
    state.gate.run = None
    state.gate.verdict = None
    state.gate.finding = None


def _is_new_goal(state: State, goal: GoalSpec) -> bool:
    return state.goal.goal_digest not in ("", goal.goal_digest)


def _remember(state: State, tree: str, results: tuple[CheckResult, ...]) -> None:
    checks = state.checks
    checks.by_tree[tree] = results
    if len(checks.by_tree) > TREES_REMEMBERED:
        del checks.by_tree[next(iter(checks.by_tree))]
    if not state.calls_started:
        checks.baseline = checks.at_base = results
        checks.green_from_start = state.green
