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
        """False if the branch is no longer at `expected`."""
        self.require_free()
        try:
            self.repository.set_ref(self.ref, commit, expected)
        except GitError:
            if self.tip() == expected:
                raise
            return False
        return True

    def is_reachable_elsewhere(self, commit: str) -> bool:
        """From a ref that is not Orbit's, or from a HEAD that no bisect is about to move."""
        repository = self.repository
        refs = (
            repository.git.attempt("for-each-ref", "--format=%(refname)", "--contains", commit) or ""
        ).split()
        if any(ref != self.ref and not ref.startswith(("refs/orbit/", "refs/bisect/")) for ref in refs):
            return True
        return not repository.is_bisecting and repository.is_ancestor(commit, "HEAD")

    def landed(self, key: str, since: str) -> str:
        """The commit after `since` that carries this idempotency key, if there is one."""
        query = ("rev-list", "-1", "--fixed-strings", f"--grep={KEY_TRAILER}: {key}", f"{since}..{self.ref}")
        return self.repository.git.attempt(*query) or ""

    def hold(self, label: str, commit: str) -> str:
        """Keep a commit from git's garbage collection."""
        self.repository.set_ref(f"{self.private_refs}/{label}", commit)
        return f"{self.private_refs}/{label}"

    def keep(self, label: str, commit: str) -> str:
        """Keep failed or rejected work for inspection. Returns where it is."""
        ref = self.hold(f"kept/{label}", commit)
        kept = Worktree(self.repository, self.home / "kept" / label, self.name, {})
        kept.remove()
        kept.reset(commit)
        for old in sorted(kept.folder.parent.iterdir(), key=lambda path: path.stat().st_mtime_ns)[
            :-KEPT_WORKTREES
        ]:
            disk.remove(old)
        return f"{ref} and {kept.path}"

    def clear_stale_locks(self) -> None:
        """Only for the holder of the loop's lock: these are left by a git that was killed."""
        common = self.repository.common_dir
        locks = [common / f"{self.ref}.lock", *(common / self.private_refs).rglob("*.lock")]
        for lock in (*locks, *self.home.glob("*/*index.lock")):
            lock.unlink(missing_ok=True)

    def delete(self) -> None:
        self.require_free()
        refs = self.repository.git(
            "for-each-ref", "--format=delete %(refname)", self.ref, f"{self.private_refs}/"
        )
        self.repository.git("update-ref", "--stdin", stdin=refs and refs + "\n")
