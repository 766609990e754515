"""The part of `fold` that follows the judging of the work: the checks, the gate, and a person's approval."""

from orbit_loop.core import events as ev
from orbit_loop.core.reasons import STRIKES, Reason
from orbit_loop.core.state import RetryState, State, Trend
from orbit_loop.core.values import CheckResult, Finding, all_pass

TREES_REMEMBERED = 32


def checked(state: State, event: ev.Checked) -> None:
    state.tool_executions += len(event.results)
    _remember(state, event.tree, event.results)


def ran(state: State, event: ev.GateRan) -> None:
    state.tool_executions += len(event.results) + len(event.originals)
    state.proof, state.baseline = event, event.baseline or state.baseline
    if all_pass(event.results):
        _remember(state, state.tree, event.results)
    if state.iteration.phase == "working":
        # The agent used up its retries. The critic starts with its own.
        state.iteration.phase, state.retry = "worked", RetryState()


def rejected(state: State, finding: Finding) -> None:
    state.iteration.rejected, state.gate_requested = True, False
    if not finding.fingerprint:
        state.proof = None  # a check can give another answer next time; a reading of the diff cannot
    if finding.flaky and finding.flaky not in state.flaky:
        state.flaky.append(finding.flaky)
    if not state.green:
        state.second_look = state.tree
        return
    state.finding = finding
    strikes = state.trend.strikes
    strikes[finding.reason] = strikes.get(finding.reason, 0) + 1
    if strikes[finding.reason] >= STRIKES[finding.reason]:
        state.pending_stop = finding


def approved(state: State, event: ev.Approved) -> None:
    finding = event.finding
    state.approvals.append(event)
    state.stop, state.adopt = None, finding.commit
    if state.pending_stop == finding:
        state.pending_stop = None  # another stop came before this finding's own
    if finding.reason is Reason.BURN_RATE_ANOMALY:
        state.spend.recalibrate()
    if finding.reason in STRIKES:
        state.finding, state.gate_requested = None, True
        if finding.reason is not Reason.CRITIC_REJECTED:
            state.proof = None


def judge_again(state: State, *, new_goal: bool) -> None:
    """The way of judging has changed, so no earlier judgement stands."""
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


def _remember(state: State, tree: str, results: tuple[CheckResult, ...]) -> None:
    state.judged[tree] = results
    if len(state.judged) > TREES_REMEMBERED:
        del state.judged[next(iter(state.judged))]
    if not state.calls_started:
        state.baseline, state.green_from_start = results, state.green
