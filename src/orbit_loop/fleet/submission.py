"""Hand a loop to the workers: put its journal, its commits and its goal on the remote."""

import os
import re
import secrets

from orbit_loop.artifacts import files
from orbit_loop.config.settings import DECLARED
from orbit_loop.core.errors import Refusal
from orbit_loop.fleet.publisher import commits_of
from orbit_loop.fleet.shared_log import CLIENT, Batch, SharedLog, Submission, Ticket
from orbit_loop.journal.recorder import Recorder
from orbit_loop.journal.store import Journal, read_bodies
from orbit_loop.runner.job import CONFIG_FILE, Job
from orbit_loop.runner.prerequisites import prerequisites
from orbit_loop.runner.start import create_loop, require_publishable
from orbit_loop.workspace.branch import Branch
from orbit_loop.workspace.loops import LOOPS_FOLDER

_BESIDE_LIMIT = 1 << 20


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
    after = batches[-1].end if (batches := log.fetch()) else 0
    batch = Batch(after, read_bodies(loop.journal_file, after), CLIENT, branch.tip(), _order(job))
    log.append(batch, [batch.branch, *commits_of(state)])
    return ticket


def _url(job: Job) -> str:
    repository, remote = job.loop.repository, job.settings.remote
    if not (url := repository.git.attempt("remote", "get-url", "--push", "--", remote)):
        raise Refusal(
            f"--temporal needs the git remote “{remote}”.", "Add it, or name another with --remote."
        )
    if re.match(r"https?://[^/]*@", url):
        raise Refusal(
            f"The URL of “{remote}” holds a login, which would enter Temporal's history.",
            "Use a credential helper.",
        )
    return str((repository.root / url).resolve()) if (repository.root / url).exists() else url


def _order(job: Job) -> Submission:
    loop, inner = job.loop, job.loop.goal_folder_in_tree
    source = loop.goal_file.parent
    is_own_folder = inner.startswith(f"{LOOPS_FOLDER}/") and source == loop.folder
    beside = [
        path
        for path in (source.glob("*") if is_own_folder else [source / "verify.sh"])
        if path.name not in files.ALL
    ]
    paths = {os.path.normpath(f"{inner}/{path.name}"): path for path in (loop.goal_file, *beside)}
    paths[CONFIG_FILE] = loop.repository.root / CONFIG_FILE
    paths = {
        name: path for name, path in paths.items() if path.is_file() and path.stat().st_size <= _BESIDE_LIMIT
    }
    texts = {name: files.read(path) for name, path in paths.items()}
    # A notification URL holds a token, and it is the client that sends the message.
    if any(
        DECLARED["notify"].name in text.upper() or re.search(r"(?mi)^notify *=", text)
        for text in texts.values()
    ):
        raise Refusal(
            "A notification URL in goal.md or orbit.toml would be pushed.",
            "Give it by --notify or ORBIT_NOTIFY.",
        )
    names = (declared.name for attribute, declared in DECLARED.items() if attribute != "notify")
    folder = loop.stored(loop.folder)
    return Submission(
        folder=inner if os.path.isabs(folder) else folder,
        goal_file=os.path.normpath(f"{inner}/{loop.goal_file.name}"),
        files=texts,
        executable=[name for name, path in paths.items() if os.access(path, os.X_OK)],
        flags={attribute: flag.values for attribute, flag in job.flags.items()},
        environment={name: os.environ[name] for name in names if name in os.environ},
    )
