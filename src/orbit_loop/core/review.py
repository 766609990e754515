"""Findings that a person can accept, and the critic's evidence, which counts only where Orbit saw it too."""

from orbit_loop.core import limits
from orbit_loop.core.reasons import Reason
from orbit_loop.core.state import State
from orbit_loop.core.text import one_line
from orbit_loop.core.values import Evidence, Finding, Verdict

# The first of these that a finding has is the reason of the whole review.
_PRECEDENCE = (Reason.PROTECTED_CHANGED, Reason.UNPROVED, Reason.VALIDATOR_GAP)


def open_findings(state: State) -> Finding | None:
    """All that the gate found for review and nobody has approved, as one finding."""
    gate = state.gate
    if not gate.run:
        return None
    parts = [finding for finding in gate.run.for_review if not gate.is_approved(finding.fingerprint)]
    if not parts:
        return None
    parts.sort(key=lambda part: _PRECEDENCE.index(part.reason))
    detail = "\n\n".join(part.detail for part in parts)
    return Finding(parts[0].reason, detail, f"review {state.tree}", parts=tuple(parts))


def goes_back(state: State, findings: Finding) -> bool:
    """Whether the agent gets an iteration for them. Not if that would end the loop at a limit instead."""
    gate = state.gate
    if gate.declaration or gate.admission == "now":
        return False
    if limits.no_iteration_left(state) or limits.task_too_dear(state) or limits.out_of_money(state, "agent"):
        return False
    return any(part.kind not in gate.sent_back for part in findings.parts)


def bounded(verdict: Verdict) -> Verdict:
    """A critic's answer as plain lines, few enough to keep in the state."""
    concerns = tuple(one_line(concern, 500) for concern in verdict.concerns[:10] if concern.strip())
    evidence = tuple(
        Evidence(one_line(each.criterion), tuple(one_line(name, 300) for name in each.tests[:10]))
        for each in verdict.evidence[:100]
    )
    return Verdict(verdict.verdict, one_line(verdict.reason, 2000), concerns, evidence)


def tests_for(state: State, criterion: str) -> list[str]:
    """The tests that show a criterion, by the critic's word, and that Orbit saw fail before and pass now."""
    return [name for each, name in _cited(state) if each == criterion and _is_proof(state, name)]


def unverified_tests(state: State) -> list[str]:
    """The other tests that the critic named."""
    return list(dict.fromkeys(name for _, name in _cited(state) if not _is_proof(state, name)))


def _cited(state: State) -> list[tuple[str, str]]:
    if not state.gate.verdict:
        return []
    return [(each.criterion, name) for each in state.gate.verdict.evidence for name in each.tests]


def _is_proof(state: State, name: str) -> bool:
    return state.gate.run is not None and name in state.gate.run.proof.tests
