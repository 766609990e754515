"""How a loop stands, for programs: the contract's footer and the `--json` object."""

from pathlib import Path
from typing import Literal

import msgspec

from orbit_loop.core.reasons import Reason
from orbit_loop.core.state import State, Status
from orbit_loop.core.text import count, one_line, usd


def cost(state: State) -> str:
    spend = state.spend
    if not spend.complete and not spend.usd:
        return "cost unknown"
    text = usd(spend.usd) if spend.complete else f"at least {usd(spend.usd)}"
    return f"{text} (estimate)" if state.run.subscription else text


def _summary(state: State) -> str:
    passing = sum(state.result_of(criterion) == "PASS" for criterion in state.plan.criteria)
    tasks = state.tasks
    items = f"{tasks.done} of {count(tasks.total, 'item')} done; " if tasks.total else ""
    return (
        f"{items}{passing} of {len(state.plan.criteria)} criteria pass on {state.branch}; "
        f"{count(state.iteration.number, 'iteration')}, {cost(state)}"
    )


def lines(status: str, summary: str) -> str:
    return f"NEXUS_LOOP_STATUS: {status}\nNEXUS_LOOP_SUMMARY: {one_line(summary, 400)}"


def footer(state: State) -> str:
    reason = f"{state.stop.reason}: " if state.stop else ""
    return lines("CONTINUE" if state.status == "BLOCKED" else state.status, reason + _summary(state))


def step_complete(state: State) -> str:
    """All that an outer loop may read of an inner one."""
    stop, is_blocked = state.stop, state.status == "BLOCKED"
    if state.status == "DONE":
        status, next_step, reason = "SUCCESS", "DONE", "The gate passed."
    else:
        status, next_step, reason = "PARTIAL", "CONTINUE", "It has not finished."
    if stop:
        reason = f"{stop.reason}: {stop.detail}"
    if stop and is_blocked:
        status = "FAILED" if stop.reason in (Reason.TOOL_FAILURE, Reason.CIRCUIT_OPEN) else "BLOCKED"
        next_step = "VERIFY" if state.approvable else "CONTINUE"
    fields = {
        "Agent": "Orbit",
        "Task_Type": "LOOP_OPS",
        "Status": status,
        "Output": _summary(state),
        "Handoff": "USER" if is_blocked else "NONE",
        "Next": next_step,
        "Reason": reason,
    }
    return "_STEP_COMPLETE:\n" + "".join(
        f"- {name}: {one_line(text, 400)}\n" for name, text in fields.items()
    )


class CriterionResult(msgspec.Struct, frozen=True):
    id: str
    text: str
    commands: tuple[str, ...]
    result: Literal["PASS", "FAIL", "SKIP", "PENDING"]


class Result(msgspec.Struct, frozen=True):
    loop: str
    status: Status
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


def result_of(state: State, folder: Path, *, running: bool) -> Result:
    return Result(
        loop=state.name,
        status=state.status,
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
            for each in state.plan.criteria
        ),
    )


def as_json(state: State, folder: Path, *, running: bool) -> object:
    return msgspec.to_builtins(result_of(state, folder, running=running))
