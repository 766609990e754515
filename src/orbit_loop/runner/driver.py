"""The local driver: ask the core for a step, carry it out, and ask again."""

import os
import time
from collections.abc import Collection

from orbit_loop.artifacts.folder import LoopFolder
from orbit_loop.core import premises, steps
from orbit_loop.core.decide import decide, unfinished_step
from orbit_loop.core.errors import JournalError, Refusal
from orbit_loop.core.events import Corrected, Done, Spent, Stopped
from orbit_loop.core.reasons import Reason
from orbit_loop.journal.recorder import Recorder
from orbit_loop.process import disk
from orbit_loop.process.guardian import Guardian
from orbit_loop.process.shell import Interrupted
from orbit_loop.runner.calling import Caller
from orbit_loop.runner.checking import Checker
from orbit_loop.runner.failures import record_failure
from orbit_loop.runner.pins import Pins
from orbit_loop.runner.preflight import PreflightResult
from orbit_loop.runner.recipe import Correction, Recipe
from orbit_loop.runner.saving import Saver
from orbit_loop.workspace.git import GitStopped
from orbit_loop.workspace.watcher import Watcher

_NEED_ALL_WORK = steps.Prove | steps.RollBack | steps.Adopt | Stopped


class Driver:
    def __init__(
        self,
        recorder: Recorder,
        recipe: Recipe,
        preflight: PreflightResult,
        guardian: Guardian,
        folder: LoopFolder,
    ) -> None:
        job, confinement, setup = recipe.job, preflight.confinement, preflight.setup
        self._recorder = recorder
        self._recipe = recipe
        self._run = preflight.started
        self._folder = folder
        self._checker = Checker(job, recorder.state, confinement, guardian, recorder.must_stop)
        self._worktree = self._checker.environment.worktree
        engines = filter(None, (setup.agent, preflight.critic))
        pins = Pins(job, self._worktree.path, engines, setup.pinned, confined=bool(confinement.sandbox.tool))
        self._caller = Caller(recorder, recipe, preflight, self._checker.environment, pins)
        self._saver = Saver(recorder, job, self._worktree, pins)

    def start(self, overridden: Collection[str]) -> None:
        """Record what happened while Orbit was away, under the old settings. Then the core starts the run."""
        state = self._recorder.state
        while step := unfinished_step(state):
            self._perform(step)
        premises.require_judge_at_start(state, self._run.plan)
        self._saver.follow_user()
        self._recorder.start_run(premises.start_run(state, self._run, overridden))

    def run(self) -> None:
        tree = self._worktree.tree
        if self._recipe.job.settings.isolated:
            tree.watcher = Watcher()
        try:
            while self._advance():
                pass
        finally:
            tree.distrust_watcher()

    def _advance(self) -> bool:
        """Take one step. False when there is none."""
        recorder, state = self._recorder, self._recorder.state
        recorder.pulse()
        try:
            self._count_outside_spend()
            recorder.share_spend()
            step = decide(state, time.time(), recorder.elapsed)
            if step is None:
                return False
            if isinstance(step, _NEED_ALL_WORK) and self._saver.snapshots.has_missed_work():
                recorder.record(Corrected(""))
            else:
                self._perform(step)
        except Interrupted:
            pass  # the core sees the same limit or request, and stops
        except (JournalError, GitStopped):
            raise
        except Refusal as refusal:
            if not state.calls_started:
                raise  # nothing is spent, so the command is refused
            record_failure(recorder.journal, refusal, elapsed=recorder.elapsed)
            return False
        return True

    def _perform(self, step: steps.Step) -> None:
        state, record = self._recorder.state, self._recorder.record
        match step:
            case steps.Call():
                self._caller.call(step)
            case steps.ReconcileCall():
                self._caller.reconcile()
            case steps.Wait():
                self._caller.wait(step)
            case steps.Save():
                self._saver.save()
            case steps.RollBack():
                self._saver.roll_back(step)
            case steps.Adopt():
                self._saver.adopt(step.commit)
            case steps.Check():
                record(self._checker.check(step))
            case steps.Prove():
                self._prove()
            case steps.ListTasks():
                self._list_tasks()
            case steps.ChooseTask():
                record(self._recipe.choose_task(state))
            case Done() | Stopped(finished=True):
                self._recorder.record_if_current(step)  # steering that has just come goes first
            case Stopped(reason=Reason.TOOL_FAILURE, error="engine"):
                self._saver.keep_failure()
                record(step)
            case _:
                record(step)

    def _prove(self) -> None:
        from orbit_loop.gate.prove import (
            prove,  # its rules take 0.1 s to load, which no start should wait for
        )

        settings = self._recipe.job.settings
        self._recorder.record(prove(self._worktree, self._recorder.state, settings, self._checker))

    def _list_tasks(self) -> None:
        answer = self._recipe.list_tasks(self._recorder.state)
        if not isinstance(answer, Correction):
            self._recorder.record(answer)
            return
        for relative, text in answer.files.items():
            path = disk.inside(self._worktree.path, relative)
            if path:
                disk.remove(path)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(os.fsencode(text))
        self._recorder.record(Corrected(answer.notice))

    def _count_outside_spend(self) -> None:
        """A cap holds on the larger of the journal and `.cost-usd`."""
        spend = self._recorder.state.spend
        extra = round(self._folder.cost() - spend.usd, 9)
        if extra > 1e-6:
            self._recorder.record(Spent(f".cost-usd at {spend.usd}", extra, calls=0))
