"""The agent's prompt: a part that never changes, so that it is cached, and a tail of bounded size."""

from collections.abc import Iterator, Sequence

from orbit_loop.core.state import State
from orbit_loop.core.text import code, count, fenced, one_line, some
from orbit_loop.core.values import CheckResult, GoalSpec
from orbit_loop.prompts import read, render

FAILURES_SHOWN = 5


def place(directory: str) -> str:
    if directory == ".":
        return "the repository's top folder"
    return f"the repository's folder {code(directory)}"


def instructions(brief: str, goal: GoalSpec, directory: str, scope: Sequence[str]) -> str:
    review = ""
    if goal.critic:
        review = ", and an independent reviewer approves the diff"
    scope_rule = ""
    if scope:
        scope_rule = f"\n- Change only files that match {', '.join(map(code, scope))}."
    proof_rule = ""
    if goal.standard != "exempt":
        proof_rule = "\n" + read(f"agent-{goal.standard}").strip()
    checks = "\n".join(_check(command) for command in goal.commands)
    return render(
        "agent",
        goal=brief,
        directory=place(directory),
        checks=checks,
        review=review,
        proof=proof_rule,
        scope=scope_rule,
    )


def message(state: State, number: int, task: str = "") -> str:
    sections = "\n\n".join(
        f"## {title}\n\n{body}"
        for title, body in [*_sections(state), ("This iteration's task", task)]
        if body
    )
    return render("iteration", number=number, most=state.limits.max_iterations, sections=sections)


def continuation(state: State) -> str:
    fault = state.retry.fault
    # All of the steering, since the attempt that was to deliver it may have died first.
    news = [("From Orbit", state.inbox.notices), ("From the user, newest last", state.inbox.steering)]
    return render(
        "continue",
        cause=one_line(fault.message) if fault else "Orbit was stopped",
        news="".join(f"\n## {title}\n\n{_bullets(lines)}\n" for title, lines in news if lines),
    )


def _check(command: str) -> str:
    if "\n" in command:
        return fenced(command, "sh")
    return f"- {code(command)}"


def _sections(state: State) -> Iterator[tuple[str, str]]:
    yield "The checks now", _check_status(state)
    finding = state.gate.finding
    if finding and finding.parts:
        yield "What a person would have to accept", render("review", findings=fenced(finding.detail)).strip()
    elif finding:
        yield "Why the work was turned down", fenced(finding.detail)
    yield "From Orbit", _bullets([*state.inbox.notices, *_last_ending(state)])
    yield "Recent iterations", _bullets(state.inbox.summaries)
    if state.inbox.notes:
        yield "Notes from the last iteration", fenced(state.inbox.notes)
    yield "From the user, newest last", _bullets(state.inbox.steering)


def _check_status(state: State) -> str:
    if not state.results:
        return ""
    failing = [result for result in state.results if not result.passed]
    paragraphs = []
    if not failing:
        paragraphs.append(
            "All pass. That alone does not show that the goal is met: say DONE only when it is."
        )
    elif state.iteration.report.done:
        paragraphs.append("The last iteration said DONE, but it was refused.")
    paragraphs += [_failure(result) for result in failing[:FAILURES_SHOWN]]
    paragraphs += [f"{code(one_line(result.command))} fails too." for result in failing[FAILURES_SHOWN:]]
    if 0 < len(failing) < len(state.results):
        paragraphs.append("The others pass; keep them passing.")
    for result in state.checks.baseline:
        if state.goal.ignores_failing and result.failing and result.counts:
            names = some(result.failing, result.counts.failed + result.counts.broken, len(result.failing))
            paragraphs.append(
                f"{code(one_line(result.command))} fails for tests that are no part of this job. "
                f"Leave them as they are, and let no other fail: {names}"
            )
    return "\n\n".join(paragraphs)


def _failure(result: CheckResult) -> str:
    how = "timed out" if result.exit_code is None else f"fails (exit {result.exit_code})"
    if result.counts and result.counts.failed:
        how += f", in {result.counts.failed} of {count(result.counts.ran, 'test')}"
    if result.regressed:
        how += f". The work has broken {count(result.regressed, 'test')} that passed earlier"
    text = f"{code(one_line(result.command))} {how}:\n{fenced(result.excerpt or '(no output)')}"
    if result.log:
        text += f"\nThe whole output is in {result.log}"
    return text


def _last_ending(state: State) -> Iterator[str]:
    iteration = state.iteration
    if iteration.ending not in ("completed", "failed"):
        yield f"The last attempt was cut short ({iteration.ending.replace('_', ' ')}). Its edits were kept."
    if iteration.denied:
        yield f"These tool calls were denied, so find another way: {'; '.join(iteration.denied)}"
    if state.trend.idle:
        yield "The last iteration changed no file. Take another approach, or ask for a person."


def _bullets(lines: Sequence[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)
