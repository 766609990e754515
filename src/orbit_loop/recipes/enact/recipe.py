"""Enact: the Charter's engine or its fallback, the Charter pinned, and the run log kept."""

import dataclasses
import shlex

from orbit_loop.core import events as ev
from orbit_loop.core.decide import takes_over
from orbit_loop.core.errors import EngineError, Refusal
from orbit_loop.core.state import State
from orbit_loop.engines.base import Engine
from orbit_loop.engines.registry import choose_agent, engine_class
from orbit_loop.journal.store import Journal
from orbit_loop.process.secrets import mask
from orbit_loop.recipes.enact.charter import Package, Slice
from orbit_loop.recipes.enact.goal import is_current
from orbit_loop.recipes.enact.roster import Roster, read_roster
from orbit_loop.recipes.enact.run_log import RunLog
from orbit_loop.runner.job import CONFIG_FILE, Job
from orbit_loop.runner.observer import Observer
from orbit_loop.runner.preflight import Setup
from orbit_loop.runner.recipe import Recipe
from orbit_loop.workspace.loops import Loop


class Enact(Recipe):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._package = Package.from_setting(job.loop.repository.root, job.settings.recipe_input)
        if not self._package.charter:
            raise Refusal("This loop names no Charter.", "Start it with: orbit enact CHARTER --package ID")

    def setup(self, state: State) -> Setup:
        charter = Slice(self._package)
        self._require_gate(charter)
        settings = self.job.settings
        roster = self._roster(charter)
        if roster.engine:
            settings = dataclasses.replace(settings, engine=roster.engine, command="")
        first = choose_agent(settings, self._package.root)
        setup = Setup(first, pinned=(self._package.charter, self._package.roster))
        if roster.fallback in ("", first.name):
            return setup

        second = engine_class(roster.fallback)()  # without --model and --engine-arg, which are the first's
        run = state.run
        if run.fallback and second.name in (run.premises.engine, run.standby):
            return _with_fallback(setup, second, run.fallback)  # once it has taken over, it stays
        problem, second_problem = _unavailable(first), _unavailable(second)
        if problem and second_problem:
            cause = f"Neither engine of {self._package.id} can run. {problem.cause} {second_problem.cause}"
            raise EngineError(cause, problem.fix)
        if problem:
            return _with_fallback(setup, second, takes_over(second.name, first.name, mask(problem.cause)))
        if second_problem:
            return setup
        return setup._replace(standby=second.name)

    def observers(self) -> list[Observer]:
        return [_RunLogWriter(RunLog(self._package), self.job.loop)]

    def _roster(self, charter: Slice) -> Roster:
        """Read the Charter's roster, unless the user has named an engine for this loop."""
        source = self.job.sources["engine"]
        if self.job.settings.command:
            source = self.job.sources["command"]
        if source in ("default", CONFIG_FILE):
            return read_roster(charter)
        return Roster("", "")

    def _require_gate(self, charter: Slice) -> None:
        """The gate must be the Charter's definition of done, and all of it."""
        package, settings = self._package, self.job.settings
        if not is_current(self.job.goal, charter):
            raise Refusal(
                f"The goal of {self.job.loop.name} is no longer what {package.charter} says of {package.id}.",
                "Go on with the Charter as it is now:"
                f" orbit enact {shlex.quote(package.charter)} --package {package.id}",
            )
        unjudged = [row for row in charter.definition_of_done if not row.commands]
        if unjudged and settings.critic.lower() == "none" and not settings.critic_command:
            raise Refusal(
                f"{package.charter}:{unjudged[0].line}: This row has no command, so it needs a critic.",
                "Give it a command, or name a critic with --critic MODEL.",
            )


class _RunLogWriter(Observer):
    def __init__(self, log: RunLog, loop: Loop) -> None:
        self._log = log
        self._loop = loop

    def event(self, event: ev.Event, state: State) -> None:
        if isinstance(event, ev.RunStarted | ev.CallStarted):
            self._log.catch_up(self._loop)

    def stopped(self, job: Job, journal: Journal) -> None:
        self._log.catch_up(self._loop)


def _with_fallback(setup: Setup, second: Engine, why: str) -> Setup:
    # The usual default critic may be the very engine that failed.
    return setup._replace(agent=second, fallback=why, default_critic=second.critic_model())


def _unavailable(engine: Engine) -> Refusal | None:
    try:
        engine.probe()
    except Refusal as refusal:
        return refusal
    return None
