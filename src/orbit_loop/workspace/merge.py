"""Work out what a merge changes, before anything does.

There are three trees: the commit, the files and the index. Each takes the agent's diff on top of what is
there, so what was uncommitted or staged stays so.
"""

import os
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from orbit_loop.core.errors import RepositoryError
from orbit_loop.core.state import State
from orbit_loop.core.text import some
from orbit_loop.process import disk
from orbit_loop.workspace.checkout import working_tree
from orbit_loop.workspace.loops import Loop
from orbit_loop.workspace.repository import GITLINK, Repository
from orbit_loop.workspace.tree import Tree


class MergeFailed(RepositoryError):
    pass


class Trees(NamedTuple):
    commit: str
    files: str
    staged: str


class Merge(NamedTuple):
    head: str
    before: Trees
    after: Trees
    left_uncommitted: Sequence[str]  # files where the work builds on what the user has not committed


def plan_merge(loop: Loop, state: State, view: Tree) -> Merge:
    """`view` is the checkout, through a copy of its index."""
    repository = loop.repository
    repository.require_settled()
    if repository.is_bisecting:
        raise RepositoryError(
            f"A bisect is in progress in {repository.root}.", "End it first: git bisect reset"
        )
    head = repository.commit_at("HEAD")
    origin, start = _last_in_common(repository, state, head)
    head_tree, base, tip = map(repository.tree_of, (head, start, state.tip))
    committed, left_uncommitted = _commit_tree(repository, repository.tree_of(origin), base, head_tree, tip)

    staged = view.git("write-tree")
    _reveal_edits(view, [change.path for change in repository.changes(base, tip) if change.old])
    seen, _ = working_tree(view, loop)
    files = _merged(repository, base, seen, tip, "Your uncommitted changes to {} conflict with the loop's.")
    before = Trees(head_tree, seen, staged)
    merge = Merge(
        head, before, Trees(committed, files, _index_for(repository, before, committed)), left_uncommitted
    )
    require_room(merge, view)
    return merge


def with_commit_tree(repository: Repository, merge: Merge, tree: str) -> Merge:
    """Update the merge after a hook has rewritten the tree to commit."""
    conflict_message = "A hook rewrote {}, which you have also changed."
    files = _merged(repository, merge.after.commit, merge.after.files, tree, conflict_message)
    return merge._replace(after=Trees(tree, files, _index_for(repository, merge.before, tree)))


def require_room(merge: Merge, view: Tree) -> None:
    """A file may be replaced only if what it holds is in `merge.before`."""
    repository = view.repository
    changes = repository.changes(merge.before.files, merge.after.files)
    edited = sorted({change.path for change in changes}.intersection(view.edited_files()))
    if edited:
        raise MergeFailed(
            f"The merge changes {some(edited)}, where you have an edit that it could not take in.",
            "Commit or stash yours, and merge again.",
        )
    normalize = str.casefold if disk.ignores_case(repository.root) else str
    removed = {normalize(change.path) for change in changes if not change.new}
    submodules = [change.path for change in changes if change.old and change.old.mode == GITLINK]
    added_paths = [change.path for change in changes if not change.old]
    for added in added_paths:
        displaced = _displaced_by(repository.root, added)
        in_the_way = sorted(path for path in displaced if normalize(path) not in removed)
        if in_the_way:
            raise _no_room(added, in_the_way, submodules)


def _no_room(added: str, in_the_way: Sequence[str], submodules: Sequence[str]) -> MergeFailed:
    for submodule in submodules:
        if in_the_way[0].startswith(f"{submodule}/"):
            return MergeFailed(
                f"The loop puts files in place of the submodule {submodule}.",
                f"Empty your copy, and merge again: git submodule deinit {shlex.quote(submodule)}",
            )
    return MergeFailed(
        f"The loop adds {added}, which would replace an ignored file of yours: {some(in_the_way)}.",
        "Move yours, and merge again.",
    )


def _reveal_edits(view: Tree, paths: Sequence[str]) -> None:
    """git does not look at a file that is marked assume-unchanged or skip-worktree."""
    entries = view.git.start("ls-files", "-z", "-v").fields()
    marked = {entry[2:] for entry in entries if not entry.startswith("H")}
    present = [path for path in paths if path in marked and os.path.lexists(view.path / path)]
    for option in ("--no-assume-unchanged", "--no-skip-worktree"):
        view.update_index(present, option)


def _index_for(repository: Repository, before: Trees, committed: str) -> str:
    conflict_message = "Your staged changes to {} conflict with the loop's."
    return _merged(repository, before.commit, before.staged, committed, conflict_message)


def _last_in_common(repository: Repository, state: State, head: str) -> tuple[str, str]:
    """Return the user's commit and the loop's where they last agreed: the start or an earlier merge."""
    earlier = state.merged
    if earlier and (not earlier.commit or repository.is_ancestor(earlier.commit, head)):
        return earlier.commit or state.loop.origin, earlier.tip
    return state.loop.origin, state.base


def _commit_tree(
    repository: Repository, origin: str, base: str, head: str, tip: str
) -> tuple[str, Sequence[str]]:
    """Return HEAD plus the agent's diff, and the files left out because they build on uncommitted work."""
    tree, conflicts = repository.merge_trees(base, head, tip)
    if not conflicts:
        return tree, ()
    uncommitted = {change.path for change in repository.changes(origin, base)}
    committed_since = {change.path for change in repository.changes(origin, head)}
    renames = [*repository.renames(base, tip), *repository.renames(base, head)]
    left_uncommitted: set[str] = set()
    for path in conflicts:
        names = {path}
        for rename in renames:
            if path in rename:
                names.update(rename)
        if names & uncommitted and not names & committed_since:
            left_uncommitted |= names
    at_start = repository.files(base)
    tip = repository.overlay(tip, {path: at_start.get(path) for path in left_uncommitted})
    conflict_message = "Your commits and the loop's both change {}."
    return _merged(repository, base, head, tip, conflict_message), sorted(left_uncommitted)


def _displaced_by(root: Path, added: str) -> Iterator[str]:
    """Yield what a new file would replace: a file at or above its path, or the files below it."""
    for path in (*reversed(Path(added).parents), Path(added)):
        if disk.is_file_or_link(root / path):
            yield str(path)
            return
    for inner in (root / added).rglob("*"):
        if disk.is_file_or_link(inner):
            yield str(inner.relative_to(root))


def _merged(repository: Repository, base: str, ours: str, theirs: str, conflict_message: str) -> str:
    tree, conflicts = repository.merge_trees(base, ours, theirs)
    if conflicts:
        raise MergeFailed(conflict_message.format(some(conflicts)))
    return tree
