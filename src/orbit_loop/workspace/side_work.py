"""Work that an agent left in a stash or on another branch. It would be lost with the worktree's `.git`.

That folder is only read as files here, since its config may name commands.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from orbit_loop.process import disk
from orbit_loop.workspace.git import Git, GitError
from orbit_loop.workspace.git_folder import with_objects_of
from orbit_loop.workspace.names import safe_name
from orbit_loop.workspace.tree import Tree

_MAX_REFS = 20


def side_patches(tree: Tree, tip: str) -> dict[str, bytes]:
    """Return a patch, by file name, for each stash or branch whose work the files lack."""
    git_dir = tree.path / ".git"
    if git_dir.is_symlink():
        return {}
    git = with_objects_of(tree.git, git_dir)
    patches = {}
    for name, commit in _unmerged(git, git_dir, tip)[:_MAX_REFS]:
        with suppress(GitError):  # the agent has pruned it
            patch = _patch_of(git, name, commit, tip)
            if patch and not _is_applied(git, patch):
                patches[f"{safe_name(name)}-{commit[:7]}.patch"] = patch
    return patches


def _unmerged(git: Git, git_dir: Path, tip: str) -> list[tuple[str, str]]:
    branches = dict(_branches(git_dir))
    head = _text(git_dir / "HEAD").strip()
    head = branches.get(head.removeprefix("ref: refs/heads/"), head)
    others = [(name, commit) for name, commit in branches.items() if commit not in (head, tip)]
    if not re.fullmatch("[0-9a-f]+", head):
        head = tip
    stashes = re.findall(r"(?m)^[0-9a-f]+ ([0-9a-f]+) ", _text(git_dir / "logs/refs/stash"))
    unmerged = [("stash", commit) for commit in stashes]
    for name, commit in others:
        if git.attempt("merge-base", "--is-ancestor", commit, head) is None:
            unmerged.append((f"branch-{name}", commit))
    return unmerged


def _branches(git_dir: Path) -> Iterator[tuple[str, str]]:
    for commit, name in re.findall(r"(?m)^([0-9a-f]+) refs/heads/(.+)$", _text(git_dir / "packed-refs")):
        yield name, commit
    heads = git_dir / "refs/heads"
    for file in heads.rglob("*"):
        commit = _text(file).strip()
        if re.fullmatch("[0-9a-f]+", commit):
            yield str(file.relative_to(heads)), commit


def _patch_of(git: Git, name: str, commit: str, tip: str) -> bytes:
    if name != "stash":
        return _patch(git, f"{tip}...{commit}")
    patch = _patch(git, f"{commit}^1", commit)
    if git.attempt("rev-parse", "--verify", "-q", f"{commit}^3"):  # a stash's untracked files
        patch += _patch(git, git("mktree"), f"{commit}^3")
    return patch


def _patch(git: Git, *revisions: str) -> bytes:
    options = (
        "--binary",
        "--no-color",
        "--no-ext-diff",
        "--no-textconv",
        "--src-prefix=a/",
        "--dst-prefix=b/",
    )
    return git.start("diff", *options, *revisions, "--").output()


def _is_applied(git: Git, patch: bytes) -> bool:
    try:
        git.start("apply", "--reverse", "--check").output(patch)
    except GitError:
        return False
    return True


def _text(file: Path) -> str:
    return os.fsdecode(disk.read_regular(file))
