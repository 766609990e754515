"""On resume, each premise that changed gets its own reaction.

The source revision is noted, and the merge verifies again. A new engine version was probed again at the
start, and is noted. A new model or config drops the calibration (see `fold`). Approvals are matched by
fingerprint when they are used. Only weaker containment that nobody asked for needs a person.
"""

from orbit_loop.core.reasons import Reason
from orbit_loop.core.text import some
from orbit_loop.core.values import Finding, Premises

AUTONOMY_LEVELS = ("sandbox", "gated", "full")


def agent_changed(before: Premises, now: Premises) -> bool:
    return (now.engine, now.model, now.config) != (before.engine, before.model, before.config)


def routine_changes(before: Premises, now: Premises) -> list[str]:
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
        notes.append(
            f"{now.engine} changed from {before.engine_version} to {now.engine_version}, "
            "and was probed again."
        )
    return notes


def weaker_containment(before: Premises, now: Premises, *, overrides: set[str]) -> Finding | None:
    """`typed` holds the settings given as flags just now, which are the user's own word."""
    changes = []
    if (
        AUTONOMY_LEVELS.index(now.autonomy) > AUTONOMY_LEVELS.index(before.autonomy)
        and "autonomy" not in overrides
    ):
        changes.append(f"autonomy rose from {before.autonomy} to {now.autonomy}")
    opened = sorted(set(now.writable) - set(before.writable))
    if opened and "writable" not in overrides and now.autonomy != "full":
        changes.append(f"{some(opened)} became writable")
    if not changes:
        return None
    detail = f"Since the last run, {' and '.join(changes)}."
    return Finding(Reason.PREMISE_CHANGED, detail, fingerprint=detail)
