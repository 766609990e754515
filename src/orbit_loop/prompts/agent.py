"""The agent's prompt: a part that never changes, so that it is cached, and a tail of bounded size."""

from collections.abc import Iterator, Sequence

from orbit_loop.core.state import State
from orbit_loop.core.text import code, fenced, one_line
from orbit_loop.core.values import CheckResult, GoalSpec
from orbit_loop.prompts import render

FAILURES_SHOWN = 5


def place(directory: str) -> str:
    return "the repository's top folder" if directory == "." else f"the repository's folder {code(directory)}"


def instructions(brief: str, plan: GoalSpec, directory: str, scope: Sequence[str]) -> str:
    return render(
        "agent",
        goal=brief,
        directory=place(directory),
        checks="\n".join(
            fenced(command, "sh") if "\n" in command else f"- {code(command)}" for command in plan.commands
        ),
        review=", and an independent reviewer approves the diff" if plan.critic else "",
        scope=f"\n- Change only files that match {', '.join(map(code, scope))}." if scope else "",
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


def _sections(state: State) -> Iterator[tuple[str, str]]:
    results = state.results or ()
    failing = [result for result in results if not result.passed]
    status = [_failure(result) for result in failing[:FAILURES_SHOWN]]
    status += [f"{code(one_line(result.command))} fails too." for result in failing[FAILURES_SHOWN:]]
    if results and not failing:
        status = ["All pass. That alone does not show that the goal is met: say DONE only when it is."]
    elif failing and state.iteration.report.done:
        status.insert(0, "The last iteration said DONE, but it was refused.")
    if 0 < len(failing) < len(results):
        status.append("The others pass; keep them passing.")
    yield "The checks now", "\n\n".join(status)
    yield "Why the work was turned down", fenced(state.gate.finding.detail) if state.gate.finding else ""
    yield "From Orbit", _bullets([*state.inbox.notices, *_last_ending(state)])
    yield "Recent iterations", _bullets(state.inbox.summaries)
    yield "Notes from the last iteration", state.inbox.notes and fenced(state.inbox.notes)
    yield "From the user, newest last", _bullets(state.inbox.steering)


def _failure(result: CheckResult) -> str:
    how = "timed out" if result.exit_code is None else f"fails (exit {result.exit_code})"
    pointer = f"\nThe whole output is in {result.log}" if result.log else ""
    return f"{code(one_line(result.command))} {how}:\n{fenced(result.excerpt or '(no output)')}{pointer}"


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
