"""Run the checks: in the worktree after an iteration, and in fresh checkouts for the gate.

A run of the user's suite is the dearest thing that Orbit does without a model, so none is made twice. A pass
is shared by its tree, command and environment, with this loop's later steps and with other loops.
"""

import dataclasses
from collections.abc import Callable, Sequence
from functools import cached_property, partial

from msgspec.structs import replace

from orbit_loop.core import steps
from orbit_loop.core.errors import Refusal
from orbit_loop.core.events import Checked
from orbit_loop.core.premises import require_judge
from orbit_loop.core.state import State
from orbit_loop.core.text import digest, one_line
from orbit_loop.environment.confinement import Confinement
from orbit_loop.environment.environment import Environment
from orbit_loop.environment.fresh import fresh_environment
from orbit_loop.gate import outcomes
from orbit_loop.gate.checks import CheckOptions, run_checks
from orbit_loop.gate.result_store import ResultStore
from orbit_loop.gate.runnable import require_ignorable, require_runnable
from orbit_loop.gate.runs import CheckRun, first_failure, results_of
from orbit_loop.process import disk
from orbit_loop.process.guardian import Guardian
from orbit_loop.runner.job import Job
from orbit_loop.runner.prerequisites import finished_prerequisites
from orbit_loop.workspace.extras import included_files
from orbit_loop.workspace.loops import Party
from orbit_loop.workspace.repository_home import results_of_checks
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
        self._store = ResultStore(results_of_checks(job.loop.repository))
        self._for_gate: dict[tuple[str, str], CheckRun] = {}  # by commit and command, until the gate asks
        self._starts: dict[tuple[str, str], CheckRun] = {}

    @cached_property
    def environment(self) -> Environment:
        """Where the agent works."""
        folder, repository = self._job.loop.home / "work", self._job.loop.repository
        if not self._job.settings.isolated:
            return self._environment_of(Checkout(repository, folder, self._state.branch), "agent")
        return self._environment_of(Worktree(repository, folder, self._state.branch, self._included), "agent")

    def check(self, step: steps.Check) -> Checked:
        state = self._state
        disk.remove(self._job.loop.home / "logs" / str(state.iteration.number - ITERATION_LOGS_KEPT))
        if state.iteration.number % ITERATION_LOGS_KEPT == 0:
            self._store.prune()
        if not state.calls_started:
            runs = self._before_any_spend()
        elif step.for_gate:
            runs = self._ahead_of_the_gate()
        else:
            runs = self.in_worktree(state.goal.commands, "")
        if state.calls_started and self._is_first_check:
            # The user may have changed a check since the last run.
            known = {result.command for result in state.checks.baseline}
            missing = [each for each in results_of(runs) if each.exit_code == 127]
            require_runnable(self.environment, [each for each in missing if each.command not in known])
        self._is_first_check = False
        return Checked(state.tree, results_of(map(self._with_regressions, runs)))

    def in_worktree(self, commands: Sequence[str], label: str) -> list[CheckRun]:
        return [self._judged(run) for run in self._run_in_worktree(commands, self._options(label))]

    def fresh(
        self, commit: str, commands: Sequence[str], label: str, *, keep_going: bool = False
    ) -> list[CheckRun]:
        """Nothing that the agent installed or left behind is there."""
        if all((commit, command) in self._for_gate for command in commands):
            return [self._for_gate.pop((commit, command)) for command in commands]
        if not self._job.settings.isolated and commit == self._state.tip:
            return self.in_worktree(commands, label)  # the project is tied to its path
        run = partial(self._run_fresh, commit, options=self._options(label, keep_going=keep_going))
        return self._shared_or_run(commit, commands, ("gate",), run, self._judged)

    def at_start(self, commands: Sequence[str]) -> list[CheckRun]:
        reference = self._state.reference
        for result in self._state.checks.baseline:
            if (reference, result.command) in self._starts:
                continue
            run = CheckRun(result, self._store.tests(result.tests))
            # The list can be gone, as on another worker. The counts show that there was one to have.
            if run.tests is not None or not (result.tests or result.counts):
                self._starts[reference, result.command] = self._as_start(run)
        if any((reference, command) not in self._starts for command in commands):
            run_all = partial(self._run_fresh, reference, options=self._options("start", keep_going=True))
            for run in self._shared_or_run(reference, commands, ("gate", "agent"), run_all, self._as_start):
                self._starts.setdefault((reference, run.result.command), run)
        return [self._starts[reference, command] for command in commands]

    def _before_any_spend(self) -> list[CheckRun]:
        state = self._state
        self._require_prerequisites()
        options = self._options("", keep_going=True)
        self.environment.set_up(state.tip, options.logs / "setup.log")
        run = partial(self._run_in_worktree, options=options)
        runs = self._shared_or_run(state.tip, state.goal.commands, ("agent", "gate"), run, self._as_start)
        require_runnable(self.environment, results_of(runs))
        if state.goal.ignores_failing:
            require_ignorable(runs)
        if not first_failure(runs):
            require_judge(state.goal)
        self._starts = {(state.reference, run.result.command): run for run in runs}
        return runs

    def _ahead_of_the_gate(self) -> list[CheckRun]:
        """Only if the gate's run fails does the worktree's matter: it may show what the commit lacks."""
        tip, commands = self._state.tip, self._state.goal.commands
        self._for_gate = {}
        runs = self.fresh(tip, commands, "fresh")
        checked = runs
        if first_failure(runs) and self._job.settings.isolated:
            checked = self.in_worktree(commands, "")
        if not first_failure(checked):
            self._for_gate = {(tip, run.result.command): run for run in runs}
        return checked

    def _shared_or_run(
        self,
        commit: str,
        commands: Sequence[str],
        parties: Sequence[Party],
        run: Callable[[Sequence[str]], list[CheckRun]],
        judge: Callable[[CheckRun], CheckRun],
    ) -> list[CheckRun]:
        """`parties` says whose results will do. The first is the one that `run` runs as."""
        settings = self._job.settings
        if not settings.isolated:
            return [judge(each) for each in run(commands)]  # the checkout's ignored files count too
        subject = (self._job.loop.repository.tree_of(commit), self.environment.digest, settings.junit)

        # From the last one back, since a check that has to run may need what an earlier one builds.
        to_run = list(commands)
        shared: list[CheckRun] = []
        while to_run:
            found = self._store.shared(digest(party, subject, to_run[-1]) for party in parties)
            if not found or not judge(found).result.passed:
                break
            shared.insert(0, judge(found))
            to_run.pop()
        if not to_run:
            return shared
        runs = [judge(each) for each in run(to_run)]
        for result in results_of(runs):
            self._store.share(digest(parties[0], subject, result.command), result)
        return runs + shared

    def _run_in_worktree(self, commands: Sequence[str], options: CheckOptions) -> list[CheckRun]:
        with self.environment.worktree.running_checks(self._state.tip):
            runs = run_checks(self.environment, self._state.tip, commands, options)
        return [self._store.keep_tests(run) for run in runs]

    def _run_fresh(self, commit: str, commands: Sequence[str], options: CheckOptions) -> list[CheckRun]:
        job, context = self._job, self._context("gate")
        with fresh_environment(
            job.loop.repository,
            self._state,
            commit,
            self._included,
            context,
            job.settings,
            job.checks.commands,
        ) as environment:
            runs = run_checks(environment, commit, commands, options)
        return [self._store.keep_tests(run) for run in runs]

    def _as_start(self, run: CheckRun) -> CheckRun:
        run = run._replace(result=replace(run.result, ignored=0))
        if self._job.settings.ignore_failing:
            return outcomes.ignoring(run, run)
        return run

    def _judged(self, run: CheckRun) -> CheckRun:
        """Apply --ignore-failing to a run of one of the goal's own commands."""
        commands = self._state.goal.commands
        if not (self._job.settings.ignore_failing and run.result.failing and run.result.command in commands):
            return run
        return outcomes.ignoring(run, self.at_start(commands)[commands.index(run.result.command)])

    def _with_regressions(self, run: CheckRun) -> CheckRun:
        regression = self._state.trend.regressions.get(run.result.command)
        if run.result.passed or not regression:
            return run
        earlier = CheckRun(run.result, self._store.tests(regression.tests))
        return run._replace(result=replace(run.result, regressed=outcomes.count_regressed(run, earlier)))

    def _require_prerequisites(self) -> None:
        tip = self._state.tip
        for earlier in finished_prerequisites(self._job):
            settings = dataclasses.replace(self._job.settings, directory=earlier.goal.directory)
            environment = Environment(
                self.environment.worktree,
                self._context("agent"),
                settings,
                earlier.goal.commands,
                self._state.base,
            )
            options = self._options(earlier.name)
            environment.set_up(tip, options.logs / "setup.log")
            with environment.worktree.running_checks(tip):
                runs = run_checks(environment, tip, earlier.goal.commands, options)
            ignored = {result.command: result.failing for result in earlier.results or ()}
            for result in results_of(runs):
                is_as_it_was = bool(result.failing) and result.failing == ignored.get(result.command)
                if not (result.passed or is_as_it_was):
                    cause = (
                        f"`{one_line(result.command)}` of the prerequisite {earlier.name} fails "
                        f"here:\n{result.excerpt}"
                    )
                    raise Refusal(cause, "Fix that first.")

    def _environment_of(self, worktree: Worktree, party: Party) -> Environment:
        return Environment(
            worktree, self._context(party), self._job.settings, self._job.checks.commands, self._state.base
        )

    def _options(self, label: str, *, keep_going: bool = False) -> CheckOptions:
        settings = self._job.settings
        logs = self._job.loop.home / "logs" / str(self._state.iteration.number) / label
        return CheckOptions(logs, settings.junit, keep_going or settings.ignore_failing)
