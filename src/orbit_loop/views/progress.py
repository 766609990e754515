"""A run as plain lines on stderr."""

import os
from collections.abc import Iterator

from orbit_loop.artifacts.narration import narrate, used
from orbit_loop.core import events as ev
from orbit_loop.core.state import State
from orbit_loop.core.text import count, duration, one_line, usd
from orbit_loop.runner.job import Job
from orbit_loop.runner.observer import Observer
from orbit_loop.runner.preflight import PreflightResult
from orbit_loop.views.terminal import say


def limits_of(job: Job) -> Iterator[str]:
    """Each limit, and where it came from."""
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
    def starting(self, job: Job, ready: PreflightResult, state: State) -> None:
        started, sandbox = ready.started, ready.confinement.sandbox
        verb = "Resuming" if state.has_started else "Starting"
        say(f"{verb} {job.loop.name}: {one_line(started.plan.statement, 100)}", "heading", err=True)
        agent = one_line(f"{ready.setup.agent.label} {started.premises.engine_version}", 100)
        limits = list(limits_of(job))
        rows = [
            ("Goal:", os.path.relpath(job.loop.goal_file)),
            ("Agent:", f"{agent}; {started.billing}" if started.billing else agent),
            ("Critic:", one_line(started.plan.critic, 100) or "none"),
            ("Sandbox:", f"{job.settings.autonomy}, by {sandbox.tool}" if sandbox.tool else "none"),
            *(("" if n else "Limits:", ", ".join(limits[n : n + 2])) for n in range(0, len(limits), 2)),
        ]
        for label, text in rows:
            say(f"  {label:<9} {text}", err=True)
        if job.settings.budget and not ready.meters:
            say(
                "  The command does not seem to write to $ORBIT_COST_FILE, so only time limits it.",
                "warning",
                err=True,
            )
        if not state.has_started:
            # A one-line goal has no "why" or scope, and its author need not hear about that.
            one_liner = job.goal.source.startswith("# Goal\n\n> ")
            for remark in [each for each in job.remarks if not one_liner or each.severity == "warning"][:10]:
                say(f"  {job.loop.goal_file.name}:{remark.line}: {remark.message}", "warning", err=True)

    def event(self, event: ev.Event, state: State) -> None:
        if isinstance(event, ev.Stopped | ev.Done | ev.Merged):
            return  # the closing summary says it
        for tone, text in narrate(event, state):
            if isinstance(event, ev.IterationClosed):
                text = f"So far: {used(state)}"
            self.show(f"\n{text}" if tone == "heading" else f"  {text}", tone)
        if isinstance(event, ev.Checked) and state.checks.green_from_start and not state.calls_started:
            self.show(
                "  They pass already, so they prove nothing new: it takes the agent's DONE and the critic.",
                "warning",
            )

    def show(self, text: str, tone: str) -> None:
        say(text, tone, err=True)
