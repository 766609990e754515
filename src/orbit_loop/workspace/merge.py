"""Land a loop's work in the user's checkout as one commit.

Three trees are worked out before anything changes: the commit, the files and the index. Each takes the
agent's diff on top of what is there, so what was uncommitted or staged stays so.
"""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from orbit_loop.core.errors import Refusal
from orbit_loop.core.state import State
from orbit_loop.core.text import some, tail
from orbit_loop.workspace.checkout import mirror, working_tree
from orbit_loop.workspace.git import GitError
from orbit_loop.workspace.loops import Loop
from orbit_loop.workspace.repository import Repository


class MergeFailed(Refusal):
    pass


class Landed(NamedTuple):
    commit: str  # empty when there was nothing to commit
    left_uncommitted: Sequence[str]


def merge(loop: Loop, state: State, message: str, verify: Callable[[str], None]) -> Landed:
    """`verify` gets a commit of the merged files when HEAD has moved, and raises MergeFailed to object."""
    repository = loop.repository
    repository.require_settled()
    head = repository.commit_at("HEAD")
    origin, start = _last_in_common(repository, state, head)
    head_tree, base, tip = map(repository.tree_of, (head, start, state.tip))
    committed, entangled = _commit_tree(repository, repository.tree_of(origin), base, head_tree, tip)

    with mirror(repository) as view:
        staged = view.git("write-tree")
        seen, _ = working_tree(view, loop)
        files = _merged(
            repository, base, seen, tip, "Your uncommitted changes to {} conflict with the loop's."
        )
        _require_room(repository, seen, files)
        if head != state.loop.origin or start != state.base:
            verify(repository.commit(files, head, "The merged files"))
        commit = _commit_through_hooks(repository, head, committed, message) if committed != head_tree else ""
        final = repository.tree_of(commit) if commit else head_tree
        files = _merged(
            repository, committed, files, final, "A hook rewrote {}, which you have also changed."
        )
        index = _merged(
            repository, head_tree, staged, final, "Your staged changes to {} conflict with the loop's."
        )

        _require_room(repository, seen, files)  # a hook may have added files
        if repository.commit_at("HEAD") != head or (repository.git_dir / "index.lock").exists():
            raise MergeFailed("Something else is using git in this checkout.", "Wait for it to finish.")
        # Files, index, HEAD: after a crash between two of them, the same merge runs again cleanly.
        view.git.attempt("update-index", "-q", "--refresh")
        try:
            view.git._replace(config=repository.git.config)("read-tree", "-m", "-u", seen, files)
        except GitError as error:
            raise MergeFailed(error.cause) from error
    repository.git("read-tree", "-m", "-i", staged, index)
    if commit:
        repository.git.using(**repository.identity)(
            "update-ref", "-m", f"orbit merge {loop.name}", "HEAD", commit, head
        )
    repository.git.attempt("update-index", "-q", "--refresh")
    return Landed(commit, entangled)


def _last_in_common(repository: Repository, state: State, head: str) -> tuple[str, str]:
    """The user's commit and the loop's at which the two last agreed: the start, or an earlier merge."""
    earlier = state.merged
    if earlier and (not earlier.commit or repository.is_ancestor(earlier.commit, head)):
        return earlier.commit or state.loop.origin, earlier.tip
    return state.loop.origin, state.base


def _commit_tree(
    repository: Repository, origin: str, base: str, head: str, tip: str
) -> tuple[str, Sequence[str]]:
    """HEAD plus the agent's diff, less the files where it builds on what the user has not committed."""
    tree, conflicts = repository.merge_trees(base, head, tip)
    if not conflicts:
        return tree, ()
    uncommitted = {change.path for change in repository.changes(origin, base)}
    committed_since = {change.path for change in repository.changes(origin, head)}
    renames = [*repository.renames(base, tip), *repository.renames(base, head)]
    entangled: set[str] = set()
    for path in conflicts:
        names = {path}.union(*(pair for pair in renames if path in pair))
        if names & uncommitted and not names & committed_since:
            entangled |= names
    at_start = repository.files(base)
    tip = repository.overlay(tip, {path: at_start.get(path) for path in entangled})
    complaint = "Your commits and the loop's both change {}."
    return _merged(repository, base, head, tip, complaint), sorted(entangled)


def _require_room(repository: Repository, seen: str, files: str) -> None:
    """git overwrites ignored files without a word, and nothing could bring them back."""
    changes = repository.changes(seen, files)
    removed = {change.path for change in changes if not change.new}
    for added in (change.path for change in changes if not change.old):
        if in_the_way := sorted(set(_displaced_by(repository.root, added)) - removed):
            raise MergeFailed(
                f"The loop adds {added}, which would replace an ignored file of yours: {some(in_the_way)}.",
                "Move yours, and merge again.",
            )


def _displaced_by(root: Path, added: str) -> Iterator[str]:
    """The file at this path or where one of its folders must go, or else the files of a folder there."""
    for path in (*reversed(Path(added).parents), Path(added)):
        if (root / path).is_symlink() or (root / path).is_file():
            yield str(path)
            return
    for inner in (root / added).rglob("*"):
        if inner.is_symlink() or inner.is_file():
            yield str(inner.relative_to(root))


def _merged(repository: Repository, base: str, ours: str, theirs: str, complaint: str) -> str:
    tree, conflicts = repository.merge_trees(base, ours, theirs)
    if conflicts:
        raise MergeFailed(complaint.format(some(conflicts)))
    return tree


def _commit_through_hooks(repository: Repository, head: str, tree: str, message: str) -> str:
    """Commit in a scratch worktree, so that a hook that refuses leaves nothing behind."""
    as_user = repository.git._replace(config=("gc.auto=0", "maintenance.auto=false"))
    if not as_user.attempt("-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT"):
        as_user = as_user.using(**repository.identity)
    hooks = as_user("rev-parse", "--path-format=absolute", "--git-path", "hooks")
    has_hooks = any(not hook.name.endswith(".sample") for hook in Path(hooks).glob("*"))
    parent = head or repository.commit(repository.tree_of(""), "", "No commit yet")
    with tempfile.TemporaryDirectory(prefix="orbit-merge-") as folder:
        scratch = Path(folder) / repository.root.name
        repository.git("worktree", "add", "-q", "--detach", "--no-checkout", str(scratch), parent)
        try:
            with_files = ["-u"] if has_hooks else []  # only a hook needs them
            repository.git._replace(cwd=scratch)("read-tree", "--reset", *with_files, tree)
            for tools in ("node_modules", ".venv"):  # hooks often run what is installed there
                if (repository.root / tools).is_dir() and not os.path.lexists(scratch / tools):
                    (scratch / tools).symlink_to(repository.root / tools)
            git = as_user._replace(cwd=scratch, config=(*as_user.config, f"core.hooksPath={hooks}"))
            git("commit", "-q", "--cleanup=whitespace", "-F", "-", stdin=message)
            commit = git("rev-parse", "HEAD")
        except GitError as error:
            raise MergeFailed(
                f"The commit was refused:\n{tail(error.errors or 'a hook failed silently', 2000)}"
            ) from error
        finally:
            repository.git("worktree", "remove", "--force", str(scratch))
    return commit if head else repository.commit(repository.tree_of(commit), "", message)
