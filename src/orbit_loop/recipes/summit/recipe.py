"""Summit: an iteration is a round among the engines. The gate opens when no two find the same grave fault."""

import dataclasses
import os
from collections.abc import Iterator
from functools import cached_property

from orbit_loop.artifacts import files
from orbit_loop.core.events import Directed, Event, Noted, RecipeStateSaved, Surveyed
from orbit_loop.core.reasons import Reason
from orbit_loop.core.state import State
from orbit_loop.core.text import count
from orbit_loop.core.values import Finding
from orbit_loop.engines.registry import engine_class
from orbit_loop.recipes.summit.charter import max_loops
from orbit_loop.recipes.summit.findings import blocking
from orbit_loop.recipes.summit.reviewers import Reviewers, find_reviewers
from orbit_loop.recipes.summit.round import RoundRunner, subject
from orbit_loop.recipes.summit.round_state import REPORT, RoundState
from orbit_loop.runner.job import Job
from orbit_loop.runner.observer import Observer
from orbit_loop.runner.preflight import Setup
from orbit_loop.runner.recipe import Delegated, Recipe

TENNIS_RETURNS = 3
_FINDINGS_SHOWN = 10


class Summit(Recipe):
    def __init__(self, job: Job) -> None:
        if job.sources["max_iterations"] == "default":
            rounds, source = max_loops(job.loop.goal_file.parent, job.loop.repository.root)
            job = job._replace(
                settings=dataclasses.replace(job.settings, max_iterations=rounds),
                sources={**job.sources, "max_iterations": source},
            )
        super().__init__(job)

    @cached_property
    def _reviewers(self) -> Reviewers:
        return find_reviewers(self.job)

    def setup(self, state: State) -> Setup:
        settings = self.job.settings
        arbiter = engine_class(self._reviewers.present[0])(settings.model, settings.engine_args)
        return Setup(arbiter, has_tasks=True, delegates=True, needs_proof=False)

    def delegate(self, state: State) -> Iterator[Delegated]:
        yield Noted(str(self._reviewers))
        yield from RoundRunner(self.job, state, self._reviewers.present).run()

    def list_tasks(self, state: State) -> Surveyed:
        reviews = RoundState.of(state).reviews
        findings = reviews.get(subject(self.job, state.tree))
        if findings is None:
            return Surveyed(state.tree, open=1, next="a review of the files as they are")
        ever = {finding.place for review in reviews.values() for finding in blocking(review)}
        still = blocking(findings)
        if not still:
            return Surveyed(state.tree, done=len(ever))
        return Surveyed(state.tree, done=len(ever) - len(still), open=len(still), next=str(still[0]))

    def choose_task(self, state: State) -> Directed:
        """The next round is taken to cost what the last did."""
        round_state = RoundState.of(state)
        unresolved = self._unresolved(round_state)
        objection = None
        finding, returns = round_state.most_persistent(since=state.trend.since)
        if finding and returns >= TENNIS_RETURNS:
            detail = f"Agent Tennis: the finding at {finding.place} has come back {count(returns, 'time')}."
            objection = Finding(Reason.OSCILLATION_LOOP, detail + unresolved)
        number = state.iteration.number + 1
        return Directed(number, expected_usd=state.iteration.usd, objection=objection, unresolved=unresolved)

    def observers(self) -> list[Observer]:
        return [_ReportWriter(self.job)]

    def _unresolved(self, round_state: RoundState) -> str:
        findings = round_state.unresolved
        if not findings:
            return ""
        report = os.path.relpath(self.job.loop.folder / REPORT)
        listed = "".join(f"\n  {finding}" for finding in findings[:_FINDINGS_SHOWN])
        return f"\n{count(len(findings), 'unresolved finding')}, all of them in {report}:{listed}"


class _ReportWriter(Observer):
    def __init__(self, job: Job) -> None:
        self._path = job.loop.folder / REPORT

    def event(self, event: Event, state: State) -> None:
        if isinstance(event, RecipeStateSaved):
            files.replace(self._path, RoundState.of(state).report())
