"""`done.md`: the evidence, for whoever reviews the branch."""

import re
from collections.abc import Iterable, Iterator

from orbit_loop.artifacts.progress import outcome
from orbit_loop.core.events import GateRan
from orbit_loop.core.state import State
from orbit_loop.core.text import code, duration, prose, usd, utc


def render_done(state: State, *, cost_tracking: bool = True) -> str:
    assert state.done and state.gate.proof
    sections: dict[str, Iterable[str]] = {
        f"# Done: {state.name}": _facts(state, state.done.at),
        "## Acceptance checklist": _checklist(state, state.gate.proof),
        "## Protected files": _protected(state.gate.proof),
        "## Critic": [_critic(state)],
        "## Approvals": [
            f"- {utc(approval.at)}, {approval.finding.reason}: {prose(approval.finding.detail, 2000)}"
            for approval in state.gate.approvals
        ],
    }
    if state.set_aside or state.installed:
        sections["## Set aside"] = _set_aside(state)
    sections["## Not checked"] = _not_checked(state, state.gate.proof)
    if cost_tracking:
        sections["## Resource Usage"] = _usage(state)
    sections["## Rollback"] = _rollback(state)

    parts = []
    for heading, lines in sections.items():
        body = "\n".join(lines) or "None."
        parts.append(f"{heading}\n\n{body}\n")
    return "\n".join(parts)


def _facts(state: State, at: float) -> Iterator[str]:
    yield f"- Goal: {prose(state.goal.statement)}"
    yield f"- Completed: {utc(at)}"
    yield f"- Commit: {state.tip} on {code(state.branch)}"
    yield f"- Base: {state.base}"
    if state.loop.uncommitted_count:
        yield "- The base is a commit of your uncommitted files. A merge leaves those uncommitted."
    premises = state.run.premises
    yield "- Agent: " + prose(f"{premises.engine} {premises.engine_version} {premises.model}")


def _checklist(state: State, proof: GateRan) -> Iterator[str]:
    yield "Orbit ran each command itself, on this commit.\n"
    results = {result.command: result for result in proof.results}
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
    approved = any(
        approval.finding.fingerprint.startswith("placeholders") for approval in state.gate.approvals
    )
    if approved:
        yield "- [x] Changed source is placeholder-clean, apart from what was approved below."
    else:
        yield "- [x] Changed source is placeholder-clean."


def _with_code(text: str) -> str:
    """Escape text for Markdown, but keep its code spans."""
    parts = re.split("`([^`]+)`", text)  # prose and code alternate
    parts[0::2] = [prose(part) for part in parts[0::2]]
    parts[1::2] = [code(part) for part in parts[1::2]]
    return " ".join(part for part in parts if part)


def _protected(proof: GateRan) -> Iterator[str]:
    if not proof.protected:
        yield "No test, test setting or check script changed."
    for path in proof.protected:
        yield f"- {code(path)}"
    if proof.originals:
        yield "\nWith these files as they were at the start:\n"
        for result in proof.originals:
            yield f"- {code(result.command)}: {outcome(result)}"


def _critic(state: State) -> str:
    verdict = state.gate.verdict
    if not state.goal.critic or not verdict:
        return "None: the loop ran with `--critic none`."
    return f"{prose(state.goal.critic)}: **{verdict.verdict}**. {prose(verdict.reason, 2000)}"


def _set_aside(state: State) -> Iterator[str]:
    for path, why in state.set_aside.items():
        yield f"- {code(path)} is not in the commit as the agent wrote it: {prose(why)}."
    for folder in state.installed:
        yield f"- {code(folder)} is not in the commit: it holds installed packages."
    if state.set_aside:
        yield f"\nThe files are kept in the loop's `left-out` folder, which `orbit logs {state.name}` names."


def _not_checked(state: State, proof: GateRan) -> Iterator[str]:
    for note in proof.unchecked:
        yield f"- {prose(note)}"
    judge = "Only the critic, which is no proof, looked" if state.goal.critic else "Nothing looked"
    for criterion in state.goal.criteria:
        if not criterion.commands:
            yield f"- {prose(criterion.id)} has no command. {judge} at it."
    if state.checks.green_from_start:
        yield "- The checks passed before any work, so they show only that nothing broke."
    for command in state.checks.flaky:
        yield f"- {code(command)} is flaky: it has both passed and failed on one commit."
    if not state.run.premises.sandbox:
        yield "- No sandbox confined the agent or the checks."
    yield f"- {judge} for answers that are hard-coded to the tests."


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
