"""One loop on a worker, in a process of its own: take it over, run the ordinary driver, publish the end.

The first line of stdin is the `Assignment`. After it come a person's events, and an empty line each second
for as long as the worker can reach Temporal.
"""

import os
import secrets
import sys
import threading
import time
from hashlib import sha256
from pathlib import Path

import msgspec

from orbit_loop.artifacts import files
from orbit_loop.config.settings import DECLARED
from orbit_loop.core import events as ev
from orbit_loop.core.errors import Refusal
from orbit_loop.core.state import State
from orbit_loop.core.takeover import write_off
from orbit_loop.core.values import AUTONOMY_LEVELS
from orbit_loop.fleet.publisher import Publisher, give_up
from orbit_loop.fleet.shared_log import CLIENT, Batch, SharedLog, Submission, Ticket, Unreachable
from orbit_loop.fleet.worker_input import Ceiling, WorkerInput
from orbit_loop.integrations import telemetry
from orbit_loop.journal import lock
from orbit_loop.journal.home import user_state
from orbit_loop.journal.store import Journal, add_bodies, add_unless_present
from orbit_loop.process import disk
from orbit_loop.recipes import recipe_for
from orbit_loop.runner.failures import record_failure
from orbit_loop.runner.job import Job
from orbit_loop.runner.observer import Observer
from orbit_loop.runner.start import run_loop
from orbit_loop.workspace.git import Git, scrubbed_environment
from orbit_loop.workspace.loops import PARTIES, Loop
from orbit_loop.workspace.names import safe_name
from orbit_loop.workspace.repository import Repository
from orbit_loop.workspace.repository_home import caches_of

LEASE_SECONDS = 8  # under the heartbeat timeout, so the agent is gone before a successor starts another


class _WithinCeiling(Observer):
    def __init__(self, ceiling: Ceiling) -> None:
        self._ceiling = ceiling

    def vet(self, job: Job) -> None:
        settings, ceiling = job.settings, self._ceiling
        if AUTONOMY_LEVELS.index(settings.autonomy) > AUTONOMY_LEVELS.index(ceiling.autonomy):
            raise Refusal(f"This worker allows no more than --autonomy {ceiling.autonomy}.")
        for path in settings.writable:
            resolved = (job.loop.repository.root / os.path.expanduser(path)).resolve()
            if not any(map(resolved.is_relative_to, ceiling.writable)):
                raise Refusal(f"This worker does not allow --writable {path}.")


class _Mailbox(Observer):
    """Appends a person's events from another thread, just as `orbit steer` does from another process."""

    def __init__(self, messages: list[str]) -> None:
        self._letters, self._renewed = messages, time.monotonic()
        self._journal: Path | None = None
        self._lock = threading.Lock()
        self.delivered = 0
        for task in (self._listen, self._hold_lease):
            threading.Thread(target=task, daemon=True).start()

    def open(self, journal: Path | None) -> None:
        with self._lock:
            self._journal = journal
            while journal and self.delivered < len(self._letters):
                letter = self._letters[self.delivered]
                # A successor's start forgets a request to stop, so that one is made again.
                add_unless_present(journal, letter, again=ev.StopRequested.__name__ in letter[:30])
                self.delivered += 1

    def _listen(self) -> None:
        for line in _STDIN:
            self._renewed = time.monotonic()
            if line.strip():
                self._letters.append(line.decode().strip())
                self.open(self._journal)
        give_up("The worker has ended.")

    def _hold_lease(self) -> None:
        while time.monotonic() - self._renewed < LEASE_SECONDS:
            time.sleep(0.2)
        give_up("The worker is cut off from Temporal.")


class _OpenWhenRunning(Observer):
    def __init__(self, mailbox: _Mailbox, loop: Loop) -> None:
        self._mailbox, self._loop = mailbox, loop

    def event(self, event: ev.Event, state: State) -> None:
        if isinstance(event, ev.RunStarted):  # which forgets an earlier request to stop
            self._mailbox.open(self._loop.journal_file)


def advance(assignment: WorkerInput) -> int:
    """Returns how many letters are in the shared log."""
    ticket, mailbox = assignment.ticket, _Mailbox(assignment.messages)
    repository = _clone(ticket)
    log = SharedLog(repository, ticket)
    batches = log.fetch()
    is_recalled = any(batch.writer == CLIENT and batch.finished == ticket.submission for batch in batches)
    if is_recalled or not batches:  # the client has taken the loop back, or its log was deleted
        return len(assignment.messages)
    order = next(batch.order for batch in reversed(batches) if batch.order)
    loop = Loop(
        repository,
        safe_name(ticket.loop),
        *(_within(repository, path) for path in (order.folder, order.goal_file)),
    )
    publisher = _take_over(loop, log, batches)
    if batches[-1].finished != ticket.submission:
        try:
            _lay_out(loop, order)
            observers = [_WithinCeiling(assignment.ceiling), publisher, _OpenWhenRunning(mailbox, loop)]
            if telemetry.is_wanted():
                observers.append(telemetry.Telemetry(lambda *_: None))
            run_loop(loop, order.flags, recipe_for, observers, is_created=True)
        except Exception as error:  # a retry would meet it again, so the loop stops and says why
            with loop.open_journal() as journal:
                record_failure(journal, error, prefix="On the worker: ")
    mailbox.open(loop.journal_file)
    mailbox.open(None)
    publisher.publish(loop.state(), finished=ticket.submission)
    if loop.state().done:
        for folder in (
            *map(loop.temp_folder, PARTIES),
            caches_of(repository),
            loop.home.parent,
            repository.root.parent,
        ):
            disk.remove(folder)
    return mailbox.delivered


def _clone(ticket: Ticket) -> Repository:
    place = sha256(f"{ticket.url} {ticket.loop} {ticket.loop_id}".encode()).hexdigest()[:16]
    root = user_state() / "fleet" / place / (Path(ticket.project).name.lstrip(".") or "project")
    root.mkdir(parents=True, exist_ok=True)
    Git(root, scrubbed_environment())("init", "-q")
    return Repository(root)


def _within(repository: Repository, relative: str) -> Path:
    path = (repository.root / relative).resolve()
    if not path.is_relative_to(repository.root) or ".git" in path.relative_to(repository.root).parts:
        raise Refusal(f"{relative} is not a path of the repository.")
    return path


def _take_over(loop: Loop, log: SharedLog, batches: list[Batch]) -> Publisher:
    """If the last batch is this worker's own, its journal and worktree are the better record, and stay."""
    last, name = batches[-1], loop.records / "writer"
    with lock.hold(loop.records):
        if last.writer != files.read(name):
            files.replace(name, "")
            for stale in loop.records.glob("journal.db*"):
                stale.unlink()
            add_bodies(loop.journal_file, 0, [body for batch in batches for body in batch.events])
            with Journal(loop.journal_file) as journal:
                if journal.state.call:
                    disk.remove(loop.home)
                for event in write_off(journal.state):
                    journal.append(event)
            loop.repository.set_ref(f"refs/heads/orbit/{loop.name}", last.branch)
            files.replace(name, secrets.token_hex(8))
        # The claim. From here on, no push of an earlier worker is a fast-forward.
        log.append(Batch(last.end, [], files.read(name), last.branch, finished=last.finished), ())
    return Publisher(loop, log, files.read(name), last.end)


def _lay_out(loop: Loop, order: Submission) -> None:
    """A checkout like the client's at the start, with its goal and its settings."""
    repository, base = loop.repository, loop.state().base
    repository.git("update-ref", "--no-deref", "HEAD", base)
    repository.git("read-tree", "--reset", "-u", base)
    (repository.root / "orbit.toml").unlink(missing_ok=True)
    for relative, text in order.files.items():
        path = _within(repository, relative)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        path.chmod(0o755 if relative in order.executable else 0o644)
    for declared in DECLARED.values():
        os.environ.pop(declared.name, None)
        if declared.name in order.environment:
            os.environ[declared.name] = order.environment[declared.name]


_STDIN = open(0, "rb", closefd=False)  # noqa: SIM115 - not sys.stdin, whose lock a reading thread would hold at exit

if __name__ == "__main__":
    try:
        print(advance(msgspec.json.decode(_STDIN.readline(), type=WorkerInput)), flush=True)
    except Unreachable as error:
        give_up(error.cause)
    sys.stderr.flush()
    os._exit(0)
