"""How a loop stands, for programs: the contract's footer and the `--json` object."""

from pathlib import Path

from orbit_loop.core.state import State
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


def as_json(state: State, folder: Path, *, running: bool) -> dict[str, object]:
    return {
        "loop": state.name,
        "status": state.status,
        "reason": state.stop.reason if state.stop else None,
        "running": running,
        "iterations": state.iteration.number,
        "cost_usd": round(state.spend.usd, 6),
        "cost_complete": state.spend.complete and (running or not state.call),
        "branch": state.branch,
        "base": state.base or None,
        "head": state.tip or None,
        "loop_dir": str(folder),
        "criteria": [
            {"id": each.id, "text": each.text, "commands": each.commands, "result": state.result_of(each)}
            for each in state.plan.criteria
        ],
    }
