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
    return f"{'' if spend.complete else 'at least '}{usd(spend.usd)}{' (estimate)' * state.run.subscription}"


def footer(state: State) -> str:
    status = "CONTINUE" if state.status == "BLOCKED" else state.status
    passing = sum(state.result_of(criterion) == "PASS" for criterion in state.plan.criteria)
    summary = (
        f"{passing} of {len(state.plan.criteria)} criteria pass on {state.branch}; "
        f"{count(state.iteration.number, 'iteration')}, {cost(state)}"
    )
    if state.stop:
        summary = f"{state.stop.reason}: {summary}"
    return f"NEXUS_LOOP_STATUS: {status}\nNEXUS_LOOP_SUMMARY: {one_line(summary, 400)}"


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
