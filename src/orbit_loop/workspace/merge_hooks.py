"""Make a merge's commit as `git commit` would: with the user's hooks, editor and signature.

The hooks run in a scratch copy that is on the user's branch and has their config, refs and untracked files,
so one that refuses leaves nothing behind.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from orbit_loop.core.text import plain, tail
from orbit_loop.process import disk
from orbit_loop.workspace.build_artifacts import CACHES
from orbit_loop.workspace.filters import filter_settings
from orbit_loop.workspace.git import GitError, scrubbed_environment
from orbit_loop.workspace.git_folder import borrowing_files, with_objects_of, write_git_folder
from orbit_loop.workspace.loops import LOOPS_FOLDER, Loop
from orbit_loop.workspace.merge import Merge, MergeFailed
from orbit_loop.workspace.repository import Repository
from orbit_loop.workspace.worktree import Worktree

_BEFORE_THE_COMMIT = ("pre-commit", "prepare-commit-msg", "commit-msg")
# These describe the checkout itself, and would be wrong for a copy.
_NOT_COPIED = (
    "include. includeif. extensions. index. core.worktree core.bare core.repositoryformatversion core.sparse"
    " core.splitindex core.fsmonitor core.hookspath"
).split()

# Takes a command, its working folder and the folder that it may write. Returns the exit code and output.
Run = Callable[[Sequence[str], Path, Path | None], tuple[int | None, str]]


class CommitDraft(NamedTuple):
    tree: str
    message: str


def run_attended(argv: Sequence[str], cwd: Path, _writable: Path | None = None) -> tuple[int | None, str]:
    """Run a command unconfined, and on the terminal if there is one, since a person asked for it."""
    if sys.stdin.isatty():
        return subprocess.run(argv, cwd=cwd, env=scrubbed_environment()).returncode, ""
    ended = subprocess.run(
        argv, cwd=cwd, env=scrubbed_environment(), stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    return ended.returncode, ended.stdout.decode(errors="replace")


def through_hooks(loop: Loop, merge: Merge, message: str, run: Run, *, edit: bool) -> CommitDraft:
    """Return the tree and the message as the hooks and the editor leave them."""
    repository = loop.repository
    hooks = _hooks_folder(loop.repository)
    if not edit and not any(os.access(hooks / name, os.X_OK) for name in _BEFORE_THE_COMMIT):
        return CommitDraft(merge.after.commit, repository.git("stripspace", stdin=message) + "\n")
    disk.remove(loop.home / "merge")
    scratch = Worktree(repository, loop.home / "merge", "merge", {})
    try:
        proposed = repository.commit(merge.after.commit, merge.head, "For the hooks")
        scratch.reset(proposed)
        head_file = _imitate_checkout(scratch, merge.head, hooks)
        (scratch.path / ".git/MESSAGE").write_bytes(os.fsencode(message))
        option = "--edit" if edit else "--cleanup=whitespace"
        argv = ["git", "commit", "--quiet", "--no-gpg-sign", "--file=.git/MESSAGE", option]
        code, output = run(argv, scratch.path, scratch.path)
        if code != 0 and run(["git", "diff", "--quiet"], scratch.path, scratch.path)[0] == 1:
            # A formatter fixes the files and fails, and a person would add them and commit again.
            run(["git", "add", "--update"], scratch.path, scratch.path)
            code, output = run(argv, scratch.path, scratch.path)
        commit = disk.read_regular(head_file).decode(errors="replace").strip()
        if code != 0 or not re.fullmatch("[0-9a-f]+", commit):
            raise MergeFailed(f"The commit was refused.\n{tail(plain(output), 2000)}".strip())
        return _take_commit(repository, scratch.path / ".git", commit, proposed)
    finally:
        scratch.remove()


def make_commit(repository: Repository, head: str, draft: CommitDraft, *, attended: bool) -> str:
    git = repository.git
    if not repository.committer:
        git = git.using(**repository.identity)
    arguments = ["commit-tree", draft.tree]
    if head:
        arguments += ["-p", head]
    if git.attempt("config", "--type=bool", "commit.gpgSign") != "true":
        return git(*arguments, stdin=draft.message)
    try:
        if not attended:
            return git(*arguments, "-S", stdin=draft.message)
        # Git runs in this terminal's session, where the signer can ask for a passphrase.
        argv = ["git", *arguments, "-S", "-m", draft.message]
        signed = subprocess.run(argv, cwd=git.cwd, env=git.env, capture_output=True)
        if signed.returncode:
            raise GitError(arguments, signed.returncode, signed.stdout, signed.stderr)
    except GitError as error:
        raise MergeFailed(
            f"The commit could not be signed: {tail(error.errors, 500)}",
            "If the key needs a passphrase, run `orbit merge` in a terminal.",
        ) from error
    return signed.stdout.decode().strip()


def after_commit(repository: Repository, run: Run) -> None:
    """Run the post-commit hook. As in git, its exit code is ignored."""
    if os.access(_hooks_folder(repository) / "post-commit", os.X_OK):
        run(["git", "hook", "run", "post-commit"], repository.root, None)


def _hooks_folder(repository: Repository) -> Path:
    as_user = repository.git._replace(config=())
    return Path(as_user("rev-parse", "--path-format=absolute", "--git-path", "hooks"))


def _imitate_checkout(scratch: Worktree, head: str, hooks: Path) -> Path:
    """Give the scratch copy the user's config and hooks. Return the file that will name its commit."""
    repository = scratch.repository
    git_dir = scratch.path / ".git"
    settings = repository.user_settings()
    settings += [
        (name, value) for name, value in repository.config if not name.startswith(tuple(_NOT_COPIED))
    ]
    settings += filter_settings(repository).items()
    settings += [("core.hookspath", str(git_dir / "hooks")), ("gc.auto", "0"), ("maintenance.auto", "false")]
    contents = borrowing_files(repository, settings)
    branch = repository.current_branch()
    if branch:
        contents["HEAD"] = f"ref: refs/heads/{branch}\n"
        head_file = git_dir / "refs/heads" / branch
    else:
        contents["HEAD"] = f"{head}\n"
        head_file = git_dir / "HEAD"
    excluded = [contents.get("info/exclude", "")]
    for path in _link_untracked_files(scratch):
        excluded.append("/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path))
    contents["info/exclude"] = "\n".join(excluded)
    write_git_folder(git_dir, contents)
    shutil.copy2(scratch.tree.index, git_dir / "index")
    _link_hooks(hooks, git_dir / "hooks")
    return head_file


def _link_hooks(hooks: Path, target: Path) -> None:
    target.mkdir()
    for hook in hooks.glob("*"):
        own = target / hook.name
        if hook.name in _BEFORE_THE_COMMIT and os.access(hook, os.X_OK):
            # Not a link, because a hook finds its helpers by its own path.
            own.write_text(f'#!/bin/sh\nexec {shlex.quote(str(hook))} "$@"\n')
            own.chmod(0o755)
        elif not hook.name.startswith(("post-", "reference-")):  # those hooks are for the real commit
            own.symlink_to(hook)


def _link_untracked_files(scratch: Worktree) -> list[str]:
    """Hooks use what no commit has, such as node_modules or a config file."""
    repository = scratch.repository
    linked = []
    listing = ("ls-files", "-z", "--others", "--exclude-standard")
    ignored = repository.git.start(*listing, "--ignored", "--directory").fields()
    untracked = repository.git.start(*listing).fields()
    for entry in ignored + untracked:
        path = entry.rstrip("/")
        link = disk.inside(scratch.path, path)
        is_wanted = os.path.basename(path) not in CACHES and not path.startswith(LOOPS_FOLDER)
        if link and is_wanted and not os.path.lexists(link):
            with suppress(FileExistsError, NotADirectoryError):  # the merge puts a file where its folder is
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(repository.root / path)
                linked.append(path)
    return linked


def _take_commit(repository: Repository, git_dir: Path, commit: str, proposed: str) -> CommitDraft:
    """No git command runs in the scratch copy again, since a hook may have changed its config."""
    borrowing = with_objects_of(repository.git, git_dir)
    tree = borrowing("rev-parse", f"{commit}^{{tree}}")
    if tree != repository.tree_of(proposed):
        wanted = f"{tree}\n^{repository.tree_of(proposed)}\n".encode()
        pack = borrowing.start("pack-objects", "--quiet", "--revs", "--stdout").output(wanted)
        repository.git.start("unpack-objects", "-q").output(pack)
    return CommitDraft(tree, borrowing("cat-file", "commit", commit).partition("\n\n")[2] + "\n")
