"""What a completed task costs, and how often a loop needs a person."""

from collections.abc import Sequence

from msgspec import Struct

from orbit_loop.core.state import State
from orbit_loop.core.values import AUTONOMY_LEVELS

FEWEST_FOR_ADVICE = 5


class PerTask(Struct):
    """All that was used, on failed loops too, divided by the tasks that were completed."""

    model_usd: float
    model_calls: float
    tool_executions: float
    escalations: float
    usd: float  # with the tools and the escalations at their prices


class Stats(Struct):
    engine: str
    loops: int
    completed: int
    completion_rate: float
    intervention_rate: float  # the share of loops that blocked or were steered
    cache_hit_rate: float | None
    cost_complete: bool
    per_completed_task: PerTask | None
    autonomy: str  # of the latest loop
    advised_autonomy: str


def stats_of(states: Sequence[State], threshold: float, *, tool_usd: float, escalation_usd: float) -> Stats:
    """For the loops of one engine that have stopped or finished."""
    completed = sum(state.done is not None for state in states)
    per_completed_task = None
    if completed:
        per_completed_task = _per_task(states, completed, tool_usd, escalation_usd)
    latest = max(states, key=lambda state: state.at).run.premises
    at_latest_level = [state for state in states if state.run.premises.autonomy == latest.autonomy]
    return Stats(
        engine=latest.engine,
        loops=len(states),
        completed=completed,
        completion_rate=completed / len(states),
        intervention_rate=_intervention_rate(states),
        cache_hit_rate=_cache_hit_rate(states),
        cost_complete=all(state.spend.complete for state in states),
        per_completed_task=per_completed_task,
        autonomy=latest.autonomy,
        advised_autonomy=_advice(at_latest_level, threshold),
    )


def _per_task(states: Sequence[State], completed: int, tool_usd: float, escalation_usd: float) -> PerTask:
    model_usd = sum(state.spend.usd for state in states)
    model_calls = sum(state.spend.calls for state in states)
    tool_executions = sum(state.tool_executions for state in states)
    escalations = sum(state.escalations for state in states)
    usd = model_usd + tool_executions * tool_usd + escalations * escalation_usd
    return PerTask(
        model_usd=model_usd / completed,
        model_calls=model_calls / completed,
        tool_executions=tool_executions / completed,
        escalations=escalations / completed,
        usd=usd / completed,
    )


def _cache_hit_rate(states: Sequence[State]) -> float | None:
    prompt = sum(state.spend.tokens.prompt for state in states)
    if not prompt:
        return None
    return sum(state.spend.tokens.cache_read for state in states) / prompt


def _intervention_rate(states: Sequence[State]) -> float:
    return sum(state.escalations > 0 for state in states) / len(states)


def _advice(at_one_level: Sequence[State], threshold: float) -> str:
    autonomy = at_one_level[0].run.premises.autonomy
    level = AUTONOMY_LEVELS.index(autonomy)
    has_earned_more = len(at_one_level) >= FEWEST_FOR_ADVICE and _intervention_rate(at_one_level) < threshold
    if has_earned_more and autonomy != AUTONOMY_LEVELS[-1]:
        return AUTONOMY_LEVELS[level + 1]
    return autonomy
