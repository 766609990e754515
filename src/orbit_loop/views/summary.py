"""How a loop stands, for a person: the cause, where the work is, and the one command to type next."""

import math
import os
from collections.abc import Iterator

from orbit_loop.artifacts import files
from orbit_loop.artifacts.footer import cost
from orbit_loop.core.reasons import NEEDS_A_PERSON, Reason
from orbit_loop.core.state import State
from orbit_loop.core.text import count, duration, one_line, usd
from orbit_loop.workspace.loops import Loop

RESULT_TONES = {"PASS": "good", "FAIL": "bad", "SKIP": "quiet", "PENDING": "quiet"}
_STATUS_TONES = {"DONE": "good", "BLOCKED": "bad", "CONTINUE": "warning", "READY": "plain"}


def headline(state: State, *, running: bool) -> str:
    if running:
        return "RUNNING"
    if stop := state.stop:
        word = "BLOCKED" if state.status == "BLOCKED" else "STOPPED"
        return word if stop.reason is Reason.STOPPED else f"{word} ({stop.reason})"
    if state.done:
        return "DONE, merged" if state.is_merged else "DONE"
    if state.status == "CONTINUE" and not (state.approvals or state.steered):
        return "INTERRUPTED"
    return state.status


def next_command(state: State, loop: str) -> str:
    run, steer = f"orbit run {loop}", f'orbit steer {loop} "your advice"'
    limits, spent = state.limits, state.spend.usd
    more_time = duration(math.ceil(max(state.elapsed, limits.timeout or 0) * 2))
    more_iterations = f"{run} --max-iterations {max(state.iteration.number, limits.max_iterations) * 2}"
    if not state.stop:
        if state.done and not state.cleaned:
            nothing_to_merge = state.is_merged or state.tip == state.base
            return f"orbit clean {loop}" if nothing_to_merge else f"orbit merge {loop}"
        if state.is_merged:
            return ""
        none_left = state.iteration.phase == "closed" and 0 < limits.max_iterations <= state.iteration.number
        return more_iterations if none_left and not state.gate_requested else run
    if state.stop.reason in NEEDS_A_PERSON:
        return f"orbit approve {loop}" if state.approvable else steer
    commands = {
        Reason.USD_PER_RUN_CAP: f"{run} --budget {math.ceil(max(spent, limits.budget or 0) * 2)}",
        Reason.USD_PER_ITER_CAP: f"{run} --iteration-budget {(limits.iteration_budget or 0) * 2:g}",
        Reason.TOKEN_BUDGET: f"TOKEN_BUDGET={math.ceil(spent * 2)} {run}",
        Reason.LOOP_TIMEOUT: f"{run} --timeout {more_time}",
        Reason.MAX_ITERATIONS: more_iterations,
        Reason.CONVERGENCE_STALL: steer,
        Reason.OSCILLATION_LOOP: steer,
        Reason.AGENT_BLOCKED: steer,
        Reason.COMMIT_SCOPE_RISK: steer if state.scope_breaches > 1 else run,
        Reason.TOOL_FAILURE: f"{run} --pr" if state.done else run,
        Reason.MERGE_FAILED: f"orbit merge {loop}",
    }
    return commands.get(state.stop.reason, run)


def alternative(state: State, loop: str) -> str:
    """Another answer to a block than `next_command`."""
    reason = state.stop.reason if state.stop else None
    if reason is Reason.COMMIT_SCOPE_RISK and state.scope_breaches > 1:
        return f"widen the scope, by giving `orbit run {loop}` a --scope for each glob"
    if not state.approvable or reason in (Reason.BURN_RATE_ANOMALY, Reason.PREMISE_CHANGED):
        return ""
    return f'orbit steer {loop} "your advice"' if reason in NEEDS_A_PERSON else f"orbit approve {loop}"


def standing(loop: Loop, state: State, *, running: bool = False) -> Iterator[tuple[str, str]]:
    """Lines of text, each with its tone."""
    yield (
        f"{loop.name}: {headline(state, running=running)}",
        "heading" if running else _STATUS_TONES[state.status],
    )
    details = [state.stop.detail] if state.stop and not running else []
    if not running and state.finding and state.finding.detail not in details:
        details.append(f"The gate's last finding: {state.finding.detail}")
    for line in "\n".join(details).splitlines():
        yield f"  {line}", "plain"
    for criterion in state.plan.criteria:
        result = state.result_of(criterion)
        yield f"  {result:<7} {criterion.id}  {one_line(criterion.text, 90)}", RESULT_TONES[result]
    for label, text in _facts(loop, state, running):
        yield f"  {label + ':':<9} {text}", "heading" if label == "Next" else "plain"


def _facts(loop: Loop, state: State, running: bool) -> Iterator[tuple[str, str]]:
    if state.calls_started or state.spend.usd:
        yield "Used", _used(state)
    if state.tasks.total:
        upcoming = f"; next: {one_line(state.tasks.next, 70)}" if state.tasks.next else ""
        yield "Items", f"{state.tasks.done} of {state.tasks.total} done{upcoming}"
    if running and state.activity:
        yield "Now", state.activity
    if state.merged and state.is_merged and state.merged.commit:
        yield "Work", f"merged into {state.merged.into} as {state.merged.commit[:7]}"
    elif state.iteration.unsaved and not running:
        yield "Work", f"branch {state.branch}, and edits in the worktree that the next run saves"
    elif state.tip != state.base and not state.cleaned:
        yield "Work", f"branch {state.branch}   (orbit diff {loop.name})"
    elif state.has_started:
        yield "Work", f"none yet on branch {state.branch}"
    if request := state.effects.get("pull request"):
        yield "Review", request.result
    if state.calls_started:
        label, name = ("Evidence", files.DONE) if state.done else ("Log", files.LOG)
        yield label, os.path.relpath(loop.folder / name)
    command = f"orbit logs {loop.argument} -f" if running else next_command(state, loop.argument)
    if command:
        yield "Next", command
    elif state.is_merged:
        yield "Again", "to do it afresh, give the loop a new name: orbit run NAME -g ... -c ..."
    if not running and (other := alternative(state, loop.argument)):
        yield "Or", other


def _used(state: State) -> str:
    limits, money, time = state.limits, cost(state), duration(state.elapsed)
    if limits.budget and (state.spend.usd or state.spend.complete):
        money += f" of {usd(limits.budget)}"
    if limits.timeout:
        time += f" of {duration(limits.timeout)}"
    return f"{count(state.iteration.number, 'iteration')} of {limits.max_iterations}, {money}, {time}"
