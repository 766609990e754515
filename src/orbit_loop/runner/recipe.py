"""What a recipe decides. As it stands here, it is a plain `orbit run`; `recipes/` has the others.

A recipe answers questions, and has no journal to write to. The limits, the snapshots and the gate are the
same for all. Its constructor may refuse a job, and may give the job other defaults.
"""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from orbit_loop.core import events as ev
from orbit_loop.core.state import State
from orbit_loop.core.values import Report, Role
from orbit_loop.engines.registry import choose_agent
from orbit_loop.orchestration.child import ChildLoop
from orbit_loop.runner.job import Job
from orbit_loop.runner.observer import Observer
from orbit_loop.runner.preflight import Setup
from orbit_loop.workspace.git import GitError


class Prompt(NamedTuple):
    goal: str  # the same in every iteration, so that it is cached
    task: str = ""  # what this one iteration is for


class Correction(NamedTuple):
    files: Mapping[str, str]  # their new text, to become part of the iteration's commit
    notice: str


class RunChildren(NamedTuple):
    children: Sequence[ChildLoop]


Delegated = RunChildren | ev.ChildIntegrated | ev.RecipeStateSaved | ev.Acted | ev.Noted | Report


class Recipe:
    def __init__(self, job: Job) -> None:
        self.job = job

    def setup(self, state: State) -> Setup:
        """Who does the work of this run."""
        return Setup(choose_agent(self.job.settings, self.job.loop.repository.root))

    def prompt(self, state: State, role: Role) -> Prompt:
        """What the agent or the critic is told."""
        return Prompt(self.job.goal.brief)

    def list_tasks(self, state: State) -> ev.Surveyed | Correction:
        """With `Setup.has_tasks`: what is left to do at the tip. The gate stays shut while a task is open."""
        return ev.Surveyed(state.tree)

    def choose_task(self, state: State) -> ev.Directed:
        """With `Setup.has_tasks`: what the next iteration is for."""
        return ev.Directed(state.iteration.number + 1)

    def delegate(self, state: State) -> Iterator[Delegated]:
        """With `Setup.delegates`: an iteration's work, as child loops to run and facts to record.

        Each item is carried out, and is in `state`, before the next is asked for. The last is the report.
        """
        yield Report()

    def observers(self) -> list[Observer]:
        """Files of its own that follow the journal."""
        return []


RecipeFactory = Callable[[Job], Recipe]


def read_file(job: Job, commit: str, path: str) -> str:
    """A file of a commit, or nothing if it has none."""
    try:
        content = job.loop.repository.git.start("cat-file", "blob", f"{commit}:{path}").output()
    except GitError:
        return ""
    return os.fsdecode(content)
