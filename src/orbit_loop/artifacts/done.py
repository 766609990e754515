"""`done.md`, and `needs-review.md` before an approval: the evidence, for whoever reviews the branch."""

import re
from collections.abc import Iterable, Iterator

from orbit_loop.artifacts.progress import outcome
from orbit_loop.core import review
from orbit_loop.core.events import GateRan
from orbit_loop.core.state import State
from orbit_loop.core.text import code, count, duration, fenced, prose, usd, utc
from orbit_loop.core.values import Finding


def render_done(state: State, *, cost_tracking: bool = True) -> str:
    gate = state.gate.run
    ending = state.done or state.stop
    assert gate and ending
    sections: dict[str, Iterable[str]] = {}
    if state.done:
        sections[f"# Done: {state.name}"] = _facts(state, ending.at)
    else:
        sections[f"# Needs review: {state.name}"] = _findings(state)
        sections["## The work"] = _facts(state, ending.at)
    sections["## Acceptance checklist"] = _checklist(state, gate)
    sections["## Protected files"] = _protected(gate)
    sections["## Proof"] = _proof(state, gate)
    sections["## Critic"] = _critic(state)
    sections["## Approvals"] = _approvals(state)
    if state.set_aside or state.installed:
        sections["## Set aside"] = _set_aside(state)
    sections["## Not checked"] = _not_checked(state, gate)
    if cost_tracking:
        sections["## Resource Usage"] = _usage(state)
    sections["## Rollback"] = _rollback(state)

    parts = []
    for heading, lines in sections.items():
        body = "\n".join(lines).rstrip() or "None."
        parts.append(f"{heading}\n\n{body}\n")
    return "\n".join(parts)


def _findings(state: State) -> Iterator[str]:
    yield "The work is finished. These findings are for a person to accept:"
    for finding in state.gate.finding.parts if state.gate.finding else ():
        yield f"\n{finding.reason}:\n\n{fenced(finding.detail)}"
    yield f"\nAccept them with `orbit approve {state.name}`, or answer with `orbit steer {state.name}`."


def _facts(state: State, at: float) -> Iterator[str]:
    yield f"- Goal: {prose(state.goal.statement)}"
    yield f"- Completed: {utc(at)}"
    yield f"- Commit: {state.tip} on {code(state.branch)}"
    yield f"- Base: {state.base}"
    if state.loop.uncommitted_count:
        yield "- The base is a commit of your uncommitted files. A merge leaves those uncommitted."
    premises = state.run.premises
    yield "- Agent: " + prose(f"{premises.engine} {premises.engine_version} {premises.model}")
    if state.gate.declaration:
        yield f"- The agent asks for a review: {prose(state.gate.declaration, 1000)}"


def _checklist(state: State, gate: GateRan) -> Iterator[str]:
    yield "Orbit ran each command itself, on this commit.\n"
    results = {result.command: result for result in gate.results}
    before = {result.command: result.counts for result in state.checks.baseline}
    for criterion in state.goal.criteria:
        title = f"{prose(criterion.id)}: {_with_code(criterion.text)}"
        if criterion.commands:
            yield f"- [x] {title}"
        else:
            yield f"- [ ] {title}"
            yield "  - SKIP: it has no command"
        for command in criterion.commands:
            counts = before.get(command)
            if not results[command].counts:
                tests = ", test count unknown"
            elif counts:
                tests = f" ({counts.ran} at the start)"
            else:
                tests = ""
            yield f"  - {code(command)}: {outcome(results[command])}{tests}"
        shown_by = review.tests_for(state, criterion.id)
        if shown_by:
            yield f"  - Shown by, in the critic's view: {', '.join(map(code, shown_by))}"
    if not any(finding.kind == "placeholders" for finding in _all_findings(state, gate)):
        yield "- [x] Changed source is placeholder-clean."
    elif state.done:
        yield "- [x] Changed source is placeholder-clean, apart from what was approved below."


def _all_findings(state: State, gate: GateRan) -> list[Finding]:
    return [*gate.for_review, *(approval.finding for approval in state.gate.approvals)]


def _proof(state: State, gate: GateRan) -> Iterator[str]:
    proof = gate.proof
    if proof.tests or proof.checks:
        yield "These fail on the starting code, and pass on this commit:\n"
    elif state.goal.standard == "refactor":
        yield "None is needed: the goal is a refactoring (`--refactor`)."
    elif state.goal.standard == "exempt":
        yield "None is needed: the reviews of the summit judge the work."
    else:
        yield "No test or check is on record as having failed before the work."
    for name in (*proof.tests, *proof.checks):
        yield f"- {code(name)}"
    if proof.test_count > len(proof.tests):
        yield f"- and {count(proof.test_count - len(proof.tests), 'more test')}"


def _with_code(text: str) -> str:
    """Escape text for Markdown, but keep its code spans."""
    parts = re.split("`([^`]+)`", text)  # prose and code alternate
    parts[0::2] = [prose(part) for part in parts[0::2]]
    parts[1::2] = [code(part) for part in parts[1::2]]
    return " ".join(part for part in parts if part)


def _protected(gate: GateRan) -> Iterator[str]:
    if not gate.protected:
        yield "No test, test setting or check script changed."
    else:
        yield "The work added or changed these tests, settings and scripts:\n"
    for path in gate.protected:
        yield f"- {code(path)}"
    if gate.originals:
        yield "\nWith these files as they were at the start:\n"
        for result in gate.originals:
            yield f"- {code(result.command)}: {outcome(result)}"


def _critic(state: State) -> Iterator[str]:
    verdict = state.gate.verdict
    if not state.goal.critic or not verdict:
        yield "None: the loop ran with `--critic none`."
        return
    yield f"{prose(state.goal.critic)}: **{verdict.verdict}**. {prose(verdict.reason, 2000)}"
    if verdict.concerns:
        yield "\nIts concerns, which do not block:\n"
    for concern in verdict.concerns:
        yield f"- {prose(concern)}"


def _approvals(state: State) -> Iterator[str]:
    for approval in state.gate.approvals:
        for finding in approval.finding.parts or (approval.finding,):
            headline, _, rest = finding.detail.partition("\n")
            yield f"- {utc(approval.at)}, {finding.reason}: {_with_code(headline)}"
            if rest:
                yield f"\n{fenced(rest)}\n"


def _set_aside(state: State) -> Iterator[str]:
    for path, why in state.set_aside.items():
        yield f"- {code(path)} is not in the commit as the agent wrote it: {prose(why)}."
    for folder in state.installed:
        yield f"- {code(folder)} is not in the commit: it holds installed packages."
    if state.set_aside:
        yield f"\nThe files are kept in the loop's `left-out` folder, which `orbit logs {state.name}` names."


def _not_checked(state: State, gate: GateRan) -> Iterator[str]:
    for note in gate.unchecked:
        yield f"- {prose(note)}"
    judge = "Only the critic, which is no proof, looked" if state.goal.critic else "Nothing looked"
    for criterion in state.goal.criteria:
        if not criterion.commands:
            yield f"- {prose(criterion.id)} has no command. {judge} at it."
    for name in review.unverified_tests(state):
        yield f"- The critic cites {code(name)}, which is not among the tests that prove the work."
    if state.checks.green_from_start and not (gate.proof.tests or gate.proof.checks):
        yield "- The checks passed before any work, so they show only that nothing broke."
    for command in state.checks.flaky:
        yield f"- {code(command)} is flaky: it has both passed and failed on one commit."
    if not state.run.premises.sandbox:
        yield "- No sandbox confined the agent or the checks."
    yield f"- {judge} for hard-coded answers beyond the plain kinds that Orbit finds."


def _usage(state: State) -> Iterator[str]:
    spend = state.spend
    caveat = ""
    if state.run.subscription:
        caveat += " (at list prices; a subscription is billed)"
    if not spend.complete:
        caveat += " (incomplete: some cost is unknown)"
    yield f"- Total tokens: {spend.tokens.total}"
    yield f"- Total API calls: {spend.calls}"
    yield f"- Estimated cost: {usd(spend.usd)}{caveat}"
    yield f"- Iterations: {state.iteration.number} / {state.limits.max_iterations}"
    yield f"- Running time: {duration(state.done.elapsed if state.done else state.elapsed)}"
    if spend.tokens.prompt:
        yield f"- Cache hit rate: {spend.tokens.cache_read / spend.tokens.prompt:.1%}"


def _rollback(state: State) -> Iterator[str]:
    if state.merged and state.is_merged and state.merged.commit:
        yield f"Merged as {state.merged.commit}. To undo it: `git revert {state.merged.commit}`."
        return
    yield f"- Before a merge: `orbit clean {state.name} --force` deletes the branch and its worktrees."
    yield f"- After `orbit merge {state.name}`: `git revert` the one commit that it prints."
