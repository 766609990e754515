"""A journal's copy on the git remote: one ref, with a commit for each batch of events.

The batch is the commit's message. Its first parent is the batch before it; the others carry the loop's
commits.
"""

import subprocess
from collections.abc import Iterable
from contextlib import suppress

import msgspec
from msgspec import Struct

from orbit_loop.core.errors import RemoteError
from orbit_loop.core.text import one_line
from orbit_loop.process.secrets import mask
from orbit_loop.workspace.repository import Repository

CLIENT = "client"  # as the writer of a batch
_TIMEOUT_SECONDS = 600


class Ticket(Struct):
    """All that Temporal is told of a loop."""

    url: str
    project: str
    loop: str
    loop_id: str
    submission: str  # an id, which is new each time that the loop is submitted


class Submission(Struct):
    """The goal and the settings, from the same sources as they have on the client."""

    folder: str
    goal_file: str
    files: dict[str, str]
    executable: list[str]
    flags: dict[str, tuple[str, ...]]
    environment: dict[str, str]


class Batch(Struct, omit_defaults=True):
    after: int  # events of the journal that come before these
    events: list[str]
    writer: str
    branch: str
    submission: Submission | None = msgspec.field(default=None, name="order")
    finished: str = ""  # the id of the submission that this batch ends

    @property
    def end(self) -> int:
        return self.after + len(self.events)


def events_of(batches: Iterable[Batch]) -> list[str]:
    return [event for batch in batches for event in batch.events]


class Unreachable(RemoteError):
    """A fetch or a push failed."""


class SharedLog:
    def __init__(self, repository: Repository, ticket: Ticket) -> None:
        self._repository = repository
        self._url = ticket.url
        self._ref = f"refs/orbit/{ticket.loop}/log-{ticket.loop_id}"
        self._git = repository.git.using(GIT_TERMINAL_PROMPT="0", **repository.identity)
        self.head = ""

    def fetch(self) -> list[Batch]:
        """Return the batches that are new since the last call."""
        before = self.head
        refspec = f"+{self._ref}:{self._ref}"
        try:
            self._remote("fetch", "-q", "--no-tags", "--no-write-fetch-head", "--", self._url, refspec)
        except Unreachable as error:
            if "couldn't find remote ref" not in error.cause:
                raise
            return []
        self.head = self._repository.commit_at(self._ref)
        span = self.head
        if before:
            span = f"{before}..{self.head}"
        messages = self._git.start(
            "log", "-z", "--first-parent", "--reverse", "--no-show-signature", "--format=%B", span
        ).fields()
        return [msgspec.json.decode(message, type=Batch) for message in messages if message.startswith("{")]

    def append(self, batch: Batch, commits: Iterable[str]) -> None:
        """Push a batch. Raise Unreachable if that fails, as it does when another writer appended first."""
        empty = self._repository.tree_of("")
        previous = self.head or self._repository.commit(empty, "", "The start of an Orbit log")
        parents = [previous]
        for commit in commits:
            if commit and commit not in parents:
                parents.append(commit)
        arguments = ["commit-tree", "--no-gpg-sign"]
        for parent in parents:
            arguments += ["-p", parent]
        head = self._git(*arguments, empty, stdin=msgspec.json.encode(batch).decode())
        self._remote("push", "-q", "--no-follow-tags", "--", self._url, f"{head}:{self._ref}")
        self.head = head

    def _remote(self, *arguments: str) -> None:
        with self._git.using(LC_ALL="C").start(*arguments).process as process:
            errors = b"it did not answer"
            with suppress(subprocess.TimeoutExpired):
                errors = process.communicate(timeout=_TIMEOUT_SECONDS)[1]
            if process.returncode != 0:
                process.kill()
                cause = one_line(mask(errors.decode(errors="replace")), 400)
                raise Unreachable(f"git {arguments[0]} failed: {cause}")
