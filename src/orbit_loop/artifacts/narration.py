"""An event in words, for `runner.log` and the terminal alike."""

from typing import Literal, NamedTuple

from orbit_loop.artifacts.footer import contract_status, cost
from orbit_loop.artifacts.progress import outcome
from orbit_loop.core import events as ev
from orbit_loop.core.state import State
from orbit_loop.core.text import count, duration, one_line, plain, some, utc
from orbit_loop.core.values import CheckResult, all_pass

Tone = Literal["heading", "plain", "quiet", "good", "bad", "warning"]

_ENDINGS = {
    "context_full": "filled its context",
    "timeout": "ran out of time",
    "capped": "was cut off at a spending limit",
    "interrupted": "was interrupted",
}


class Line(NamedTuple):
    tone: Tone
    text: str


def narrate(event: ev.Event, state: State) -> list[Line]:
    return [Line(tone, plain(part)) for tone, text in _lines(event, state) for part in text.split("\n")]


def _lines(event: ev.Event, state: State) -> list[tuple[Tone, str]]:
    match event:
        case ev.LoopCreated() if event.uncommitted:
            names = some(event.uncommitted, event.uncommitted_count)
            return [("plain", f"Starting from your uncommitted files, as a commit of their own: {names}")]
        case ev.RunStarted() if event.fallback:
            return [("warning", event.fallback)]
        case ev.CallStarted(role="critic"):
            return [("plain", f"The critic ({one_line(state.goal.critic, 60)}) is reviewing")]
        case ev.CallStarted():
            again = f", attempt {state.iteration.attempts}" if state.iteration.attempts > 1 else ""
            return [("heading", f"Iteration {event.iteration} of {state.limits.max_iterations}{again}")]
        case ev.Acted():
            return [("quiet", f"{event.tool} {event.detail}")]
        case ev.CallEnded():
            return _call_ended(event, state)
        case ev.Waiting():
            left = duration(max(event.until - event.at, 0))
            return [("warning", f"Waiting {left}, until {utc(event.until)}: {event.why}")]
        case ev.Saved():
            names = some(event.changed, event.changed_count)
            saved = f"Saved as {event.commit[:7]}: {names}" if state.changed else "No change was saved"
            return [("plain", saved), *(("warning", notice) for notice in event.notices)]
        case ev.TipMoved():
            return [("warning", event.notice or f"The branch is now at {event.commit[:7]}")]
        case ev.Checked():
            return _checked(event, state)
        case ev.GateRan() if not event.finding:
            originals = ", and with your original tests" if all_pass(event.originals) else ""
            return [("good", f"The checks pass in a fresh checkout{originals}; no placeholders")]
        case ev.Surveyed() if event.total:
            too_early = event.open and state.iteration.report.done and state.green
            items = f"{event.done} of {count(event.total, 'item')} done"
            return [("plain", f"{items}. DONE refused" if too_early else items)]
        case ev.Corrected():
            return [("warning", event.notice)]
        case ev.Directed() if event.why:
            return [("warning", f"Next is {event.mode} mode. {event.why}")]
        case ev.ChildEnded() if event.detail:
            return [("warning", f"{event.name}: {event.detail}")]
        case ev.Rejected():
            return [("warning", f"DONE refused: {gist(event.finding.detail)}")]
        case ev.IterationClosed():
            return [("quiet", f"Iteration {event.number} status=CONTINUE, {used(state)}")]
        case ev.Done():
            return [("quiet", f"Iteration {state.iteration.number} status=DONE at {event.commit[:7]}")]
        case ev.Stopped():
            detail = one_line(event.detail, 400)
            return [("quiet", f"Stopped status={contract_status(state)} reason={event.reason}: {detail}")]
        case ev.Steered():
            return [("plain", f"Steering: {one_line(event.text)}")]
        case ev.Approved():
            return [("plain", f"Approved {event.finding.reason}: {one_line(event.finding.detail)}")]
        case ev.Merged() if event.commit:
            return [("quiet", f"Merged into {event.into} as {event.commit[:7]}")]
        case ev.EffectDone():
            return [("quiet", f"{event.kind.capitalize()}: {event.result}")]
        case ev.Noted():
            return [("warning", event.text)]
    return []


def used(state: State) -> str:
    return f"{cost(state)}, {duration(state.elapsed)}"


def gist(detail: str) -> str:
    """A finding without the whole of a check's output, which is for the agent."""
    first, *rest = detail.splitlines()
    shown = [line for line in rest if line.strip()][-4:]
    return "\n".join([first, *(f"  {line}" for line in shown)])


def _checked(event: ev.Checked, state: State) -> list[tuple[Tone, str]]:
    lines: list[tuple[Tone, str]] = [] if state.calls_started else [("heading", "Before any spend")]
    for result in event.results:
        lines.append(_result(result))
        # With no test run, it may be a typo, which its author should see before going to bed.
        if not (state.calls_started or result.passed or (result.counts and result.counts.ran)):
            said = [line for line in result.excerpt.splitlines() if line.strip()]
            lines += [
                ("quiet", (f"  {one_line(line)}"))
                for line in (said if len(said) < 6 else [*said[:2], "…", *said[-3:]])
            ]
    if state.iteration.report.done and not state.green and state.iteration.phase == "worked":
        lines.append(("warning", "DONE refused: a check fails"))
    return lines


def _result(result: CheckResult) -> tuple[Tone, str]:
    text = f"{outcome(result)}: {one_line(result.command, 100)} ({duration(result.seconds)})"
    return "good" if result.passed else "bad", text


def _call_ended(event: ev.CallEnded, state: State) -> list[tuple[Tone, str]]:
    lines: list[tuple[Tone, str]] = [("warning", f"Denied: {some(event.denied)}")] if event.denied else []
    if event.verdict:
        approves = event.verdict.verdict == "approve"
        return [("good", f"The critic approves: {one_line(event.verdict.reason)}")] if approves else []
    if event.fault:
        return [*lines, ("bad", f"The call failed: {event.fault.message}")]
    if event.ending != "completed":
        return [*lines, ("warning", f"The call {_ENDINGS[event.ending]}")]
    report = event.report
    if report.blocked:
        claim, words = "BLOCKED", report.blocked
    else:
        claim, words = "DONE" if report.done else "CONTINUE", report.summary
    return [*lines, ("plain", f"The agent says {claim}: {words}".rstrip(": "))]
