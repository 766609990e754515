"""Describe events in words, for `runner.log` and the terminal."""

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
            heading = f"Iteration {event.iteration} of {state.limits.max_iterations}"
            if state.iteration.attempts > 1:
                heading += f", attempt {state.iteration.attempts}"
            return [("heading", heading)]
        case ev.Acted():
            return [("quiet", f"{event.tool} {event.detail}")]
        case ev.CallEnded():
            return _call_ended(event)
        case ev.Waiting():
            left = duration(max(event.until - event.at, 0))
            return [("warning", f"Waiting {left}, until {utc(event.until)}: {event.why}")]
        case ev.Saved():
            return _saved(event, state)
        case ev.TipMoved():
            return [("warning", event.notice or f"The branch is now at {event.commit[:7]}")]
        case ev.Checked():
            return _checked(event, state)
        case ev.GateRan() if not event.finding:
            return _gate_ran(event)
        case ev.Surveyed() if event.total:
            text = f"{event.done} of {count(event.total, 'item')} done"
            if event.open and state.iteration.report.done and state.green:
                text += ". DONE refused"
            return [("plain", text)]
        case ev.Corrected():
            return [("warning", event.notice)]
        case ev.Directed() if event.why:
            return [("warning", f"Next is {event.mode} mode. {event.why}")]
        case ev.ChildEnded() if event.detail:
            return [("warning", f"{event.name}: {event.detail}")]
        case ev.Rejected() if event.finding.parts:
            return [("warning", f"Sent back once: {gist(part.detail)}") for part in event.finding.parts]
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
    """Shorten a finding to a few lines. Only the agent needs all of a check's output."""
    first, *rest = detail.splitlines()
    indented = [f"  {line}" for line in rest if line.strip()]
    if len(indented) > 5:
        indented = [*indented[:3], "  …", indented[-1]]
    return "\n".join([first, *indented])


def _gate_ran(event: ev.GateRan) -> list[tuple[Tone, str]]:
    text = "The checks pass in a fresh checkout"
    if all_pass(event.originals):
        text += ", and with your original tests"
    lines: list[tuple[Tone, str]] = [("good", text)]
    proof = event.proof
    if proof.tests or proof.checks:
        names = some([*proof.tests, *proof.checks], proof.test_count + len(proof.checks), shown=3)
        lines.append(("good", f"Failed before, and passes now: {names}"))
    return lines


def _saved(event: ev.Saved, state: State) -> list[tuple[Tone, str]]:
    lines: list[tuple[Tone, str]] = []
    if state.changed:
        lines.append(("plain", f"Saved as {event.commit[:7]}: {some(event.changed, event.changed_count)}"))
    else:
        lines.append(("plain", "No change was saved"))
    lines += [("warning", notice) for notice in event.notices]
    return lines


def _checked(event: ev.Checked, state: State) -> list[tuple[Tone, str]]:
    lines: list[tuple[Tone, str]] = []
    if not state.calls_started:
        lines.append(("heading", "Before any spend"))
    for result in event.results:
        lines.append(_result(result))
        lines += _failing_tests(result, before_any_spend=not state.calls_started)
        if result.unreadable:
            lines.append(("warning", f"  Its tests are unknown: {result.unreadable}"))
        # A check that fails before it runs a test may have a typo, which the user should see at once.
        ran_tests = result.counts is not None and result.counts.ran > 0
        if not (state.calls_started or result.passed or ran_tests):
            output = [line for line in result.excerpt.splitlines() if line.strip()]
            if len(output) >= 6:
                output = [*output[:2], "…", *output[-3:]]
            lines += [("quiet", f"  {one_line(line)}") for line in output]
    if state.iteration.report.done and not state.green and state.iteration.phase == "worked":
        lines.append(("warning", "DONE refused: a check fails"))
    return lines


def _failing_tests(result: CheckResult, *, before_any_spend: bool) -> list[tuple[Tone, str]]:
    if not result.counts or not result.failing or (result.ignored and not before_any_spend):
        return []
    names = result.failing
    if not before_any_spend:
        names = names[:3]
    lines: list[tuple[Tone, str]] = [("quiet", f"  {name}") for name in names]
    more = result.counts.failed + result.counts.broken - len(names)
    if more > 0:
        lines.append(("quiet", f"  and {more} more"))
    return lines


def _result(result: CheckResult) -> tuple[Tone, str]:
    took = duration(result.seconds)
    if result.shared:
        took = "from an earlier run on the same files"
    text = f"{outcome(result)}: {one_line(result.command, 100)} ({took})"
    if result.passed:
        return "good", text
    return "bad", text


def _call_ended(event: ev.CallEnded) -> list[tuple[Tone, str]]:
    if event.verdict:
        if event.verdict.verdict == "approve":
            approval: tuple[Tone, str] = ("good", f"The critic approves: {one_line(event.verdict.reason)}")
            return [approval, *(("warning", f"Concern: {each}") for each in event.verdict.concerns)]
        return []
    lines: list[tuple[Tone, str]] = []
    if event.denied:
        lines.append(("warning", f"Denied: {some(event.denied)}"))
    if event.fault:
        lines.append(("bad", f"The call failed: {event.fault.message}"))
    elif event.ending != "completed":
        lines.append(("warning", f"The call {_ENDINGS[event.ending]}"))
    else:
        lines.append(("plain", f"The agent says {_claim(event)}".rstrip(": ")))
    return lines


def _claim(event: ev.CallEnded) -> str:
    report = event.report
    if report.blocked:
        return f"BLOCKED: {report.blocked}"
    if report.done:
        return f"DONE: {report.summary}"
    return f"CONTINUE: {report.summary}"
