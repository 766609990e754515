"""Merge a loop's work into the user's checkout as one commit, whose message claims only what was checked."""

import shlex
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from orbit_loop.core.errors import Refusal, RepositoryError
from orbit_loop.core.events import Noted
from orbit_loop.core.reasons import Status
from orbit_loop.core.state import State
from orbit_loop.core.text import count, one_line, some
from orbit_loop.core.values import CheckResult
from orbit_loop.environment.confinement import Confinement
from orbit_loop.gate.runs import first_failure
from orbit_loop.journal.store import Journal
from orbit_loop.process.access import Access
from orbit_loop.process.guardian import Guardian
from orbit_loop.process.logs import read_log
from orbit_loop.process.secrets import mask
from orbit_loop.process.shell import Shell
from orbit_loop.runner.checking import Checker
from orbit_loop.runner.failures import record_failure
from orbit_loop.runner.job import Job
from orbit_loop.runner.observer import Observer
from orbit_loop.runner.prerequisites import prerequisites
from orbit_loop.workspace import merge_hooks
from orbit_loop.workspace.branch import Branch
from orbit_loop.workspace.checkout import mirror
from orbit_loop.workspace.filters import filter_settings
from orbit_loop.workspace.loop_secrets import learn_secrets
from orbit_loop.workspace.merge import Merge, MergeFailed, plan_merge, require_room, with_commit_tree
from orbit_loop.workspace.repair import merge_transaction


class MergeOptions(NamedTuple):
    attended: bool = False  # a person has asked for it, so hooks run unconfined and may prompt
    unfinished: bool = False
    message: str = ""
    edit: bool = False


def merge_loop(job: Job, journal: Journal, options: MergeOptions) -> None:
    if journal.state.is_merged:
        return
    _require_mergeable(job, journal.state, options)
    learn_secrets(job.loop)
    try:
        with ExitStack() as stack:
            _Merger(job, journal, options, stack).merge()
    except MergeFailed as failure:
        cause = f"{failure.cause}\nNothing was changed, and the work is intact on {journal.state.branch}."
        fix = failure.fix or "Fix that, or merge the branch by hand."
        raise MergeFailed(mask(cause), fix) from failure


class MergeWhenDone(Observer):
    def stopped(self, job: Job, journal: Journal) -> None:
        state = journal.state
        if not state.done or not state.has_unmerged_work:
            return
        try:
            if job.loop.repository.current_branch() != state.loop.origin_branch:
                raise MergeFailed(
                    f"The checkout is no longer on {state.loop.origin_branch or 'a detached HEAD'}."
                )
            merge_loop(job, journal, MergeOptions())
        except Refusal as refusal:
            record_failure(journal, refusal, "merge")


def _require_mergeable(job: Job, state: State, options: MergeOptions) -> None:
    loop = job.loop
    if state.cleaned or state.tip == state.base:
        fix = "" if state.done else f"Run it: orbit run {loop.name}"
        raise Refusal(f"{loop.name} has no work to merge.", fix)
    if loop.repository.commit_at(f"refs/heads/{state.branch}") not in ("", state.tip):
        raise RepositoryError(
            f"{state.branch} has commits that were never checked.", f"Check them first: orbit run {loop.name}"
        )
    if state.status is Status.NEEDS_REVIEW and not options.unfinished:
        raise Refusal(
            f"{loop.name} needs review.",
            f"Read its findings: orbit status {loop.name}\nThen accept them: orbit approve {loop.name}",
        )
    if not state.done and not options.unfinished:
        raise Refusal(
            f"{loop.name} is not DONE.",
            f"Go on with it: orbit run {loop.name}\nOr take the work as it is: "
            f"orbit merge {loop.name} --unfinished",
        )
    for earlier in prerequisites(job):
        if earlier.state().has_unmerged_work:
            raise Refusal(
                f"{loop.name} builds on {earlier.name}.", f"Merge that first: orbit merge {earlier.name}"
            )
    Branch(loop.repository, loop.name, loop.home).require_free()


class _Merger:
    def __init__(self, job: Job, journal: Journal, options: MergeOptions, stack: ExitStack) -> None:
        self._job = job
        self._journal = journal
        self._options = options
        self._stack = stack
        self._loop = job.loop
        self._repository = job.loop.repository
        self._state = journal.state
        self._failures: dict[str, CheckResult | None] = {self._state.tree: None}  # by tree

    def merge(self) -> None:
        loop = self._loop
        repository = self._repository
        attended = self._options.attended
        run = merge_hooks.run_attended if attended else self._run_confined
        view = self._stack.enter_context(mirror(repository))
        merge = plan_merge(loop, self._state, view)
        passes_alone = self._verify(merge)
        commit = ""
        if merge.after.commit != merge.before.commit:
            message = mask(self._options.message or self._message(merge, passes_alone=passes_alone))
            draft = merge_hooks.through_hooks(loop, merge, message, run, edit=self._options.edit)
            merge = with_commit_tree(repository, merge, draft.tree)
            if passes_alone:
                self._require_pass(merge, merge.after.commit)
            else:
                self._require_pass(merge, merge.after.files)
            commit = merge_hooks.make_commit(repository, merge.head, draft, attended=attended)
        require_room(merge, view)  # hooks and checks take time, in which the user may have typed
        merge_transaction(repository, self._journal).apply(loop.name, self._state.tip, merge, commit)

        if attended or not filter_settings(repository):  # a filter may now be a script of the agent's
            repository.git.attempt("update-index", "-q", "--refresh")
        if merge.left_uncommitted:
            self._note(f"Updated, but as uncommitted as you left them: {some(merge.left_uncommitted)}")
        if commit and not passes_alone:
            self._note(
                f"The checks pass only with your uncommitted {self._uncommitted(merge)}. Commit that too."
            )
        if commit:
            merge_hooks.after_commit(repository, run)

    def _verify(self, merge: Merge) -> bool:
        """Return True if the commit passes alone, and False if it needs the user's uncommitted files."""
        if merge.after.commit != merge.before.commit and not self._failure(merge, merge.after.commit):
            return True
        self._require_pass(merge, merge.after.files)
        return False

    def _require_pass(self, merge: Merge, tree: str) -> None:
        failure = self._failure(merge, tree)
        if failure:
            raise MergeFailed(f"`{one_line(failure.command)}` fails on the merged files:\n{failure.excerpt}")

    def _failure(self, merge: Merge, tree: str) -> CheckResult | None:
        state = self._state
        if state.done and tree not in self._failures:
            self._note("The merged files are not those that the gate proved, so the checks run again.")
            checker = Checker(self._job, state, self._confinement, self._guardian, lambda: False)
            commit = self._repository.commit(tree, merge.head, "The merged files")
            self._failures[tree] = first_failure(checker.fresh(commit, state.goal.commands, "merge"))
        return self._failures.get(tree)

    def _message(self, merge: Merge, *, passes_alone: bool) -> str:
        state = self._state
        subject = one_line(state.goal.statement, 72)
        if not state.done:
            verdict = "Unfinished. The checks are"
        elif passes_alone:
            verdict = "Verified by"
        else:
            names = self._uncommitted(merge)
            verdict = f"The checks fail on this commit alone.\nThey pass with the uncommitted {names}"
        paragraphs = [subject or state.name]
        if subject != state.goal.statement:
            paragraphs.append(state.goal.statement)
        paragraphs.append(f"{count(state.iteration.number, 'iteration')} of {state.branch}. {verdict}:")
        if state.goal.commands:
            paragraphs.append("\n".join(f"  {one_line(command)}" for command in state.goal.commands))
        return "\n\n".join(paragraphs) + "\n"

    def _uncommitted(self, merge: Merge) -> str:
        changes = self._repository.changes(merge.after.commit, merge.after.files)
        return some([change.path for change in changes])

    def _run_confined(self, argv: Sequence[str], cwd: Path, writable: Path | None) -> tuple[int | None, str]:
        """A hook may call a script that the agent has edited, and that nobody has read yet."""
        context = self._confinement.context("gate", self._guardian, lambda: False)
        extra_paths = (writable,) if writable else ()
        access = context.access.plus(Access(extra_paths))
        timeout = self._job.settings.check_timeout
        shell = Shell(
            context.guardian, context.sandbox, access, context.variables, timeout, context.must_stop
        )
        log = self._loop.home / "logs/hooks.log"
        result = shell.run(shlex.join(argv), cwd, log)
        return result.code, read_log(log)

    def _note(self, text: str) -> None:
        self._journal.append(Noted(text))

    @cached_property
    def _confinement(self) -> Confinement:
        confinement = Confinement(self._loop, self._job.settings)
        self._stack.enter_context(confinement.in_use())
        return confinement

    @cached_property
    def _guardian(self) -> Guardian:
        return self._stack.enter_context(Guardian(self._loop.home))
