"""One loop on a worker, in a process of its own: take it over, run the ordinary driver, publish the end.

The first line of stdin is the `WorkerInput`. After it come the user's events, and an empty line each second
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
from orbit_loop.fleet.shared_log import CLIENT, Batch, SharedLog, Submission, Ticket, Unreachable, events_of
from orbit_loop.fleet.worker_input import Ceiling, WorkerInput
from orbit_loop.integrations import telemetry
from orbit_loop.journal import lock
from orbit_loop.journal.home import user_state
from orbit_loop.journal.store import Journal, add_bodies, add_unless_present
from orbit_loop.process import disk
from orbit_loop.recipes import recipe_for
from orbit_loop.runner.failures import record_failure
from orbit_loop.runner.job import CONFIG_FILE, Job
from orbit_loop.runner.observer import Observer
from orbit_loop.runner.start import run_loop
from orbit_loop.workspace.git import Git, scrubbed_environment
from orbit_loop.workspace.loops import PARTIES, Loop
from orbit_loop.workspace.names import safe_name
from orbit_loop.workspace.repository import Repository
from orbit_loop.workspace.repository_home import caches_of

LEASE_SECONDS = 8  # under the heartbeat timeout, so the agent is gone before a successor starts another

# This is not sys.stdin, whose lock the reading thread would hold at exit.
_STDIN = open(0, "rb", closefd=False)  # noqa: SIM115


class _WithinCeiling(Observer):
    def __init__(self, ceiling: Ceiling) -> None:
        self._ceiling = ceiling

    def vet(self, job: Job) -> None:
        settings, ceiling = job.settings, self._ceiling
        if AUTONOMY_LEVELS.index(settings.autonomy) > AUTONOMY_LEVELS.index(ceiling.autonomy):
            raise Refusal(f"This worker allows no more than --autonomy {ceiling.autonomy}.")
        for path in settings.writable:
            resolved = (job.loop.repository.root / os.path.expanduser(path)).resolve()
            if not any(resolved.is_relative_to(allowed) for allowed in ceiling.writable):
                raise Refusal(f"This worker does not allow --writable {path}.")


class _MessageReceiver(Observer):
    """Appends the user's events from another thread, just as `orbit steer` does from another process."""

    def __init__(self, messages: list[str]) -> None:
        self._messages = messages
        self._renewed = time.monotonic()
        self._journal: Path | None = None
        self._lock = threading.Lock()
        self.delivered = 0
        for task in (self._listen, self._watch_lease):
            threading.Thread(target=task, daemon=True).start()

    def deliver_to(self, journal: Path | None) -> None:
        """Append the messages so far, and later ones as they arrive. With None, hold them back."""
        with self._lock:
            self._journal = journal
            while journal and self.delivered < len(self._messages):
                message = self._messages[self.delivered]
                # A successor's start forgets a request to stop, so that one is made again.
                is_stop_request = ev.StopRequested.__name__ in message[:30]
                add_unless_present(journal, message, again=is_stop_request)
                self.delivered += 1

    def _listen(self) -> None:
        for line in _STDIN:
            self._renewed = time.monotonic()
            if line.strip():
                self._messages.append(line.decode().strip())
                self.deliver_to(self._journal)
        give_up("The worker has ended.")

    def _watch_lease(self) -> None:
        while time.monotonic() - self._renewed < LEASE_SECONDS:
            time.sleep(0.2)
        give_up("The worker is cut off from Temporal.")


class _DeliverOnceRunning(Observer):
    def __init__(self, receiver: _MessageReceiver, loop: Loop) -> None:
        self._receiver = receiver
        self._loop = loop

    def event(self, event: ev.Event, state: State) -> None:
        if isinstance(event, ev.RunStarted):  # which forgets an earlier request to stop
            self._receiver.deliver_to(self._loop.journal_file)


def advance(worker_input: WorkerInput) -> int:
    """Run the loop until it stops. Return how many of the user's messages are in the shared log."""
    ticket = worker_input.ticket
    receiver = _MessageReceiver(worker_input.messages)
    repository = _clone(ticket)
    log = SharedLog(repository, ticket)
    batches = log.fetch()
    is_taken_back = any(batch.writer == CLIENT and batch.finished == ticket.submission for batch in batches)
    if is_taken_back or not batches:  # there are none if the log was deleted
        return len(worker_input.messages)
    submission = next(batch.submission for batch in reversed(batches) if batch.submission)
    folder = _within(repository, submission.folder)
    goal_file = _within(repository, submission.goal_file)
    loop = Loop(repository, safe_name(ticket.loop), folder, goal_file)
    publisher = _take_over(loop, log, batches)
    if batches[-1].finished != ticket.submission:
        observers = [_WithinCeiling(worker_input.ceiling), publisher, _DeliverOnceRunning(receiver, loop)]
        _run(loop, submission, observers)
    receiver.deliver_to(loop.journal_file)
    receiver.deliver_to(None)  # a message from now on would miss the last batch
    publisher.publish(loop.state(), finished=ticket.submission)
    if loop.state().done:
        _remove_files(loop)
    return receiver.delivered


def _run(loop: Loop, submission: Submission, observers: list[Observer]) -> None:
    try:
        _set_up_checkout(loop, submission)
        if telemetry.is_wanted():
            observers = [*observers, telemetry.Telemetry(lambda *_: None)]
        run_loop(loop, submission.flags, recipe_for, observers, is_created=True)
    except Exception as error:  # a retry would meet it again, so the loop stops and says why
        with loop.open_journal() as journal:
            record_failure(journal, error, prefix="On the worker: ")


def _remove_files(loop: Loop) -> None:
    folders = [loop.temp_folder(party) for party in PARTIES]
    folders += [caches_of(loop.repository), loop.home.parent, loop.repository.root.parent]
    for folder in folders:
        disk.remove(folder)


def _clone(ticket: Ticket) -> Repository:
    digest = sha256(f"{ticket.url} {ticket.loop} {ticket.loop_id}".encode()).hexdigest()[:16]
    name = Path(ticket.project).name.lstrip(".") or "project"
    root = user_state() / "fleet" / digest / name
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
    last = batches[-1]
    writer_file = loop.records / "writer"
    with lock.hold(loop.records):
        if last.writer != files.read(writer_file):
            files.replace(writer_file, "")
            _restore_from_log(loop, batches)
            files.replace(writer_file, secrets.token_hex(8))
        writer = files.read(writer_file)
        # This empty batch claims the loop. From here on, no push of an earlier worker is a fast-forward.
        log.append(Batch(last.end, [], writer, last.branch, finished=last.finished), ())
    return Publisher(loop, log, writer, last.end)


def _restore_from_log(loop: Loop, batches: list[Batch]) -> None:
    for stale in loop.records.glob("journal.db*"):
        stale.unlink()
    add_bodies(loop.journal_file, 0, events_of(batches))
    with Journal(loop.journal_file) as journal:
        if journal.state.call:
            disk.remove(loop.home)
        for event in write_off(journal.state):
            journal.append(event)
    loop.repository.set_ref(f"refs/heads/orbit/{loop.name}", batches[-1].branch)


def _set_up_checkout(loop: Loop, submission: Submission) -> None:
    """Make a checkout like the client's at the start, with its goal and its settings."""
    repository = loop.repository
    base = loop.state().base
    repository.git("update-ref", "--no-deref", "HEAD", base)
    repository.git("read-tree", "--reset", "-u", base)
    (repository.root / CONFIG_FILE).unlink(missing_ok=True)
    for relative, text in submission.files.items():
        path = _within(repository, relative)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        mode = 0o755 if relative in submission.executable else 0o644
        path.chmod(mode)
    for declared in DECLARED.values():
        os.environ.pop(declared.name, None)
        if declared.name in submission.environment:
            os.environ[declared.name] = submission.environment[declared.name]


def main() -> None:
    worker_input = msgspec.json.decode(_STDIN.readline(), type=WorkerInput)
    try:
        delivered = advance(worker_input)
    except Unreachable as error:
        give_up(error.cause)
    print(delivered, flush=True)
    sys.stderr.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
