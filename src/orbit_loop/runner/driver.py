"""The local driver: ask the core for a step, carry it out, and ask again."""

import os
import time

from orbit_loop.contract.folder import LoopFolder
from orbit_loop.core import decide as steps
from orbit_loop.core.errors import Refusal
from orbit_loop.core.events import Corrected, Spent, Stopped
from orbit_loop.core.reasons import Reason
from orbit_loop.process import disk
from orbit_loop.process.guardian import Guardian
from orbit_loop.process.shell import Interrupted
from orbit_loop.runner.calling import Caller
from orbit_loop.runner.checking import Checker
from orbit_loop.runner.pins import Pins
from orbit_loop.runner.preflight import Ready
from orbit_loop.runner.recipe import Correction, Recipe
from orbit_loop.runner.recorder import Recorder
from orbit_loop.runner.saving import Saver
from orbit_loop.workspace.site import Host
from orbit_loop.workspace.watcher import Watcher


class Driver:
    def __init__(
        self, recorder: Recorder, recipe: Recipe, ready: Ready, guardian: Guardian, folder: LoopFolder
    ) -> None:
        job = recipe.job
        self._recorder, self._job, self._recipe, self._folder = recorder, job, recipe, folder
        self.checker = Checker(job, recorder.state, Host(guardian, *ready.confinement, recorder.must_stop))
        site = self.checker.site
        engines = filter(None, (ready.agent, ready.critic))
        pins = Pins(
            job, site.worktree.path, engines, recipe.pinned(), confined=bool(ready.confinement.sandbox.tool)
        )
        self.caller = Caller(recorder, recipe, ready, site, pins)
        self.saver = Saver(recorder, recipe, site.worktree, pins)

    def run(self) -> None:
        tree = self.checker.site.worktree.tree
        tree.watcher = Watcher() if self._job.settings.isolated else None
        try:
            while self.advance():
                pass
        finally:
            tree.distrust_watcher()

    def advance(self) -> bool:
        """One step. False when this run is over, or goes on with another agent."""
        recorder, state = self._recorder, self._recorder.state
        recorder.pulse()
        try:
            self._count_outside_spend()
            recorder.read_pool()
            if (step := steps.decide(state, time.time(), recorder.elapsed)) is None:
                return False
            if isinstance(step, Stopped) and self._recipe.changes_agent(state, step):
                return False
            self._perform(step)
        except Interrupted:
            pass  # the core sees the same limit or request, and stops
        except Refusal as refusal:
            if not state.calls_started:
                raise
            recorder.record(Stopped(Reason.TOOL_FAILURE, str(refusal)))
        return True

    def _perform(self, step: steps.Step) -> None:
        match step:
            case steps.Call():
                self.caller.call(step)
            case steps.Settle():
                self.caller.settle()
            case steps.Wait():
                self.caller.wait(step)
            case steps.Save():
                self.saver.save()
            case steps.RollBack():
                self.saver.roll_back(step)
            case steps.Adopt():
                self.saver.adopt(step.commit)
            case steps.Check():
                self._recorder.record(self.checker.check())
            case steps.Survey():
                self._survey()
            case steps.Direct():
                self._recorder.record(self._recipe.direct(self._recorder.state))
            case steps.Prove():
                from orbit_loop.gate.prove import prove  # its parsers are slow to import, and needed last

                worktree = self.checker.site.worktree
                self._recorder.record(prove(worktree, self._recorder.state, self._job.settings, self.checker))
            case Stopped(reason=Reason.TOOL_FAILURE):
                self.saver.keep_failure()
                self._recorder.record(step)
            case _:
                self._recorder.record(step)

    def _survey(self) -> None:
        found = self._recipe.survey(self._recorder.state)
        if not isinstance(found, Correction):
            return self._recorder.record(found)
        for relative, text in found.files.items():
            if path := disk.inside(self.checker.site.worktree.path, relative):
                disk.remove(path)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(os.fsencode(text))
        return self._recorder.record(Corrected(found.notice))

    def _count_outside_spend(self) -> None:
        """A cap holds on the larger of the journal and `.cost-usd`."""
        spend = self._recorder.state.spend
        if (extra := round(self._folder.cost() - spend.usd, 9)) > 1e-6:
            self._recorder.record(Spent(f".cost-usd at {spend.usd}", extra, calls=0))
