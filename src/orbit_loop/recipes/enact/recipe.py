"""Enact: the Charter's engine or its fallback, the Charter pinned, and the run log kept."""

import dataclasses
import shlex
from functools import cached_property

from orbit_loop.core import events as ev
from orbit_loop.core.errors import Refusal
from orbit_loop.core.reasons import Reason
from orbit_loop.core.state import State
from orbit_loop.core.text import one_line
from orbit_loop.engines.base import Engine
from orbit_loop.engines.registry import choose_agent, engine_class
from orbit_loop.journal.store import Journal
from orbit_loop.process.secrets import mask
from orbit_loop.recipes.enact.charter import Package, Slice
from orbit_loop.recipes.enact.goal import is_current
from orbit_loop.recipes.enact.roster import Roster, read_roster
from orbit_loop.recipes.enact.run_log import RunLog
from orbit_loop.runner.job import CONFIG_FILE, Job
from orbit_loop.runner.recipe import Recipe


class Enact(Recipe):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._package = Package.from_setting(job.loop.repository.root, job.settings.recipe_input)
        if not self._package.charter:
            raise Refusal("This loop names no Charter.", "Start it with: orbit enact CHARTER --package ID")
        self._log = RunLog(self._package)

    def agent(self) -> Engine:
        self._require_gate()
        settings, roster = self.job.settings, self._roster
        if roster.engine:
            settings = dataclasses.replace(settings, engine=roster.engine, command="")
        first = choose_agent(settings, self._package.root)
        if roster.fallback in ("", first.name):
            return first
        last_run = self.job.loop.state().run
        if last_run.fallback and last_run.premises.engine == roster.fallback:
            self.fallback = last_run.fallback  # once it has taken over, it stays
        elif not self.fallback and (problem := _unavailable(first)):
            if second_problem := _unavailable(self._second):
                raise Refusal(
                    f"Neither engine of {self._package.id} can run. {problem.cause} {second_problem.cause}",
                    problem.fix,
                )
            self._fall_back(first.name, problem.cause)
        if not self.fallback:
            return first
        # The usual default critic may be the very engine that failed.
        self.job.settings.critic = settings.critic or self._second.critic_model()
        return self._second

    def changes_agent(self, state: State, stop: ev.Stopped) -> bool:
        is_critics_turn = state.proof and not state.proof.finding and not state.verdict
        if stop.reason not in (Reason.TOOL_FAILURE, Reason.CIRCUIT_OPEN) or is_critics_turn:
            return False
        engine = state.run.premises.engine
        if self._roster.fallback in ("", engine) or _unavailable(self._second):
            return False
        self._fall_back(engine, stop.detail)
        return True

    def pinned(self) -> list[str]:
        return [self._package.charter, self._package.roster]

    def event(self, event: ev.Event, state: State) -> None:
        if isinstance(event, ev.RunStarted | ev.CallStarted):
            self._log.catch_up(self.job.loop)

    def stopped(self, job: Job, journal: Journal) -> None:
        self._log.catch_up(job.loop)

    @cached_property
    def _charter(self) -> Slice:
        return Slice(self._package)

    @cached_property
    def _roster(self) -> Roster:
        """Empty if the user has named an engine for this loop: then that one runs, and no other."""
        job = self.job
        source = job.sources["command" if job.settings.command else "engine"]
        return read_roster(self._charter) if source in ("default", CONFIG_FILE) else Roster("", "")

    @property
    def _second(self) -> Engine:
        """Without --model and --engine-arg, which were meant for the first."""
        return engine_class(self._roster.fallback)()

    def _fall_back(self, first: str, cause: str) -> None:
        self.fallback = f"{self._roster.fallback} takes over from {first}. {one_line(mask(cause), 300)}"

    def _require_gate(self) -> None:
        """The gate must be the Charter's definition of done, and all of it."""
        package, settings = self._package, self.job.settings
        if not is_current(self.job.goal, self._charter):
            raise Refusal(
                f"The goal of {self.job.loop.name} is no longer what {package.charter} says of {package.id}.",
                "Go on with the Charter as it is now:"
                f" orbit enact {shlex.quote(package.charter)} --package {package.id}",
            )
        unjudged = [row for row in self._charter.definition_of_done if not row.commands]
        if unjudged and settings.critic.lower() == "none" and not settings.critic_command:
            raise Refusal(
                f"{package.charter}:{unjudged[0].line}: This row has no command, so it needs a critic.",
                "Give it a command, or name a critic with --critic MODEL.",
            )


def _unavailable(engine: Engine) -> Refusal | None:
    try:
        engine.probe()
    except Refusal as refusal:
        return refusal
    return None
