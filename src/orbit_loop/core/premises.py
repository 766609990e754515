"""How a run starts. On resume, each premise that changed gets its own reaction.

The source revision is noted, and the merge verifies again. A new engine version was probed again at the
start, and is noted. A new model or config drops the calibration (see `fold`). Approvals are matched by
fingerprint when they are used. Only weaker containment that nobody asked for needs a person.
"""

from collections.abc import Collection

from orbit_loop.core import events as ev
from orbit_loop.core import stops
from orbit_loop.core.errors import Refusal
from orbit_loop.core.reasons import Reason
from orbit_loop.core.state import State
from orbit_loop.core.text import some
from orbit_loop.core.values import AUTONOMY_LEVELS, Finding, GoalSpec, Premises


def start_run(state: State, run: ev.RunStarted, overridden: Collection[str]) -> list[ev.Event]:
    """The events that begin a run. `overridden` names the settings that the user has just given as flags."""
    if state.failure:
        return [stops.after_failure(state, state.elapsed)]
    before = state.run.premises
    if not state.calls_started or not before.engine:
        return [run]
    notes = [ev.Noted(note) for note in _routine_changes(before, run.premises)]
    finding = _weaker_containment(before, run.premises, overridden)
    if finding and not state.gate.is_approved(finding.fingerprint):
        return [*notes, stops.for_finding(finding)]
    return [*notes, run]


def require_judge_at_start(state: State, goal: GoalSpec) -> None:
    if goal.standard == "refactor" and not goal.critic:
        raise Refusal(
            "No test can prove a refactoring, so with --critic none nothing would judge the work.",
            "Keep the critic, or drop --refactor.",
        )
    if state.calls_started and state.checks.green_from_start and state.checks.passed_at_start(goal.commands):
        require_judge(goal)


def require_judge(goal: GoalSpec) -> None:
    """For a goal whose checks passed before any work. Only a critic can say that the goal is met."""
    if not goal.critic:
        raise Refusal(
            "The checks pass already, so with --critic none nothing would judge the work.",
            "Add a check that fails until the goal is met, or keep the critic.",
        )


def agent_changed(before: Premises, now: Premises) -> bool:
    return (now.engine, now.model, now.config) != (before.engine, before.model, before.config)


def _routine_changes(before: Premises, now: Premises) -> list[str]:
    notes = []
    if now.source != before.source:
        notes.append("Your HEAD has moved since the last run. `orbit merge` will run the checks again on it.")
    if now.orbit != before.orbit:
        notes.append(f"Orbit changed from {before.orbit} to {now.orbit}.")
    if agent_changed(before, now):
        notes.append(
            "The engine, its model or its arguments changed. The stall and burn-rate baselines start again."
        )
    elif now.engine_version != before.engine_version:
        change = f"{now.engine} changed from {before.engine_version} to {now.engine_version}"
        notes.append(f"{change}, and was probed again.")
    return notes


def _weaker_containment(before: Premises, now: Premises, overridden: Collection[str]) -> Finding | None:
    changes = []
    has_risen = AUTONOMY_LEVELS.index(now.autonomy) > AUTONOMY_LEVELS.index(before.autonomy)
    if has_risen and "autonomy" not in overridden:
        changes.append(f"autonomy rose from {before.autonomy} to {now.autonomy}")
    opened = sorted(set(now.writable) - set(before.writable))
    if opened and "writable" not in overridden and now.autonomy != "full":
        changes.append(f"{some(opened)} became writable")
    if not changes:
        return None
    detail = f"Since the last run, {' and '.join(changes)}."
    return Finding(Reason.PREMISE_CHANGED, detail, fingerprint=detail)
