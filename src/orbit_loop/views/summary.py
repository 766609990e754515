"""A loop's status, for a person: the cause, where the work is, and the one command to type next."""

import math
import os
from collections.abc import Iterator

from orbit_loop.artifacts import files
from orbit_loop.artifacts.footer import cost
from orbit_loop.core.reasons import STOPS, Action, Reason, Status
from orbit_loop.core.state import State
from orbit_loop.core.text import count, duration, one_line, usd
from orbit_loop.workspace.loops import Loop

NEAR_LIMIT = 0.8  # the share of a limit at which its meter turns yellow
RESULT_TONES = {"PASS": "good", "FAIL": "bad", "SKIP": "quiet", "PENDING": "quiet"}
_STATUS_TONES = {
    Status.READY: "plain",
    Status.RUNNING: "heading",
    Status.WAITING: "heading",
    Status.INTERRUPTED: "warning",
    Status.STOPPED: "warning",
    Status.BLOCKED: "bad",
    Status.NEEDS_REVIEW: "warning",
    Status.DONE: "good",
    Status.MERGED: "good",
    Status.DISCARDED: "plain",
}


def headline(state: State, status: Status) -> str:
    if status is Status.MERGED and state.done:
        return "DONE, merged"
    if status is Status.NEEDS_REVIEW:
        return status.value
    if status in (Status.STOPPED, Status.BLOCKED) and state.stop and state.stop.reason is not Reason.STOPPED:
        return f"{status.name} ({state.stop.reason})"
    return status.name


def next_command(state: State, loop: str) -> str:
    """Return the command to type next for a loop that is not running."""
    if state.run.owner:
        return f"orbit status {state.run.owner}"
    if state.stop:
        return _command_for_stop(state, state.stop.reason, loop)
    if state.status.is_done and not state.cleaned:
        if state.has_unmerged_work:
            return f"orbit merge {loop}"
        return f"orbit clean {loop}"
    if state.is_merged:
        return ""
    iteration = state.iteration
    is_at_limit = iteration.phase == "closed" and 0 < state.limits.max_iterations <= iteration.number
    if is_at_limit and state.gate.admission != "now":
        return _command_for_stop(state, Reason.MAX_ITERATIONS, loop)
    return f"orbit run {loop}"


def summary(loop: Loop, state: State, status: Status) -> Iterator[tuple[str, str]]:
    """Yield the lines of the status summary, each with its tone."""
    yield f"{loop.name}: {headline(state, status)}", _STATUS_TONES[status]
    if not status.is_active:
        for line in "\n".join(_causes(state, status)).splitlines():
            yield f"  {line}", "plain"
    for criterion in state.goal.criteria:
        result = state.result_of(criterion)
        yield f"  {result:<7} {criterion.id}  {one_line(criterion.text, 90)}", RESULT_TONES[result]
    for label, text in _facts(loop, state, status):
        tone = "heading" if label == "Next" else "plain"
        yield f"  {label + ':':<9} {text}", tone


def _command_for_stop(state: State, reason: Reason, loop: str) -> str:
    run = f"orbit run {loop}"
    steer = _steer(loop)
    limits = state.limits
    spent = state.spend.usd
    if Action.RUN not in STOPS[reason].lifted_by:
        if state.approvable:
            return f"orbit approve {loop}"
        return steer
    match reason:
        case Reason.USD_PER_RUN_CAP:
            return f"{run} --budget {math.ceil(max(spent, limits.budget or 0) * 2)}"
        case Reason.USD_PER_ITER_CAP:
            return f"{run} --iteration-budget {(limits.iteration_budget or 0) * 2:g}"
        case Reason.TOKEN_BUDGET:
            return f"TOKEN_BUDGET={math.ceil(spent * 2)} {run}"
        case Reason.LOOP_TIMEOUT:
            return f"{run} --timeout {duration(math.ceil(max(state.elapsed, limits.timeout or 0) * 2))}"
        case Reason.MAX_ITERATIONS:
            return f"{run} --max-iterations {max(state.iteration.number, limits.max_iterations) * 2}"
        case Reason.CONVERGENCE_STALL | Reason.OSCILLATION_LOOP | Reason.AGENT_BLOCKED:
            return steer
        case Reason.COMMIT_SCOPE_RISK if state.gate.scope_breaches > 1:
            return steer
        case Reason.TOOL_FAILURE if state.done:
            return f"{run} --pr"
        case Reason.MERGE_FAILED:
            return f"orbit merge {loop}"
    return run


def _alternative(state: State, loop: str) -> str:
    """Return what the user can do instead of `next_command`, if anything."""
    if state.stop and state.stop.reason is Reason.COMMIT_SCOPE_RISK and state.gate.scope_breaches > 1:
        return f"widen the scope, by giving `orbit run {loop}` a --scope for each glob"
    if not state.approvable:
        return ""
    if not state.stop or Action.RUN in STOPS[state.stop.reason].lifted_by:
        return f"orbit approve {loop}"
    if Action.STEER in STOPS[state.stop.reason].lifted_by:
        return _steer(loop)
    return ""


def _steer(loop: str) -> str:
    return f'orbit steer {loop} "your advice"'


def _causes(state: State, status: Status) -> list[str]:
    causes = []
    if status is Status.INTERRUPTED:
        causes.append("Orbit's process ended before the loop did.")
    if state.stop:
        causes.append(state.stop.detail)
    if status is Status.NEEDS_REVIEW and state.gate.declaration:
        causes.append(f"The agent says: {state.gate.declaration}")
    if state.is_finished and state.gate.verdict:
        causes += [f"The critic's concern: {concern}" for concern in state.gate.verdict.concerns]
    finding = state.gate.finding
    if finding and finding.detail not in causes:
        causes.append(f"The gate's last finding: {finding.detail}")
    return causes


def _facts(loop: Loop, state: State, status: Status) -> Iterator[tuple[str, str]]:
    if state.calls_started or state.spend.usd:
        yield "Used", _used(state)
    if state.tasks.total:
        items = f"{state.tasks.done} of {state.tasks.total} done"
        if state.tasks.next:
            items += f"; next: {one_line(state.tasks.next, 70)}"
        yield "Items", items
    if status.is_active and state.activity:
        yield "Now", state.activity
    work = _work(loop, state, status)
    if work:
        yield "Work", work
    if "pull request" in state.effects:
        yield "Review", state.effects["pull request"].result
    if state.done:
        yield "Evidence", os.path.relpath(loop.folder / files.DONE)
    elif state.is_finished:
        yield "Evidence", os.path.relpath(loop.folder / files.REVIEW)
    elif state.calls_started:
        yield "Log", os.path.relpath(loop.folder / files.LOG)
    if status.is_active:
        yield "Next", f"orbit logs {loop.argument} -f"
        return
    command = next_command(state, loop.argument)
    if command:
        yield "Next", command
    elif state.is_merged:
        yield "Again", "to do it afresh, give the loop a new name: orbit run NAME -g ... -c ..."
    alternative = _alternative(state, loop.argument)
    if alternative:
        yield "Or", alternative


def _work(loop: Loop, state: State, status: Status) -> str:
    if state.merged and state.is_merged and state.merged.commit:
        return f"merged into {state.merged.into} as {state.merged.commit[:7]}"
    if state.cleaned:
        return ""
    if state.iteration.unsaved and not status.is_active:
        return f"branch {state.branch}, and edits in the worktree that the next run saves"
    if state.tip != state.base:
        return f"branch {state.branch}   (orbit diff {loop.name})"
    if state.has_started:
        return f"none yet on branch {state.branch}"
    return ""


def _used(state: State) -> str:
    limits = state.limits
    money = cost(state)
    time = duration(state.elapsed)
    if limits.budget and (state.spend.usd or state.spend.complete):
        money += f" of {usd(limits.budget)}"
    if limits.timeout:
        time += f" of {duration(limits.timeout)}"
    return f"{count(state.iteration.number, 'iteration')} of {limits.max_iterations}, {money}, {time}"
