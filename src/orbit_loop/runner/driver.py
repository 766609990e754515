"""The local driver: ask the core for a step, carry it out, and ask again."""

import os
import time

from orbit_loop.artifacts.folder import LoopFolder
from orbit_loop.config.resolve import CliOverrides
from orbit_loop.core import decide as steps
from orbit_loop.core.errors import Refusal
from orbit_loop.core.events import Corrected, Done, Noted, Spent, Stopped
from orbit_loop.core.premises import routine_changes, weaker_containment
from orbit_loop.core.reasons import Reason
from orbit_loop.process import disk
from orbit_loop.process.guardian import Guardian
from orbit_loop.process.secrets import mask
from orbit_loop.process.shell import Interrupted
from orbit_loop.runner.calling import Caller
from orbit_loop.runner.checking import Checker, require_judge
from orbit_loop.runner.pins import Pins
from orbit_loop.runner.preflight import PreflightResult
from orbit_loop.runner.recipe import Correction, Recipe
from orbit_loop.runner.recorder import Recorder
from orbit_loop.runner.saving import Saver
from orbit_loop.workspace.git import GitStopped
from orbit_loop.workspace.watcher import Watcher

_NEED_ALL_WORK = steps.Prove | steps.RollBack | steps.Adopt | Stopped


class Driver:
    def __init__(
        self,
        recorder: Recorder,
        recipe: Recipe,
        ready: PreflightResult,
        guardian: Guardian,
        folder: LoopFolder,
    ) -> None:
        self._recorder, self._recipe, self._ready, self._folder = recorder, recipe, ready, folder
        self._settings = recipe.job.settings
        sandbox = ready.confinement.sandbox
        self._checker = Checker(recipe.job, recorder.state, ready.confinement, guardian, recorder.must_stop)
        self._worktree = self._checker.site.worktree
        engines = filter(None, (ready.agent, ready.critic))
        pins = Pins(recipe.job, self._worktree.path, engines, recipe.pinned(), confined=bool(sandbox.tool))
        self._caller = Caller(recorder, recipe, ready, self._checker.site, pins)
        self._saver = Saver(recorder, recipe, self._worktree, pins)

    def resume(self, overrides: CliOverrides) -> None:
        """First what already happened, under the old settings; then whether the premises still hold."""
        state, record = self._recorder.state, self._recorder.record
        if state.call:
            self._caller.settle()
        if state.iteration.unsaved:
            self._saver.save()
        plan = self._ready.started.plan
        passed = {result.command for result in state.baseline or () if result.passed}
        was_green = state.green_from_start and passed.issuperset(plan.commands)
        if state.calls_started and was_green:
            require_judge(plan)
        findings = [self._saver.resume()]
        before, now = state.run.premises, self._ready.started.premises
        if state.calls_started and before.engine:
            findings.append(weaker_containment(before, now, overrides=set(overrides)))
            for note in routine_changes(before, now):
                record(Noted(note))
        for finding in findings:
            if finding and finding.fingerprint not in state.approved:
                record(Stopped(finding.reason, finding.detail, finding))
                return
        self._recorder.start_run(self._ready.started)

    def run(self) -> None:
        tree = self._worktree.tree
        tree.watcher = Watcher() if self._settings.isolated else None
        try:
            while self._advance():
                pass
        finally:
            tree.distrust_watcher()

    def _advance(self) -> bool:
        """One step. False when this run is over, or goes on with another agent."""
        recorder, state = self._recorder, self._recorder.state
        recorder.pulse()
        try:
            self._count_outside_spend()
            recorder.read_pool()
            step = steps.decide(state, time.time(), recorder.elapsed)
            if step is None:
                return False
            if isinstance(step, Stopped) and self._recipe.changes_agent(state, step):
                return False
            if isinstance(step, _NEED_ALL_WORK) and self._saver.snapshots.has_missed_work():
                recorder.record(Corrected(""))
            else:
                self._perform(step)
        except Interrupted:
            pass  # the core sees the same limit or request, and stops
        except GitStopped:
            raise
        except Refusal as refusal:
            if not state.calls_started:
                raise
            recorder.record(Stopped(Reason.TOOL_FAILURE, mask(str(refusal))))
        return True

    def _perform(self, step: steps.Step) -> None:
        state, record = self._recorder.state, self._recorder.record
        match step:
            case steps.Call():
                self._caller.call(step)
            case steps.ReconcileCall():
                self._caller.settle()
            case steps.Wait():
                self._caller.wait(step)
            case steps.Save():
                self._saver.save()
            case steps.RollBack():
                self._saver.roll_back(step)
            case steps.Adopt():
                self._saver.adopt(step.commit)
            case steps.Check():
                record(self._checker.check())
            case steps.ListTasks():
                self._survey()
            case steps.ChooseTask():
                record(self._recipe.direct(state))
            case steps.Prove():
                from orbit_loop.gate.prove import prove  # its parsers are slow to import, and needed last

                record(prove(self._worktree, state, self._settings, self._checker))
            case Done():
                self._recorder.record_if_current(step)  # steering that has just come goes first
            case Stopped(reason=Reason.TOOL_FAILURE):
                self._saver.keep_failure()
                record(step)
            case _:
                record(step)

    def _survey(self) -> None:
        found = self._recipe.survey(self._recorder.state)
        if not isinstance(found, Correction):
            self._recorder.record(found)
            return
        for relative, text in found.files.items():
            if path := disk.inside(self._worktree.path, relative):
                disk.remove(path)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(os.fsencode(text))
        self._recorder.record(Corrected(found.notice))

    def _count_outside_spend(self) -> None:
        """A cap holds on the larger of the journal and `.cost-usd`."""
        spend = self._recorder.state.spend
        extra = round(self._folder.cost() - spend.usd, 9)
        if extra > 1e-6:
            self._recorder.record(Spent(f".cost-usd at {spend.usd}", extra, calls=0))
