"""A loop's branch and the refs that keep everything else that it made."""

from pathlib import Path
from typing import NamedTuple

from orbit_loop.core.errors import RepositoryError
from orbit_loop.process import disk
from orbit_loop.workspace.git import GitError
from orbit_loop.workspace.repository import Repository
from orbit_loop.workspace.worktree import Worktree

KEPT_WORKTREES = 3
KEY_TRAILER = "Orbit-Key"


class Branch(NamedTuple):
    repository: Repository
    loop: str
    home: Path

    @property
    def name(self) -> str:
        return f"orbit/{self.loop}"

    @property
    def ref(self) -> str:
        return f"refs/heads/{self.name}"

    @property
    def private_refs(self) -> str:
        return f"refs/orbit/{self.loop}"

    def tip(self) -> str:
        return self.repository.commit_at(self.ref)

    def require_room(self) -> None:
        if self.repository.commit_at("refs/heads/orbit"):
            raise RepositoryError(
                "A branch named orbit leaves no room for orbit/NAME.",
                "Rename it: git branch -m orbit NEW_NAME",
            )

    def require_free(self) -> None:
        if self.repository.is_checked_out(self.name):
            cause = f"{self.name} is checked out, so a new commit on it would change your checkout."
            raise RepositoryError(
                cause, f"Switch to another branch (git switch -), then: orbit run {self.loop}"
            )

    def move(self, commit: str, expected: str) -> bool:
        """Move the branch to `commit`. Return False if it is no longer at `expected`."""
        self.require_free()
        try:
            self.repository.set_ref(self.ref, commit, expected)
        except GitError:
            if self.tip() == expected:
                raise
            return False
        return True

    def is_reachable_elsewhere(self, commit: str) -> bool:
        """Whether a ref that is not Orbit's reaches the commit, or HEAD does outside a bisect."""
        repository = self.repository
        refs = repository.git.attempt("for-each-ref", "--format=%(refname)", "--contains", commit) or ""
        for ref in refs.split():
            if ref != self.ref and not ref.startswith(("refs/orbit/", "refs/bisect/")):
                return True
        return not repository.is_bisecting and repository.is_ancestor(commit, "HEAD")

    def landed(self, key: str, since: str) -> str:
        """Return the commit after `since` that carries this idempotency key, or an empty string."""
        query = ("rev-list", "-1", "--fixed-strings", f"--grep={KEY_TRAILER}: {key}", f"{since}..{self.ref}")
        return self.repository.git.attempt(*query) or ""

    def hold(self, label: str, commit: str) -> str:
        """Keep a commit from git's garbage collection."""
        self.repository.set_ref(f"{self.private_refs}/{label}", commit)
        return f"{self.private_refs}/{label}"

    def keep(self, label: str, commit: str) -> str:
        """Keep failed or rejected work for inspection. Return where it is."""
        ref = self.hold(f"kept/{label}", commit)
        kept = Worktree(self.repository, self.home / "kept" / label, self.name, {})
        kept.remove()
        kept.reset(commit)
        oldest_first = sorted(kept.folder.parent.iterdir(), key=lambda path: path.stat().st_mtime_ns)
        for folder in oldest_first[:-KEPT_WORKTREES]:
            disk.remove(folder)
        return f"{ref} and {kept.path}"

    def clear_stale_locks(self) -> None:
        """Remove the lock files that a killed git left. The caller must hold the loop's lock."""
        common = self.repository.common_dir
        locks = [common / f"{self.ref}.lock", *(common / self.private_refs).rglob("*.lock")]
        for lock in (*locks, *self.home.glob("*/*index.lock")):
            lock.unlink(missing_ok=True)

    def delete(self) -> None:
        self.require_free()
        git = self.repository.git
        commands = git("for-each-ref", "--format=delete %(refname)", self.ref, f"{self.private_refs}/")
        if commands:
            git("update-ref", "--stdin", stdin=commands + "\n")
