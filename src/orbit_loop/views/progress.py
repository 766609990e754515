"""Show a run as plain lines on stderr."""

import os
from collections.abc import Iterator

from orbit_loop.artifacts.narration import narrate, used
from orbit_loop.core import events as ev
from orbit_loop.core.state import State
from orbit_loop.core.text import count, duration, one_line, some, usd
from orbit_loop.runner.job import Job
from orbit_loop.runner.observer import Observer
from orbit_loop.runner.preflight import PreflightResult
from orbit_loop.views.terminal import say


def limits_of(job: Job) -> Iterator[str]:
    """Describe each limit, and where it was set."""
    settings = job.settings

    def sourced(attribute: str, text: str) -> str:
        return f"{text} ({job.sources[attribute]})"

    if settings.budget:
        yield sourced("budget", f"{usd(settings.budget)} in all")
    if job.shared_budget:
        yield f"{usd(job.shared_budget)} with the other loops (--budget)"
    if settings.timeout:
        yield sourced("timeout", f"{duration(settings.timeout)} in all")
    yield sourced("max_iterations", count(settings.max_iterations, "iteration"))
    if settings.iteration_budget:
        yield sourced("iteration_budget", f"{usd(settings.iteration_budget)} per iteration")
    yield sourced("iteration_timeout", f"{duration(settings.iteration_timeout)} per iteration")
    yield sourced("check_timeout", f"{duration(settings.check_timeout)} per check")
    if settings.cost_tracking and settings.soft_budget:
        yield sourced("soft_budget", f"{usd(settings.soft_budget)} soft")


class Progress(Observer):
    _junit: tuple[str, ...] = ()

    def starting(self, job: Job, preflight: PreflightResult, state: State) -> None:
        self._junit = job.settings.junit
        verb = "Resuming" if state.has_started else "Starting"
        statement = one_line(preflight.started.plan.statement, 100)
        say(f"{verb} {job.loop.name}: {statement}", "heading", err=True)
        for label, text in _header_rows(job, preflight):
            say(f"  {label:<9} {text}", err=True)
        if job.settings.budget and not preflight.meters:
            warning = "The command does not seem to write to $ORBIT_COST_FILE, so only time limits it."
            say(f"  {warning}", "warning", err=True)
        if not state.has_started:
            _print_remarks(job)

    def event(self, event: ev.Event, state: State) -> None:
        if isinstance(event, ev.Stopped | ev.Done | ev.Merged):
            return  # the summary at the end reports these
        for tone, text in narrate(event, state):
            if isinstance(event, ev.IterationClosed):
                text = f"So far: {used(state)}"
            if tone == "heading":
                self.show(f"\n{text}", tone)
            else:
                self.show(f"  {text}", tone)
        if isinstance(event, ev.Checked) and not state.calls_started:
            if self._junit and not any(result.tests or result.unreadable for result in event.results):
                self.show(f"  No check wrote a report that matches --junit {some(self._junit)}", "warning")
            for line in _what_done_takes(state):
                self.show(f"  {line}", "plain")

    def show(self, text: str, tone: str) -> None:
        say(text, tone, err=True)


def _what_done_takes(state: State) -> Iterator[str]:
    if not state.goal.ignores_failing and any(result.failing for result in state.checks.baseline):
        yield "These tests are part of the job. If they are not, --ignore-failing leaves them out."
    if state.goal.standard == "refactor":
        yield "As a refactoring, DONE takes the same tests passing and the critic's approval."
    elif state.goal.standard == "fail-before" and state.checks.green_from_start:
        yield "They pass already, so DONE takes a new test that fails without the work (or --refactor)."


def _header_rows(job: Job, preflight: PreflightResult) -> Iterator[tuple[str, str]]:
    started = preflight.started
    yield "Goal:", os.path.relpath(job.loop.goal_file)
    agent = one_line(f"{preflight.setup.agent.label} {started.premises.engine_version}", 100)
    if started.billing:
        agent += f"; {started.billing}"
    yield "Agent:", agent
    yield "Critic:", one_line(started.plan.critic, 100) or "none"
    sandbox = preflight.confinement.sandbox
    if sandbox.tool:
        yield "Sandbox:", f"{job.settings.autonomy}, by {sandbox.tool}"
    else:
        yield "Sandbox:", "none"
    limits = list(limits_of(job))
    label = "Limits:"
    for start in range(0, len(limits), 2):
        yield label, ", ".join(limits[start : start + 2])
        label = ""


def _print_remarks(job: Job) -> None:
    remarks = job.remarks
    is_inline_goal = job.goal.source.startswith("# Goal\n\n> ")
    if is_inline_goal:
        # An inline goal has no "why" or scope, and its author need not hear about that.
        remarks = [remark for remark in remarks if remark.severity == "warning"]
    for remark in remarks[:10]:
        say(f"  {job.loop.goal_file.name}:{remark.line}: {remark.message}", "warning", err=True)
