"""The user's repository. Nothing here touches their files, index, HEAD, stash or config."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from orbit_loop.core.errors import RepositoryError
from orbit_loop.workspace.git import Git, GitError, Running, scrubbed_environment

GITLINK = "160000"

_UNFINISHED = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


class Blob(NamedTuple):
    mode: str
    id: str

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")


class Change(NamedTuple):
    path: str
    old: Blob | None
    new: Blob | None


class Repository:
    def __init__(self, inside: Path) -> None:
        git = Git(inside, scrubbed_environment())
        try:
            found = git(
                "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir"
            )
        except GitError as error:
            if "not a git repository" not in error.errors:
                raise
            raise RepositoryError(
                f"{inside} is not in a git repository.", "Go to your project, or run: git init"
            ) from error
        self.root, self.git_dir, self.common_dir = map(Path, found.split("\n")[-3:])
        self.git = git._replace(cwd=self.root)

    @property
    def merge_folder(self) -> Path:
        """This folder exists while a merge is changing the checkout, and after a merge was killed."""
        return self.git_dir / "orbit" / ".merge"

    @property
    def is_bisecting(self) -> bool:
        return (self.git_dir / "BISECT_LOG").exists()

    def require_settled(self) -> None:
        for marker, operation in _UNFINISHED.items():
            if (self.git_dir / marker).exists():
                fix = (
                    f"Finish it with `git {operation} --continue`, or drop it with `git {operation} --abort`."
                )
                raise RepositoryError(f"A {operation} is in progress in {self.root}.", fix)
        if self.git("ls-files", "--unmerged"):
            raise RepositoryError(
                f"{self.root} has unresolved conflicts.", "Resolve those that `git status` lists."
            )

    def commit_at(self, revision: str) -> str:
        """Return the id of the commit that a revision names, or an empty string."""
        return (
            self.git.attempt("rev-parse", "--verify", "-q", "--end-of-options", f"{revision}^{{commit}}")
            or ""
        )

    def tree_of(self, commit: str) -> str:
        """Return the commit's tree, or the empty tree if there is no commit."""
        if not commit:
            return self.git("mktree")
        return self.git("rev-parse", f"{commit}^{{tree}}")

    def current_branch(self) -> str:
        return (self.git.attempt("symbolic-ref", "-q", "HEAD") or "").removeprefix("refs/heads/")

    def is_ancestor(self, commit: str, descendant: str) -> bool:
        return self.git.attempt("merge-base", "--is-ancestor", commit, descendant) is not None

    def is_checked_out(self, branch: str) -> bool:
        heads = [self.common_dir / "HEAD", *self.common_dir.glob("worktrees/*/HEAD")]
        return any(head.read_bytes().strip() == os.fsencode(f"ref: refs/heads/{branch}") for head in heads)

    @cached_property
    def config(self) -> list[tuple[str, str]]:
        """Every setting that holds here, in order. Sections and keys are in lower case."""
        entries = self.git._replace(config=()).start("config", "--list", "-z").fields()
        settings = []
        for entry in entries:
            name, separator, value = entry.partition("\n")
            if not separator:  # a key with no value
                value = "true"
            settings.append((name, value))
        return settings

    @cached_property
    def committer(self) -> tuple[str, str] | None:
        """The user's name and address, if git knows them."""
        known = self.git.attempt("-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT") or ""
        match = re.match("(.*) <(.*)>", known)
        if not match:
            return None
        return match[1], match[2]

    @cached_property
    def identity(self) -> dict[str, str]:
        name, email = self.committer or ("Orbit", "orbit@localhost")
        return {
            "GIT_AUTHOR_NAME": name,
            "GIT_AUTHOR_EMAIL": email,
            "GIT_COMMITTER_NAME": name,
            "GIT_COMMITTER_EMAIL": email,
        }

    def user_settings(self) -> list[tuple[str, str]]:
        """Return the identity as config settings, for a git directory that Orbit writes."""
        return [
            ("user.name", self.identity["GIT_AUTHOR_NAME"]),
            ("user.email", self.identity["GIT_AUTHOR_EMAIL"]),
        ]

    def commit(self, tree: str, parent: str, message: str, *, merging: str = "") -> str:
        return self.start_commit(tree, parent, message, merging=merging).text()

    def start_commit(self, tree: str, parent: str, message: str, *, merging: str = "") -> Running:
        arguments = ["commit-tree", "--no-gpg-sign"]
        for each in filter(None, (parent, merging)):
            arguments += ["-p", each]
        return self.git.using(**self.identity).start(*arguments, "-m", message, tree)

    def set_ref(self, ref: str, commit: str, expected: str | None = None) -> None:
        """Point a ref at a commit.

        With `expected`, the ref must be at that commit now. An empty string means that it must not
        exist.
        """
        arguments = ["update-ref", ref, commit]
        if expected is not None:
            arguments.append(expected)
        git = self.git.using(**self.identity)
        git(*arguments)

    def changes(self, old: str, new: str) -> list[Change]:
        fields = self.git.start(
            "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", old, new
        ).fields()
        changes = []
        for header, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old_id, new_id, status = header[1:].split()
            before = None if status == "A" else Blob(old_mode, old_id)
            after = None if status == "D" else Blob(new_mode, new_id)
            changes.append(Change(path, before, after))
        return changes

    def renames(self, old: str, new: str) -> list[tuple[str, str]]:
        """Return the old and the new path of each renamed file."""
        options = ("-r", "-z", "-M", "--diff-filter=R", "--name-status")
        fields = self.git.start("diff-tree", *options, old, new).fields()
        return list(zip(fields[1::3], fields[2::3], strict=True))

    def files(self, commit: str) -> dict[str, Blob]:
        blobs = {}
        for entry in self.git.start("ls-tree", "-r", "-z", commit).fields():
            header, _, path = entry.partition("\t")
            mode, _type, blob_id = header.split()
            blobs[path] = Blob(mode, blob_id)
        return blobs

    def texts(self, blobs: Iterable[Blob | None], limit: int) -> dict[str, str]:
        """Return the contents of files by blob id, without those over `limit` bytes."""
        ids = "".join({f"{blob.id}\n" for blob in blobs if blob and blob.is_file})
        sizes = self.git("cat-file", "--batch-check=%(objectname) %(objectsize)", stdin=ids).split()
        wanted = {
            id: int(size) for id, size in zip(sizes[::2], sizes[1::2], strict=True) if int(size) <= limit
        }
        output = self.git.start("cat-file", "--batch=").output("".join(f"{id}\n" for id in wanted).encode())
        texts = {}
        offset = 0
        for id, size in wanted.items():
            texts[id] = output[offset + 1 : offset + 1 + size].decode("utf-8-sig", errors="replace")
            offset += size + 2
        return texts

    def store(self, text: str, mode: str = "100644") -> Blob:
        return Blob(mode, self.git("hash-object", "-w", "--stdin", stdin=text))

    @contextmanager
    def scratch_index(self) -> Iterator[Git]:
        import tempfile  # at the top, this would add about 4 ms to every `orbit status`

        with tempfile.TemporaryDirectory(prefix="orbit-index-") as folder:
            yield self.git.using(GIT_INDEX_FILE=Path(folder) / "index")

    def overlay(self, tree: str, blobs: Mapping[str, Blob | None]) -> str:
        """Return `tree` with these paths replaced or, for None, removed."""
        absent = Blob("0", "0" * len(tree))
        removals_first = sorted(blobs.items(), key=lambda entry: entry[1] is not None)
        lines = []
        for path, blob in removals_first:
            mode, blob_id = blob or absent
            lines.append(f"{mode} {blob_id}\t{path}\0")
        with self.scratch_index() as git:
            git("read-tree", tree)
            git("update-index", "-z", "--replace", "--index-info", stdin="".join(lines))
            return git("write-tree")

    def merge_trees(self, base: str, ours: str, theirs: str) -> tuple[str, Sequence[str]]:
        """Do a three-way merge that touches no file. Return the tree and the paths in conflict."""
        if base == ours:
            return theirs, ()
        if theirs in (base, ours):
            return ours, ()
        root = self.commit(base, "", "base")  # `merge-tree` learnt to take trees only in git 2.45
        sides = [self.commit(tree, root, "side") for tree in (ours, theirs)]
        try:
            output = self.git("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", *sides)
        except GitError as error:
            if error.code != 1:
                raise
            output = os.fsdecode(error.output)
        tree, *conflicts = filter(None, output.split("\0"))
        return tree, tuple(conflicts)

    def diff(self, old: str, new: str, *options: str, paths: Sequence[str] = (), limit: int = -1) -> str:
        """Return a patch, cut after `limit` bytes. None of the user's diff drivers run."""
        command = ["diff", "--no-color", "--no-ext-diff", "--no-textconv", "-M", *options]
        command += [old, new, "--", *paths]
        with self.git.using(GIT_LITERAL_PATHSPECS="1").start(*command).process as process:
            assert process.stdout
            patch = process.stdout.read(limit)
            process.kill()
        return patch.decode(errors="replace")
