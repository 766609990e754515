"""Take a loop's result, and clear up after it."""

from orbit_loop.core.errors import Refusal
from orbit_loop.core.events import Cleaned, Merged, Noted, Stopped
from orbit_loop.core.reasons import Reason
from orbit_loop.core.state import State
from orbit_loop.core.text import count, one_line, some
from orbit_loop.journal import lock
from orbit_loop.journal.store import Journal
from orbit_loop.process import disk
from orbit_loop.process.guardian import Guardian
from orbit_loop.runner.checking import Checker
from orbit_loop.runner.children import children_of
from orbit_loop.runner.job import Job
from orbit_loop.runner.neighbours import prerequisites
from orbit_loop.runner.observer import Observer
from orbit_loop.runner.preflight import confine
from orbit_loop.workspace.branch import Branch
from orbit_loop.workspace.loops import Loop
from orbit_loop.workspace.merge import MergeFailed, merge
from orbit_loop.workspace.site import Host


def merge_loop(job: Job, journal: Journal, *, unfinished: bool = False) -> None:
    loop, state = job.loop, journal.state
    if state.is_merged:
        return
    if state.cleaned or state.tip == state.base:
        raise Refusal(
            f"{loop.name} has no work to merge.", "" if state.done else f"Run it: orbit run {loop.name}"
        )
    if loop.repository.commit_at(f"refs/heads/{state.branch}") not in ("", state.tip):
        raise Refusal(
            f"{state.branch} has commits that were never checked.", f"Check them first: orbit run {loop.name}"
        )
    if not state.done and not unfinished:
        raise Refusal(
            f"{loop.name} is not DONE.",
            f"Go on with it: orbit run {loop.name}\nOr take the work as it is: "
            f"orbit merge {loop.name} --unfinished",
        )
    for earlier in prerequisites(job):
        theirs = earlier.state()
        if theirs.tip != theirs.base and not theirs.is_merged:
            raise Refusal(
                f"{loop.name} builds on {earlier.name}.", f"Merge that first: orbit merge {earlier.name}"
            )
    Branch(loop.repository, loop.name, loop.home).require_free()

    def verify(commit: str) -> None:
        if not state.done:
            return
        journal.append(Noted("HEAD has moved since the start, so the checks run again on the merged files."))
        confinement = confine(loop, job.settings)
        with Guardian(loop.home) as guardian:
            checker = Checker(job, state, Host(guardian, *confinement, lambda: False))
            for result in checker.fresh(commit, state.plan.commands, "merge"):
                if not result.passed:
                    raise MergeFailed(
                        f"`{one_line(result.command)}` fails on the merged files:\n{result.excerpt}"
                    )

    try:
        landed = merge(loop, state, _message(state), verify)
    except MergeFailed as failure:
        fix = failure.fix or "Put that right, or merge the branch by hand."
        raise MergeFailed(
            f"{failure.cause}\nNothing was changed, and the work is intact on {state.branch}.", fix
        ) from failure
    if landed.left_uncommitted:
        journal.append(
            Noted(f"Updated, but as uncommitted as you left them: {some(landed.left_uncommitted)}")
        )
    journal.append(Merged(state.tip, landed.commit, loop.repository.current_branch() or "HEAD"))


class MergeWhenDone(Observer):
    def stopped(self, job: Job, journal: Journal) -> None:
        state = journal.state
        if not state.done or state.is_merged or state.tip == state.base:
            return
        try:
            if job.loop.repository.current_branch() != state.loop.origin_branch:
                raise MergeFailed(
                    f"The checkout is no longer on {state.loop.origin_branch or 'a detached HEAD'}."
                )
            merge_loop(job, journal)
        except Refusal as refusal:
            journal.append(Stopped(Reason.MERGE_FAILED, str(refusal)))


def _message(state: State) -> str:
    subject = one_line(state.plan.statement, 72)
    verdict = "Verified by" if state.done else "Unfinished. The checks are"
    checks = "\n".join(f"  {one_line(command)}" for command in state.plan.commands)
    whole = f"{state.plan.statement}\n\n" if subject != state.plan.statement else ""
    return (
        f"{subject or state.name}\n\n{whole}{count(state.iteration.number, 'iteration')} of "
        f"{state.branch}. {verdict}:\n\n{checks}\n"
    )


def clean_loop(loop: Loop, *, force: bool) -> str:
    """Returns the commit at which the branch was. The journal and the loop folder stay, as the record."""
    with lock.hold(loop.records), loop.open_journal() as journal:
        state, branch = journal.state, Branch(loop.repository, loop.name, loop.home)
        tip = branch.tip()
        if not force and _has_unmerged_work(loop, state, tip):
            raise Refusal(
                f"{loop.name} has work that is not merged.",
                f"Take it: orbit merge {loop.name}{'' if state.done else ' --unfinished'}\n"
                f"Or throw it away: orbit clean {loop.name} --force",
            )
        for child in children_of(loop):
            clean_loop(child, force=True)
        branch.delete()
        disk.remove(loop.home)
        journal.append(Cleaned())
        return tip


def _has_unmerged_work(loop: Loop, state: State, tip: str) -> bool:
    if state.cleaned:
        return False
    is_set_aside = state.stop and state.stop.finding and state.stop.finding.commit
    if state.iteration.unsaved or is_set_aside:
        return True
    if tip in ("", state.base) or (state.merged and state.merged.tip == tip):
        return False
    return not loop.repository.is_ancestor(tip, "HEAD")
