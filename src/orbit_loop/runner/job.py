"""A loop as its files and flags describe it, before anything runs."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from orbit_loop.artifacts import files
from orbit_loop.config.resolve import CliOverrides, parse, read_toml, resolve
from orbit_loop.config.settings import DECLARED, Settings
from orbit_loop.core.errors import Refusal
from orbit_loop.core.limits import critic_reserve
from orbit_loop.core.state import State
from orbit_loop.core.text import digest, one_line
from orbit_loop.core.values import Criterion, Flag, GoalSpec, Limits, Standard
from orbit_loop.goal.checks import Checks, checks_of
from orbit_loop.goal.lint import lint
from orbit_loop.goal.reader import Goal, Remark, load_goal
from orbit_loop.goal.template import DEFAULT_LIMITS
from orbit_loop.orchestration.child import ParentLink
from orbit_loop.process import secrets
from orbit_loop.runner.inline_goal import goal_to_write
from orbit_loop.workspace.loops import Loop

CONFIG_FILE = "orbit.toml"


class Job(NamedTuple):
    loop: Loop
    goal: Goal
    checks: Checks
    settings: Settings
    sources: Mapping[str, str]
    flags: dict[str, Flag]
    parent: ParentLink | None = None
    is_created: bool = False  # by a client, which has chosen its starting commit

    @property
    def shared_budget(self) -> float | None:
        if self.parent:
            return self.parent.shared_budget
        return None

    @property
    def owner(self) -> str:
        """The parent of a rival, such as one of a summit's proposals. Its work is of no use by itself."""
        if self.parent and self.parent.is_rival:
            return self.parent.name
        return ""

    @property
    def remarks(self) -> list[Remark]:
        # A shared cap is a limit too.
        settings = dataclasses.replace(self.settings, budget=self.settings.budget or self.shared_budget)
        return lint(self.goal, self.checks, settings, self.loop.goal_file.parent)

    @property
    def goal_digest(self) -> str:
        """Journals store it, so the `repr` of `Checks` must stay as it is, or every goal would look new."""
        return digest(self.goal.brief.split(), self.checks, self.settings.directory)

    def require_valid(self) -> None:
        errors = [remark for remark in self.remarks if remark.severity == "error"]
        if errors:
            path = os.path.relpath(self.loop.goal_file)
            raise Refusal("\n".join(f"{path}:{error.line}: {error.message}" for error in errors[:20]))

    def require_no_secret(self) -> None:
        """Commands and flags are kept in the journal as they are, since a resume must run them."""
        flags = (value for flag in self.flags.values() for value in (*flag.values, *flag.in_goal))
        found = secrets.known().find("\n".join([*self.checks.commands, self.settings.critic_command, *flags]))
        if found:
            name = next(iter(found.values()))
            raise Refusal(
                f"A check or a flag holds a secret, the value of {name}, which would enter the journal.",
                f"Write the variable in its place, in single quotes: '... ${name} ...'\n"
                "If it is no secret, commit a file that holds it, such as .env.example.",
            )

    def goal_spec(
        self, critic: str, *, has_tasks: bool = False, delegates: bool = False, needs_proof: bool = True
    ) -> GoalSpec:
        settings = self.settings
        standard: Standard = "fail-before"
        if not needs_proof:
            standard = "exempt"
        elif settings.refactor:
            standard = "refactor"
        # Only those that are set, so that the digest of a stored loop without them stays the same.
        options = [name for name in ("refactor", "ignore_failing") if getattr(settings, name)]
        options += settings.junit
        criteria = (
            Criterion(each.id, one_line(secrets.mask(each.text), 500), each.commands)
            for each in self.checks.criteria
        )
        return GoalSpec(
            statement=one_line(secrets.mask(self.goal.statement), 500),
            criteria=tuple(criteria),
            commands=self.checks.commands,
            critic=critic,
            steered=has_tasks,
            goal_digest=self.goal_digest,
            gate_digest=digest(
                self.goal_digest, critic, settings.protect, settings.unprotect, settings.setup, *options
            ),
            directory=settings.directory,
            delegates=delegates,
            standard=standard,
            ignores_failing=settings.ignore_failing,
        )

    def limits(self, *, paid_critic: bool) -> Limits:
        settings = self.settings
        reserve, soft_budget = 0.0, None
        if paid_critic and settings.budget:
            reserve = critic_reserve(settings.budget)
        if settings.cost_tracking:
            soft_budget = settings.soft_budget
        return Limits(
            budget=settings.budget,
            iteration_budget=settings.iteration_budget,
            soft_budget=soft_budget,
            shared_budget=self.shared_budget,
            critic_reserve=reserve,
            timeout=settings.timeout,
            iteration_timeout=settings.iteration_timeout,
            max_iterations=settings.max_iterations,
            window=settings.window,
            retry_limit=settings.retry_limit,
            retry_backoff=settings.retry_backoff,
        )


def load_job(loop: Loop, overrides: CliOverrides) -> Job:
    if not loop.goal_file.is_file():
        raise Refusal(
            f"There is no {os.path.relpath(loop.goal_file)}.",
            "See the loops with `orbit list`, or start this one: "
            f'orbit run {loop.name} -g "your goal" -c "your test command"',
        )
    goal = load_goal(loop.goal_file)
    root = loop.repository.root
    settings, sources, flags = resolve(
        overrides, loop.state().run.flags, os.environ, goal.settings, read_toml(root / CONFIG_FILE)
    )
    flags.pop("notify", None)  # its URL holds a token, which the journal and the logs must not
    settings = dataclasses.replace(settings, directory=os.path.normpath(settings.directory))
    if os.path.isabs(settings.directory) or settings.directory.split("/")[0] == "..":
        raise Refusal(
            f"ORBIT_DIRECTORY is {settings.directory}.",
            "It must be a folder of the repository, from its top.",
        )
    to_goal = os.path.relpath(root / loop.goal_folder_in_tree, root / settings.directory)
    return Job(loop, goal, checks_of(goal, loop.goal_file.parent, to_goal), settings, sources, flags)


def is_as_judged(job: Job, state: State) -> bool:
    """Whether the goal and the branch are still those that the gate saw."""
    if state.goal.goal_digest != job.goal_digest or (state.cleaned and not state.is_merged):
        return False
    return job.loop.repository.commit_at(f"refs/heads/{state.branch}") in ("", state.tip)


def goal_settings(loop: Loop, overrides: CliOverrides, cwd: Path) -> dict[str, str]:
    """The setting lines of a goal that Orbit writes."""
    for attribute, texts in overrides.items():
        parse(attribute, texts, DECLARED[attribute].flag)
    configured = {DECLARED[line.attribute].name for line in read_toml(loop.repository.root / CONFIG_FILE)}
    # A default in goal.md would override the user's own limit in orbit.toml.
    lines = {name: value for name, value in DEFAULT_LIMITS.items() if name not in configured}
    lines |= {
        DECLARED[attribute].name: overrides[attribute][0]
        for attribute in ("budget", "timeout")
        if attribute in overrides
    }
    directory = loop.stored(cwd.resolve())
    if directory != "." and not os.path.isabs(directory):
        lines[DECLARED["directory"].name] = directory
    return lines


def write_goal(
    loop: Loop, statement: str, commands: tuple[str, ...], overrides: CliOverrides, cwd: Path
) -> None:
    """For -g and -c."""
    text = goal_to_write(loop, statement, commands, goal_settings(loop, overrides, cwd))
    if text:
        loop.make_folder()
        files.replace(loop.goal_file, text)
