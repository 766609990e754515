"""What a recipe may decide. As it stands here, it is a plain `orbit run`; `recipes/` has the others.

A recipe is a policy: the limits, the journal, the snapshots and the gate are the same for all.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from orbit_loop.core.decide import Call
from orbit_loop.core.events import Directed, Stopped, Surveyed
from orbit_loop.core.state import State
from orbit_loop.core.values import Role
from orbit_loop.engines.base import Engine
from orbit_loop.engines.registry import choose_agent
from orbit_loop.environment.environment import Environment
from orbit_loop.runner.job import Job
from orbit_loop.runner.observer import Observer
from orbit_loop.runner.pins import Pins
from orbit_loop.runner.recorder import Recorder
from orbit_loop.workspace.git import GitError


class Correction(NamedTuple):
    files: Mapping[str, str]  # their new text, to become part of the iteration's commit
    notice: str


class Recipe(Observer):
    steers = False  # if so, the core asks for `survey` after the checks, and for `direct` before an iteration
    fallback = ""  # why `agent` did not give the engine of first choice

    def __init__(self, job: Job) -> None:
        self.job = job

    def agent(self) -> Engine:
        return choose_agent(self.job.settings, self.job.loop.repository.root)

    def changes_agent(self, state: State, stop: Stopped) -> bool:
        """Whether, in place of this stop, the run goes on with the engine that `agent` now gives."""
        return False

    def pinned(self) -> Sequence[str]:
        """Files of the repository that count as part of the goal."""
        return ()

    def brief(self, state: State, role: Role) -> str:
        """The goal, as the agent or the critic is told it."""
        return self.job.goal.brief

    def task(self, state: State) -> str:
        """What this one iteration is for."""
        return ""

    def scope(self, state: State) -> Sequence[str]:
        return self.job.settings.scope

    def survey(self, state: State) -> Surveyed | Correction:
        """What is left to do at the tip. While any item is open, the gate stays shut."""
        return Surveyed(state.tree)

    def direct(self, state: State) -> Directed | Stopped:
        return Directed(state.iteration.number + 1)

    def works_itself(self, recorder: Recorder, site: Environment, step: Call, pins: Pins) -> bool:
        """Make an attempt at an iteration in place of the agent, from `CallStarted` to `CallEnded`."""
        return False

    def settles_itself(self, recorder: Recorder) -> bool:
        """Record the spend and the `CallEnded` of such an attempt that a dead Orbit left open."""
        return False

    def read(self, commit: str, path: str) -> str:
        """A file of a commit; empty if it has none."""
        with suppress(GitError):
            return os.fsdecode(
                self.job.loop.repository.git.start("cat-file", "blob", f"{commit}:{path}").output()
            )
        return ""


RecipeFactory = Callable[[Job], Recipe]
