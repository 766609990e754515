"""Run the checks: in the worktree after an iteration, and in fresh checkouts for the gate."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from orbit_loop.core.errors import Refusal
from orbit_loop.core.events import Checked
from orbit_loop.core.premises import require_judge
from orbit_loop.core.state import State
from orbit_loop.core.text import one_line
from orbit_loop.core.values import CheckResult, all_pass
from orbit_loop.environment.confinement import Confinement
from orbit_loop.environment.environment import Environment
from orbit_loop.gate.checks import require_runnable, run_checks
from orbit_loop.process import disk
from orbit_loop.process.guardian import Guardian
from orbit_loop.runner.job import Job
from orbit_loop.runner.prerequisites import finished_prerequisites
from orbit_loop.workspace.extras import included_files
from orbit_loop.workspace.loops import Party
from orbit_loop.workspace.worktree import Checkout, Worktree

ITERATION_LOGS_KEPT = 50


class Checker:
    def __init__(
        self,
        job: Job,
        state: State,
        confinement: Confinement,
        guardian: Guardian,
        must_stop: Callable[[], bool],
    ) -> None:
        self._job, self._state = job, state
        self._context = partial(confinement.context, guardian=guardian, must_stop=must_stop)
        self._is_first_check = True
        self._included = included_files(job.loop)

    @cached_property
    def environment(self) -> Environment:
        """Where the agent works."""
        folder, repository = self._job.loop.home / "work", self._job.loop.repository
        if not self._job.settings.isolated:
            return self._environment_of(Checkout(repository, folder, self._state.branch), "agent")
        return self._environment_of(Worktree(repository, folder, self._state.branch, self._included), "agent")

    def check(self) -> Checked:
        state, before_any_spend = self._state, not self._state.calls_started
        disk.remove(self._job.loop.home / "logs" / str(state.iteration.number - ITERATION_LOGS_KEPT))
        if before_any_spend:
            self._require_prerequisites()
        results = self.in_worktree(state.goal.commands, "", strict=before_any_spend)
        if before_any_spend:
            require_runnable(self.environment, results)
            if all_pass(results):
                require_judge(state.goal)
        elif self._is_first_check:
            # The user may have changed a check since the last run.
            known = {result.command for result in state.checks.baseline}
            require_runnable(
                self.environment,
                [each for each in results if each.exit_code == 127 and each.command not in known],
            )
        self._is_first_check = False
        return Checked(state.tree, results)

    def in_worktree(
        self, commands: Sequence[str], label: str, *, strict: bool = False
    ) -> tuple[CheckResult, ...]:
        with self.environment.worktree.running_checks(self._state.tip):
            return run_checks(self.environment, self._state.tip, commands, self._logs(label), strict=strict)

    def fresh(self, commit: str, commands: Sequence[str], label: str) -> tuple[CheckResult, ...]:
        """Nothing that the agent installed or left behind is there."""
        loop = self._job.loop
        if not self._job.settings.isolated and commit == self._state.tip:
            return self.in_worktree(commands, label)  # the project is tied to its path
        worktree = Worktree(loop.repository, loop.home / "gate", self._state.branch, self._included)
        worktree.remove()
        try:
            worktree.reset(commit)
            return run_checks(self._environment_of(worktree, "gate"), commit, commands, self._logs(label))
        finally:
            worktree.remove()

    def _require_prerequisites(self) -> None:
        for earlier in finished_prerequisites(self._job):
            settings = replace(self._job.settings, directory=earlier.goal.directory)
            environment = Environment(
                self.environment.worktree,
                self._context("agent"),
                settings,
                earlier.goal.commands,
                self._state.base,
            )
            with environment.worktree.running_checks(self._state.tip):
                logs = self._logs(earlier.name)
                results = run_checks(environment, self._state.tip, earlier.goal.commands, logs, strict=True)
            for result in results:
                if not result.passed:
                    cause = (
                        f"`{one_line(result.command)}` of the prerequisite {earlier.name} fails "
                        f"here:\n{result.excerpt}"
                    )
                    raise Refusal(cause, "Fix that first.")

    def _environment_of(self, worktree: Worktree, party: Party) -> Environment:
        return Environment(
            worktree, self._context(party), self._job.settings, self._job.checks.commands, self._state.base
        )

    def _logs(self, label: str) -> Path:
        return self._job.loop.home / "logs" / str(self._state.iteration.number) / label
