"""Remove a loop's worktrees, branch and refs, unless something in them exists nowhere else."""

from collections.abc import Iterator
from functools import partial

from orbit_loop.core.errors import Refusal
from orbit_loop.core.state import State
from orbit_loop.core.text import some
from orbit_loop.workspace import set_aside
from orbit_loop.workspace.branch import Branch
from orbit_loop.workspace.checkout import contract_paths
from orbit_loop.workspace.extras import included_files
from orbit_loop.workspace.loops import Loop
from orbit_loop.workspace.removal import remove_loop
from orbit_loop.workspace.worktree import Worktree

_KEPT_WORK = ("kept", "strays", "replaced", "before-merge")


def clean_loop(loop: Loop, *, force: bool) -> str:
    """Return the commit that the branch was at."""
    if force:
        return remove_loop(loop)
    return remove_loop(loop, partial(_require_no_only_copy, loop))


def _require_no_only_copy(loop: Loop, state: State, branch: Branch) -> None:
    if _has_unmerged_work(loop, state, branch):
        if state.is_merged:
            take = f"git merge {branch.name}"
        elif state.done:
            take = f"orbit merge {loop.name}"
        else:
            take = f"orbit merge {loop.name} --unfinished"
        raise Refusal(
            f"{loop.name} has work that is not merged.",
            f"Take it: {take}\nOr throw it away: orbit clean {loop.name} --force",
        )
    only_copies = [
        *_set_aside_files(loop),
        *_displaced_files(loop),
        *_edited_files(loop, state),
        *_kept_work(branch),
    ]
    if only_copies:
        listing = "\n".join(f"  {each}" for each in only_copies)
        raise Refusal(
            f"{loop.name} has the only copy of:\n{listing}",
            f"Take what you need, then: orbit clean {loop.name} --force",
        )


def _has_unmerged_work(loop: Loop, state: State, branch: Branch) -> bool:
    is_set_aside = state.stop and state.stop.finding and state.stop.finding.commit
    if state.iteration.unsaved or is_set_aside:
        return True
    tip = branch.tip()
    if tip in ("", state.base) or branch.is_reachable_elsewhere(tip):
        return False
    merged = state.merged
    if merged and merged.tip == tip and (not merged.commit or branch.is_reachable_elsewhere(merged.commit)):
        return False
    repository = loop.repository
    if repository.is_bisecting:
        return True
    # The work may have been rebased or squashed since. If so, merging it again changes nothing.
    base = repository.tree_of(state.base)
    head = repository.tree_of(repository.commit_at("HEAD"))
    work = repository.tree_of(tip)
    return repository.merge_trees(base, head, work) != (head, ())


def _set_aside_files(loop: Loop) -> Iterator[str]:
    folder = set_aside.folder_of(loop)
    names = sorted(path.name for path in folder.glob("*"))
    if names:
        yield f"{some(names)}, set aside in {folder}"


def _displaced_files(loop: Loop) -> Iterator[str]:
    folder = loop.replaced_in_tmp
    names = sorted(f"/{path.relative_to(folder)}" for path in folder.rglob("*") if path.is_file())
    if names:
        yield f"{some(names)}, as they were before Orbit undid the changes to them, in {folder}"


def _edited_files(loop: Loop, state: State) -> Iterator[str]:
    included = included_files(loop)
    private = {*included, *contract_paths(loop)}
    for folder in (loop.home / "work", *loop.home.glob("kept/*")):
        worktree = Worktree(loop.repository, folder, state.branch, included)
        worktree.tree.is_private = lambda path: path in private
        if not worktree.exists:
            continue
        names = [*worktree.unsaved_files(state.tip), *worktree.side_work(state.tip)]
        if names:
            yield f"{some(names)}, changed in {worktree.path}"


def _kept_work(branch: Branch) -> Iterator[str]:
    """A failed iteration's ref is left out, since that commit is on the branch too."""
    patterns = (f"{branch.private_refs}/{kind}/" for kind in _KEPT_WORK)
    for ref in branch.repository.git("for-each-ref", "--format=%(refname)", *patterns).splitlines():
        is_on_branch = ref.endswith("-failed") or branch.repository.is_ancestor(ref, branch.ref)
        if not is_on_branch and not branch.is_reachable_elsewhere(ref):
            yield f"the work in {ref}"
