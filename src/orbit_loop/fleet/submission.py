"""Hand a loop to the workers: put its journal, its commits and its goal on the remote."""

import os
import re
import secrets
from pathlib import Path

from orbit_loop.artifacts import files
from orbit_loop.config.settings import DECLARED
from orbit_loop.core.errors import Refusal, RepositoryError
from orbit_loop.fleet.publisher import commits_of
from orbit_loop.fleet.shared_log import CLIENT, Batch, SharedLog, Submission, Ticket
from orbit_loop.journal.recorder import Recorder
from orbit_loop.journal.store import Journal, read_bodies
from orbit_loop.runner.job import CONFIG_FILE, Job
from orbit_loop.runner.prerequisites import prerequisites
from orbit_loop.runner.start import create_loop, require_publishable
from orbit_loop.workspace.branch import Branch
from orbit_loop.workspace.loops import LOOPS_FOLDER, Loop

_MAX_FILE_BYTES = 1 << 20


def submit(job: Job, journal: Journal) -> Ticket:
    loop, state, settings = job.loop, journal.state, job.settings
    if settings.recipe in ("summit", "enact") or prerequisites(job) or not settings.isolated:
        cause = "Summit, enact, prerequisites and WORKTREE_ISOLATION=false need this machine's files."
        raise Refusal(cause, "Run this loop without --temporal.")
    if state.call or state.iteration.unsaved:
        raise Refusal(
            f"{loop.name} was killed here, with work that is not saved.",
            f"Resume it here first: orbit run {loop.name}",
        )
    url = _url(job)
    require_publishable(job)
    branch = Branch(loop.repository, loop.name, loop.home)
    branch.require_free()
    if state.cleaned or not state.calls_started:
        create_loop(job, Recorder(journal), branch)
    if not branch.tip():
        branch.move(state.tip, "")
    ticket = Ticket(url, loop.repository.root.name, loop.name, state.loop.id, secrets.token_hex(8))
    log = SharedLog(loop.repository, ticket)
    batches = log.fetch()
    after = batches[-1].end if batches else 0
    events = read_bodies(loop.journal_file, after)
    batch = Batch(after, events, CLIENT, branch.tip(), _submission(job))
    log.append(batch, [batch.branch, *commits_of(state)])
    return ticket


def _url(job: Job) -> str:
    repository = job.loop.repository
    remote = job.settings.remote
    url = repository.git.attempt("remote", "get-url", "--push", "--", remote)
    if not url:
        raise RepositoryError(
            f"--temporal needs the git remote “{remote}”.", "Add it, or name another with --remote."
        )
    if re.match(r"https?://[^/]*@", url):
        raise RepositoryError(
            f"The URL of “{remote}” holds a login, which would enter Temporal's history.",
            "Use a credential helper.",
        )
    local_path = repository.root / url
    if local_path.exists():
        return str(local_path.resolve())
    return url


def _submission(job: Job) -> Submission:
    loop = job.loop
    paths = _files_to_send(loop)
    texts = {name: files.read(path) for name, path in paths.items()}
    for text in texts.values():
        _require_no_notification_url(text)
    folder = loop.stored(loop.folder)
    if os.path.isabs(folder):
        folder = loop.goal_folder_in_tree
    variables = [declared.name for attribute, declared in DECLARED.items() if attribute != "notify"]
    return Submission(
        folder=folder,
        goal_file=_name_in_tree(loop, loop.goal_file),
        files=texts,
        executable=[name for name, path in paths.items() if os.access(path, os.X_OK)],
        flags={attribute: flag.values for attribute, flag in job.flags.items()},
        environment={name: os.environ[name] for name in variables if name in os.environ},
    )


def _files_to_send(loop: Loop) -> dict[str, Path]:
    """Return goal.md, the files beside it and orbit.toml, by their paths in the worker's checkout."""
    source = loop.goal_file.parent
    is_own_folder = loop.goal_folder_in_tree.startswith(f"{LOOPS_FOLDER}/") and source == loop.folder
    pattern = "*" if is_own_folder else "verify.sh"
    paths = {_name_in_tree(loop, loop.goal_file): loop.goal_file}
    for path in source.glob(pattern):
        if path.name not in files.ALL:
            paths[_name_in_tree(loop, path)] = path
    paths[CONFIG_FILE] = loop.repository.root / CONFIG_FILE
    return {name: path for name, path in paths.items() if _is_small_file(path)}


def _name_in_tree(loop: Loop, path: Path) -> str:
    return os.path.normpath(f"{loop.goal_folder_in_tree}/{path.name}")


def _is_small_file(path: Path) -> bool:
    return path.is_file() and path.stat().st_size <= _MAX_FILE_BYTES


def _require_no_notification_url(text: str) -> None:
    """The URL holds a token, and a worker has no use for it: the client sends the notification."""
    if DECLARED["notify"].name in text.upper() or re.search(r"(?mi)^notify *=", text):
        raise Refusal(
            "A notification URL in goal.md or orbit.toml would be pushed.",
            "Give it by --notify or ORBIT_NOTIFY.",
        )
