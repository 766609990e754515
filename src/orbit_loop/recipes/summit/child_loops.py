"""Each review, proposal and pick is an ordinary small loop. This writes its goal and chooses its settings."""

import os
import shlex
import sys
from collections.abc import Mapping
from typing import NamedTuple

from orbit_loop.artifacts import files
from orbit_loop.config.settings import DECLARED
from orbit_loop.core import schedule
from orbit_loop.core.state import State
from orbit_loop.core.text import digest
from orbit_loop.core.values import ChildSpec
from orbit_loop.goal.template import render_goal
from orbit_loop.orchestration.child import ChildLoop
from orbit_loop.process import disk
from orbit_loop.recipes.summit import answers
from orbit_loop.runner.job import Job
from orbit_loop.workspace.extras import included_files
from orbit_loop.workspace.loops import LOOPS_FOLDER, Loop, named_loop

ATTEMPTS = 3
_INHERITED = (
    "iteration_timeout check_timeout setup protect unprotect ignore_failing junit autonomy writable"
    " directory retry_limit retry_backoff circuit_threshold circuit_cooldown tool_timeout"
).split()
_FOR_THE_ARBITER = ("model", "engine_args")  # they can be meant for one engine only


class Question(NamedTuple):
    role: str
    start: str  # a commit
    statement: str
    choices: Mapping[str, str] = {}  # for the arbiter: the tree of each letter


def answer_path(job: Job) -> str:
    return os.path.normpath(f"{job.settings.directory}/{answers.FILE}")


def child_for(
    job: Job, parent: State, engine: str, question: Question, *, chance: int, is_arbiter: bool
) -> ChildLoop:
    """The same question to the same engine is the same loop, so a resume finds what it has paid for."""
    mark = digest(parent.loop.id, job.goal_digest, question.start, question.choices, chance)
    prefix = job.loop.name[:45].rstrip(".-")
    name = f"{prefix}.{parent.iteration.number}.{question.role}.{engine}.{mark[:6]}"
    loop = named_loop(job.loop.repository, name)
    if not loop.goal_file.exists():
        _write_goal(job, loop, engine, question)
    inherited = list(_INHERITED)
    if is_arbiter:
        inherited += _FOR_THE_ARBITER
    overrides = {setting: _texts(job, setting) for setting in inherited}
    overrides |= _own_settings(job, question)
    overrides |= _limits(parent, loop.state())
    settings = {declaration.name for declaration in DECLARED.values()}
    environment = {variable: value for variable, value in os.environ.items() if variable not in settings}
    given = {setting: texts for setting, texts in overrides.items() if texts}
    return ChildLoop(loop, ChildSpec(name), given, environment, is_rival=True)


def _write_goal(job: Job, loop: Loop, engine: str, question: Question) -> None:
    loop.make_folder()
    criteria = []
    if question.role == "proposal":
        criteria = [("", check) for check in _users_checks(job, loop)]
    validate = [sys.executable, "-P", "-m", answers.__name__, question.role, *question.choices]
    criteria.append(("The answer is well formed.", shlex.join(validate)))
    files.replace(
        loop.goal_file, render_goal(question.statement, criteria, {DECLARED["engine"].name: engine})
    )


def _users_checks(job: Job, child: Loop) -> list[str]:
    """Ignored scripts beside a goal.md reach only that loop's worktree, so a child gets copies."""
    ours, theirs = f"{LOOPS_FOLDER}/{job.loop.name}/", f"{LOOPS_FOLDER}/{child.name}/"
    for path, source in included_files(job.loop).items():
        if path.startswith(ours):
            disk.copy_in(source, child.folder, path.removeprefix(ours))
    return [command.replace(ours, theirs) for command in job.checks.commands]


def _own_settings(job: Job, question: Question) -> dict[str, tuple[str, ...]]:
    scope: tuple[str, ...] = ()
    if question.role == "proposal":
        scope = job.settings.scope or ("*",)
    return {
        "critic": ("none",),
        "max_iterations": (str(ATTEMPTS),),
        "start": (question.start,),
        "scope": (*scope, f"/{answer_path(job)}"),
    }


def _limits(parent: State, child: State) -> dict[str, tuple[str, ...]]:
    """The child holds itself to the parent's limits, so they hold while the parent is suspended too."""
    limits: dict[str, tuple[str, ...]] = {}
    budget = schedule.shared_budget(parent)
    if budget is not None:
        limits["budget"] = (f"{budget:.9f}",)  # in place of a lower cap in orbit.toml
    if parent.limits.timeout is not None:
        seconds_left = max(parent.limits.timeout - parent.elapsed, 1)
        limits["timeout"] = (f"{child.elapsed + seconds_left:.3f}",)
    return limits


def _texts(job: Job, setting: str) -> tuple[str, ...]:
    value = getattr(job.settings, setting)
    if isinstance(value, tuple):
        return value
    if value in (None, ""):
        return ()
    return (str(value),)
