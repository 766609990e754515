"""A run as plain lines on stderr."""

import os
import sys
from collections.abc import Iterator

from orbit_loop.contract.narration import narrate
from orbit_loop.core import events as ev
from orbit_loop.core.state import State
from orbit_loop.core.text import duration, one_line, usd
from orbit_loop.runner.job import Job
from orbit_loop.runner.observer import Observer
from orbit_loop.runner.preflight import Ready
from orbit_loop.views.terminal import say


def limits_of(job: Job) -> Iterator[str]:
    """Each limit, and where it came from."""
    settings = job.settings
    shown = {
        "budget": settings.budget and f"{usd(settings.budget)} in all",
        "shared": job.membership.pool and f"{usd(job.membership.pool.budget)} with the other loops",
        "timeout": settings.timeout and f"{duration(settings.timeout)} in all",
        "max_iterations": f"{settings.max_iterations} iterations",
        "iteration_budget": settings.iteration_budget and f"{usd(settings.iteration_budget)} an iteration",
        "iteration_timeout": f"{duration(settings.iteration_timeout)} an iteration",
        "check_timeout": f"{duration(settings.check_timeout)} a check",
        "soft_budget": settings.cost_tracking
        and settings.soft_budget
        and f"{usd(settings.soft_budget)} soft",
    }
    yield from (
        f"{text} ({job.sources.get(attribute, '--budget')})" for attribute, text in shown.items() if text
    )


class Progress(Observer):
    def starting(self, job: Job, ready: Ready, state: State) -> None:
        started, sandbox = ready.started, ready.confinement.sandbox
        resumed = state.calls_started and not state.cleaned
        say(
            f"{'Resuming' if resumed else 'Starting'} {job.loop.name}: {one_line(job.goal.statement, 100)}",
            "heading",
            err=True,
        )
        agent = one_line(f"{ready.agent.label} {started.premises.engine_version}", 100)
        limits = list(limits_of(job))
        rows = [
            ("Goal", os.path.relpath(job.loop.goal_file)),
            ("Agent", f"{agent}; {started.billing}".removesuffix("; ")),
            ("Critic", one_line(started.plan.critic, 100) or "none"),
            ("Sandbox", f"{job.settings.autonomy}, by {sandbox.tool}" if sandbox.tool else "none"),
            *(("" if n else "Limits", ", ".join(limits[n : n + 2])) for n in range(0, len(limits), 2)),
        ]
        for label, text in rows:
            if text:
                say(f"  {label and label + ':':<9} {text}", err=True)
        if sandbox.problem:
            say(f"  The agent can write wherever you can, because {sandbox.problem}.", "warning", err=True)
        if job.settings.budget and not ready.meters:
            say(
                "  The command does not seem to write to $ORBIT_COST_FILE, so only time limits it.",
                "warning",
                err=True,
            )
        if not resumed:
            # A one-line goal has no "why" or scope, and its author need not hear about that.
            one_liner = job.goal.source.startswith("# Goal\n\n> ")
            for remark in [each for each in job.remarks if not one_liner or each.severity == "warning"][:10]:
                say(f"  {job.loop.goal_file.name}:{remark.line}: {remark.message}", "warning", err=True)

    def event(self, event: ev.Event, state: State) -> None:
        if isinstance(event, ev.Stopped | ev.Done | ev.Merged):
            return  # the closing summary says it
        for tone, text in narrate(event, state):
            if isinstance(event, ev.IterationClosed):
                text = f"So far: {text.partition(', ')[2]}"
            self.show(f"\n{text}" if tone == "heading" else f"  {text}", tone)
        if isinstance(event, ev.Checked) and state.green_from_start and not state.calls_started:
            self.show(
                "  They pass already, so they prove nothing new: it takes the agent's DONE and the critic.",
                "warning",
            )

    def show(self, text: str, tone: str) -> None:
        say(text, tone, err=True)


def progress_view(*, live: bool = True) -> Progress:
    if not (live and sys.stderr.isatty()) or os.environ.get("TERM") == "dumb":
        return Progress()
    from orbit_loop.views.live import LiveView

    return LiveView()
