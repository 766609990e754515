"""Land a loop's work in the user's checkout as one commit.

Three trees are worked out before anything changes: the commit, the files and the index. Each takes the
agent's diff on top of what is there, so what was uncommitted or staged stays so.
"""

import os
import tempfile
from collections.abc import Callable, Sequence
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
    head_tree, base, tip = map(repository.tree_of, (head, state.base, state.tip))
    committed, entangled = _commit_tree(repository, state, base, head_tree, tip)

    with mirror(repository) as view:
        staged = view.git("write-tree")
        seen, _ = working_tree(view, loop)
        files = _merged(
            repository, base, seen, tip, "Your uncommitted changes to {} conflict with the loop's."
        )
        if head != state.loop.origin:
            verify(repository.commit(files, head, "The merged files"))
        commit = _commit_through_hooks(repository, head, committed, message) if committed != head_tree else ""
        final = repository.tree_of(commit) if commit else head_tree
        files = _merged(
            repository, committed, files, final, "A hook rewrote {}, which you have also changed."
        )
        index = _merged(
            repository, head_tree, staged, final, "Your staged changes to {} conflict with the loop's."
        )

        added = (change.path for change in repository.changes(seen, files) if not change.old)
        if in_the_way := [path for path in added if (repository.root / path).is_file()]:
            raise MergeFailed(
                f"The loop adds {some(in_the_way)}, which you have as an ignored file.", "Move yours."
            )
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


def _commit_tree(
    repository: Repository, state: State, base: str, head: str, tip: str
) -> tuple[str, Sequence[str]]:
    """HEAD plus the agent's diff, less the files where that diff builds on what the user has not committed."""
    tree, conflicts = repository.merge_trees(base, head, tip)
    if not conflicts:
        return tree, ()
    origin = repository.tree_of(state.loop.origin)
    uncommitted = {change.path: change.new for change in repository.changes(origin, base)}
    committed_since = {change.path for change in repository.changes(origin, head)}
    entangled = [path for path in conflicts if path in uncommitted and path not in committed_since]
    tip = repository.overlay(tip, {path: uncommitted[path] for path in entangled})
    return _merged(repository, base, head, tip, "Your commits and the loop's both change {}."), entangled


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
            repository.git._replace(cwd=scratch)("read-tree", "--reset", *["-u"] * has_hooks, tree)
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
