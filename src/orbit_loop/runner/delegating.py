"""An iteration whose work is done by child loops. To the core it is one call of the agent."""

from orbit_loop.core.errors import Refusal
from orbit_loop.core.events import CallEnded, CallStarted, ChildIntegrated
from orbit_loop.core.values import Fault, Report
from orbit_loop.journal.recorder import Recorder
from orbit_loop.orchestration.parent import count_spend, run_children
from orbit_loop.process.secrets import mask
from orbit_loop.runner.recipe import Recipe, RunChildren
from orbit_loop.workspace.loops import named_loop
from orbit_loop.workspace.removal import remove_children
from orbit_loop.workspace.worktree import Worktree


class Delegator:
    def __init__(self, recorder: Recorder, recipe: Recipe, worktree: Worktree) -> None:
        self._recorder = recorder
        self._recipe = recipe
        self._worktree = worktree
        self._repository = recipe.job.loop.repository

    def call(self, intent: CallStarted) -> None:
        self._recorder.record(intent)
        try:
            report = self._work()
        except Refusal as refusal:
            self._recorder.record(CallEnded("failed", fault=Fault("permanent", mask(str(refusal)))))
            return
        if report is None:
            self._recorder.record(CallEnded("interrupted"))  # even at a cap, so that a resume goes on with it
            return
        self._recorder.record(CallEnded("completed", report))
        remove_children(self._repository, self._recorder.state)

    def reconcile(self) -> None:
        state = self._recorder.state
        is_metered = True
        for name, child in state.children.by_name.items():
            if child.iteration == state.iteration.number:
                child_state = named_loop(self._repository, name).state()
                count_spend(self._recorder, child_state)
                is_metered &= child_state.spend.complete
        self._recorder.record(CallEnded("interrupted", metered=is_metered))

    def _work(self) -> Report | None:
        """None if the loop had to stop first."""
        recorder = self._recorder
        for item in self._recipe.delegate(recorder.state):
            match item:
                case Report():
                    return item
                case RunChildren(children):
                    run_children(recorder, children, len(children), on_line=lambda _name, _line: None)
                    if recorder.must_stop() and not all(child.loop.state().is_finished for child in children):
                        return None
                case ChildIntegrated():
                    self._put_in_worktree(item.commit)
                    recorder.record(item)
                case _:
                    recorder.record(item)
        return Report()

    def _put_in_worktree(self, commit: str) -> None:
        """The files change and the index does not, as after an agent's work, so it is saved as any other."""
        git = self._worktree.tree.git
        git("read-tree", "--reset", "-u", commit)
        git("read-tree", "--reset", self._recorder.state.tip)
