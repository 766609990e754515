"""The steps that move the branch: save an iteration, roll back, and follow the user's own commits."""

from msgspec.structs import replace
from pathspec import GitIgnoreSpec

from orbit_loop.core.events import BranchRewritten, Noted, Saved, TipMoved
from orbit_loop.core.reasons import Reason
from orbit_loop.core.steps import RollBack
from orbit_loop.core.text import count, one_line, some
from orbit_loop.core.values import Finding
from orbit_loop.journal.recorder import Recorder
from orbit_loop.process.secrets import mask
from orbit_loop.runner.job import Job
from orbit_loop.runner.pins import Pins
from orbit_loop.runner.snapshots import CHANGED_LISTED, Snapshots, Taken
from orbit_loop.workspace import set_aside
from orbit_loop.workspace.branch import KEY_TRAILER, Branch
from orbit_loop.workspace.conflicts import find_conflict
from orbit_loop.workspace.git import GitError, Running
from orbit_loop.workspace.goal_copy import restore_goal
from orbit_loop.workspace.worktree import Worktree


class Saver:
    def __init__(self, recorder: Recorder, job: Job, worktree: Worktree, pins: Pins) -> None:
        self._recorder, self._job, self._worktree, self._pins = recorder, job, worktree, pins
        self._state = recorder.state
        self._repository = job.loop.repository
        self.snapshots = Snapshots(job, recorder.state, worktree, pins)
        self.branch = Branch(self._repository, job.loop.name, job.loop.home)

    @property
    def _scope(self) -> tuple[str, ...]:
        return self._state.task.scope or self._job.settings.scope

    def save(self) -> None:
        """Snapshot the worktree as the agent left it. A second attempt replaces the first one's commit."""
        state, iteration, snapshots = self._state, self._state.iteration, self.snapshots
        if not self._worktree.exists:
            snapshots.align()
        restore_goal(self._job.loop)  # `git clean` may have run meanwhile
        broken = self._pins.broken(iteration.pins)
        if not snapshots.is_aligned and state.run.premises.sandbox:
            # No confined agent can reach it, so the user edited it after the crash.
            broken = [path for path in broken if path != self._pins.goal_file]
        side_work = snapshots.keep_side_work()
        # The watcher is blind to a write through a hard link, so no reset or gate rests on it.
        snapshot = snapshots.take(whole=bool(iteration.report.done or broken or self._scope))
        try:
            saved = self._save(snapshot.tree, broken)
        except GitError:  # `git gc` may have pruned the tree
            snapshot = snapshots.take_afresh()
            saved = self._save(snapshot.tree, broken)
        self._recorder.record(snapshots.with_notices(saved, snapshot, side_work))
        if snapshot.set_aside or saved.finding or saved.tree != snapshot.tree:
            snapshots.align(snapshot.set_aside)
        else:
            snapshots.accept()

    def follow_user(self) -> None:
        """Make the journal agree with what the user has done to the branch and the worktree meanwhile."""
        state = self._state
        tree, kept_out, _ = Taken(state.tree, {}, [])
        if self._worktree.exists and state.calls_started:
            tree, kept_out, _ = self.snapshots.take(whole=True)
            kept_out |= self.snapshots.keep_side_work()
        strays = ""
        if tree != state.tree and not self._job.settings.isolated:
            self.branch.move(
                self._repository.commit(tree, state.tip, "Changes made while the loop was stopped"), state.tip
            )
        elif tree != state.tree:
            strays = self.branch.hold(
                f"strays/{tree[:12]}", self._repository.commit(tree, state.tip, "Found in the worktree")
            )
        self._follow_branch()
        if strays:
            self._recorder.record(
                Noted(f"The worktree had changes that no iteration made. They are kept in {strays}.")
            )
        if kept_out and self._job.settings.isolated:
            names, folder = some([mask(path) for path in kept_out]), set_aside.folder_of(self._job.loop)
            self._recorder.record(Noted(f"No commit can hold {names}, so that has been moved to {folder}."))
        self.snapshots.align(kept_out)

    def roll_back(self, step: RollBack) -> None:
        state = self._state
        window = count(state.limits.window, "iteration")
        cause = f"What `{one_line(step.command)}` passed at {step.commit[:7]} has failed for {window}."
        if not self._job.settings.isolated:
            self._recorder.record(TipMoved(state.tip, state.tree, "rollback", f"{cause} Undo what broke it."))
            return
        kept = self.branch.keep(f"{state.iteration.number}-rolled-back", state.tip)
        notice = f"{cause} The work since then was rolled back, and is kept in {kept}. Try another way."
        self._move_to(TipMoved(step.commit, self._repository.tree_of(step.commit), "rollback", notice))

    def adopt(self, commit: str) -> None:
        """Bring back work that was set aside and has been approved."""
        self._move_to(TipMoved(commit, self._repository.tree_of(commit), "approved"))

    def keep_failure(self) -> None:
        state = self._state
        if state.calls_started and not state.call:
            kept = self.branch.keep(f"{state.iteration.number}-failed", state.tip)
            self._recorder.record(Noted(f"The failed iteration is kept in {kept}"))

    def _save(self, tree: str, broken: list[str]) -> Saved:
        state = self._state
        unchanged = Saved(state.tip, state.tree, state.iteration.changed, state.iteration.changed_count)
        if broken:
            return replace(unchanged, finding=self._set_aside(tree, broken))
        if tree == state.tree:
            return unchanged
        return self._commit(tree)

    def _new_commit(self, tree: str, parent: str) -> str:
        return self._start_commit(tree, parent).text()

    def _start_commit(self, tree: str, parent: str) -> Running:
        state = self._state
        summary = one_line(state.iteration.report.summary, 60) or "work in progress"
        subject = f"Iteration {state.iteration.number}: {summary}"
        return self._repository.start_commit(tree, parent, f"{subject}\n\n{KEY_TRAILER}: {state.spend.key}")

    def _commit(self, tree: str) -> Saved:
        state, repository = self._state, self._repository
        parent = state.iteration.parent
        committing = self._start_commit(tree, parent)  # beside the diff, since it is nearly always wanted
        changes = repository.changes(parent, tree)
        commit = committing.text()
        saved, scope = Saved("", tree), GitIgnoreSpec.from_lines(self._scope or ["*"])
        outside = {change.path: change.old for change in changes if not scope.match_file(change.path)}
        if outside:
            kept = self.branch.keep(f"{state.iteration.number}-out-of-scope", commit)
            detail = (
                f"Changes outside the scope were left out: {some(list(outside))}. They are kept in {kept}."
            )
            saved = Saved(
                "",
                repository.overlay(tree, outside),
                notices=(detail,),
                finding=Finding(Reason.COMMIT_SCOPE_RISK, detail),
            )
            commit = self._new_commit(saved.tree, parent)
        paths = [change.path for change in changes if change.path not in outside]
        saved = replace(saved, changed=tuple(map(one_line, paths[:CHANGED_LISTED])), changed_count=len(paths))
        if not self._job.owner:
            saved = replace(saved, clash=find_conflict(self._job.loop, paths))
        if not paths:
            commit = parent
        if self.branch.move(commit, state.tip):
            return replace(saved, commit=commit)
        return self._commit_on_moved_branch(replace(saved, commit=commit))

    def _commit_on_moved_branch(self, saved: Saved) -> Saved:
        """Ask git what happened: this very commit landed just before a crash, or the user committed."""
        state, repository = self._state, self._repository
        theirs = self.branch.tip()
        if not theirs and self.branch.move(saved.commit, ""):
            return saved
        landed = self.branch.landed(state.spend.key, since=state.tip)
        if theirs in (landed, saved.commit):
            return replace(saved, commit=theirs, tree=repository.tree_of(theirs))
        reference = self._reference_with(theirs, landed or state.tip)
        saved = replace(saved, rebuilt_on=theirs, reference=reference)
        tree, conflicts = repository.merge_trees(state.tree, repository.tree_of(theirs), saved.tree)
        if landed:
            return replace(saved, commit=theirs, tree=repository.tree_of(theirs))
        if not conflicts and repository.is_ancestor(state.base, theirs):
            commit = self._new_commit(tree, theirs)
            if self.branch.move(commit, theirs):
                return replace(saved, commit=commit, tree=tree)
        kept = self.branch.keep(f"{state.iteration.number}-overtaken", saved.commit)
        notice = f"The user's commit conflicts with the last iteration, whose work is kept in {kept}."
        return replace(
            saved, commit=theirs, tree=repository.tree_of(theirs), notices=(*saved.notices, notice)
        )

    def _set_aside(self, tree: str, broken: list[str]) -> Finding:
        commit = self._new_commit(tree, self._state.iteration.parent)
        kept = self.branch.keep(f"{self._state.iteration.number}-set-aside", commit)
        names = some([path.removeprefix(f"{self._worktree.path}/") for path in broken])
        detail = f"{names} changed during the iteration, so its work was set aside in {kept}."
        return Finding(self._pins.reason(broken), detail, fingerprint=f"pins {commit}", commit=commit)

    def _follow_branch(self) -> None:
        state, repository = self._state, self._repository
        theirs = self.branch.tip()
        if not theirs:
            self.branch.move(state.tip, "")
        if theirs in ("", state.tip, state.gate.adopt):
            return
        moved = TipMoved(
            theirs,
            repository.tree_of(theirs),
            "user",
            f"Going on from the user's {theirs[:7]} on the branch.",
        )
        if repository.is_ancestor(state.base, theirs):
            moved = replace(moved, reference=self._reference_with(theirs, state.tip))
        elif state.gate.is_approved(BranchRewritten(theirs).fingerprint):
            base = repository.git.attempt("merge-base", "HEAD", theirs) or theirs
            moved = replace(moved, base=base, reference=base)
        else:
            self._recorder.record(BranchRewritten(theirs))
            return
        if not repository.is_ancestor(state.tip, theirs):
            self.branch.hold(f"replaced/{state.tip[:12]}", state.tip)
        self._recorder.record(moved)

    def _reference_with(self, theirs: str, ours: str) -> str:
        """The reference, with the files that the user's commits changed. Empty if they changed none."""
        repository, reference = self._repository, self._state.reference
        fork = repository.git.attempt("merge-base", ours, theirs) or ours
        changes = repository.changes(fork, theirs)
        if not changes:
            return ""
        tree = repository.overlay(reference, {change.path: change.new for change in changes})
        commit = repository.commit(tree, reference, "The user's changes on the branch")
        self.branch.hold("reference", commit)
        return commit

    def _move_to(self, moved: TipMoved) -> None:
        if self.branch.move(moved.commit, self._state.tip) or self.branch.tip() == moved.commit:
            self._recorder.record(moved)
        else:
            self._follow_branch()
        self.snapshots.align()
