"""A loop's status for programs: the contract's footer and the `--json` object."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import msgspec

from orbit_loop.core.reasons import STOPS, Reason, Status
from orbit_loop.core.state import State
from orbit_loop.core.text import count, one_line, usd

ContractStatus = Literal["READY", "CONTINUE", "BLOCKED", "DONE"]


def contract_status(state: State) -> ContractStatus:
    """Map the core's ten statuses to the contract's four."""
    if state.stop and STOPS[state.stop.reason].status is Status.BLOCKED:
        return "BLOCKED"
    if state.done:
        return "DONE"
    if state.iteration.number or state.stop:
        return "CONTINUE"
    return "READY"


def cost(*states: State) -> str:
    spent = sum(state.spend.usd for state in states)
    is_complete = all(state.spend.complete for state in states)
    if not is_complete and not spent:
        return "cost unknown"
    text = usd(spent)
    if not is_complete:
        text = f"at least {text}"
    if any(state.run.subscription for state in states):
        text += " (estimate)"
    return text


def _summary(state: State) -> str:
    passing = sum(state.result_of(criterion) == "PASS" for criterion in state.goal.criteria)
    tasks = state.tasks
    items = f"{tasks.done} of {count(tasks.total, 'item')} done; " if tasks.total else ""
    return (
        f"{items}{passing} of {len(state.goal.criteria)} criteria pass on {state.branch}; "
        f"{count(state.iteration.number, 'iteration')}, {cost(state)}"
    )


def lines(status: str, summary: str) -> str:
    return f"NEXUS_LOOP_STATUS: {status}\nNEXUS_LOOP_SUMMARY: {one_line(summary, 400)}"


def footer(state: State) -> str:
    status = contract_status(state)
    summary = _summary(state)
    if status == "BLOCKED":
        status = "CONTINUE"  # the footer has no word for it
    if state.status is Status.NEEDS_REVIEW:
        summary = f"needs review; {summary}"
    if state.stop:
        summary = f"{state.stop.reason}: {summary}"
    return lines(status, summary)


def footer_of_several(states: Sequence[State]) -> str:
    done = sum(state.status.is_done for state in states)
    summary = f"{done} of {len(states)} loops are DONE; {cost(*states)}"
    if done == len(states):
        return lines("DONE", summary)
    return lines("CONTINUE", summary)


def step_complete(state: State) -> str:
    """Render the `_STEP_COMPLETE` block, which is all that an outer loop may read of an inner one."""
    stop = state.stop
    status, handoff, next_step, reason = "PARTIAL", "NONE", "CONTINUE", "It has not finished."
    if stop:
        reason = f"{stop.reason}: {stop.detail}"
    if state.status.is_done:
        status, next_step, reason = "SUCCESS", "DONE", "The gate passed."
    elif stop and state.status.needs_a_person:
        status, handoff = "BLOCKED", "USER"
        if stop.reason in (Reason.TOOL_FAILURE, Reason.CIRCUIT_OPEN):
            status = "FAILED"
        if state.approvable:
            next_step = "VERIFY"
    fields = {
        "Agent": "Orbit",
        "Task_Type": "LOOP_OPS",
        "Status": status,
        "Output": _summary(state),
        "Handoff": handoff,
        "Next": next_step,
        "Reason": reason,
    }
    items = [f"- {name}: {one_line(text, 400)}" for name, text in fields.items()]
    return "\n".join(["_STEP_COMPLETE:", *items])


class CriterionResult(msgspec.Struct, frozen=True):
    id: str
    text: str
    commands: tuple[str, ...]
    result: Literal["PASS", "FAIL", "SKIP", "PENDING"]


class FindingResult(msgspec.Struct, frozen=True):
    reason: Reason
    detail: str


class Result(msgspec.Struct, frozen=True):
    loop: str
    status: ContractStatus
    reason: Reason | None
    running: bool
    iterations: int
    cost_usd: float
    cost_complete: bool
    branch: str
    base: str | None
    head: str | None
    loop_dir: str
    criteria: tuple[CriterionResult, ...]
    finished: bool
    findings: tuple[FindingResult, ...]


def result_of(state: State, folder: Path, *, running: bool) -> Result:
    return Result(
        loop=state.name,
        status=contract_status(state),
        reason=state.stop.reason if state.stop else None,
        running=running,
        iterations=state.iteration.number,
        cost_usd=round(state.spend.usd, 6),
        cost_complete=state.spend.complete and (running or not state.call),
        branch=state.branch,
        base=state.base or None,
        head=state.tip or None,
        loop_dir=str(folder),
        criteria=tuple(
            CriterionResult(each.id, each.text, each.commands, state.result_of(each))
            for each in state.goal.criteria
        ),
        finished=state.is_finished,
        findings=_findings(state),
    )


def _findings(state: State) -> tuple[FindingResult, ...]:
    finding = state.gate.finding
    if not finding:
        return ()
    return tuple(FindingResult(each.reason, each.detail) for each in finding.parts or (finding,))


def as_json(state: State, folder: Path, *, running: bool) -> object:
    return msgspec.to_builtins(result_of(state, folder, running=running))
