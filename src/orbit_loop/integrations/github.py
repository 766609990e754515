"""GitHub, through the user's own `gh`: a pull request for a finished loop, and an issue as a goal."""

import re
import shutil
import subprocess
from functools import partial
from pathlib import Path

import msgspec

from orbit_loop.artifacts.done import render_done
from orbit_loop.core.errors import MachineError, Refusal, RemoteError, RepositoryError
from orbit_loop.core.state import State
from orbit_loop.core.text import one_line
from orbit_loop.integrations import ledger
from orbit_loop.journal.store import Journal
from orbit_loop.process.secrets import mask
from orbit_loop.runner.failures import record_failure
from orbit_loop.runner.job import Job
from orbit_loop.runner.observer import Observer
from orbit_loop.runner.start import require_publishable

BODY_LIMIT = 65_000  # GitHub refuses a longer one
_TIMEOUT_SECONDS = 120


class Issue(msgspec.Struct):
    title: str
    body: str
    url: str


class _Repository(msgspec.Struct, rename="camel"):
    name_with_owner: str


class _PullRequest(msgspec.Struct, rename="camel"):
    url: str
    state: str
    head_ref_oid: str
    is_cross_repository: bool = False
    is_draft: bool = False


def _gh(cwd: Path, *arguments: str, stdin: str = "") -> str:
    if not shutil.which("gh"):
        raise MachineError("GitHub's `gh` is not installed.", "Install it, then run: gh auth login")
    subcommand = " ".join(arguments[:2])
    try:
        ended = subprocess.run(
            ["gh", *arguments], cwd=cwd, input=stdin, capture_output=True, text=True, timeout=_TIMEOUT_SECONDS
        )
    except subprocess.TimeoutExpired as error:
        raise RemoteError(f"`gh {subcommand}` did not answer in {_TIMEOUT_SECONDS} s.") from error
    if ended.returncode:
        raise RemoteError(f"`gh {subcommand}` failed: {one_line(mask(ended.stderr), 500)}")
    return ended.stdout.strip()


def read_issue(cwd: Path, number: int) -> Issue:
    answer = _gh(cwd, "issue", "view", str(number), "--json", "title,body,url")
    return msgspec.json.decode(answer, type=Issue)


class OpenPullRequest(Observer):
    def vet(self, job: Job) -> None:
        loop = job.loop
        if not loop.repository.git.attempt("remote", "get-url", "--", job.settings.remote):
            raise RepositoryError(
                f"--pr needs the remote “{job.settings.remote}”.", "Add it, or name another with --remote."
            )
        _target_owner(job)  # not `gh auth status`, which fails for a stale account on any host
        require_publishable(job)

    def stopped(self, job: Job, journal: Journal) -> None:
        state = journal.state
        if not state.is_finished or state.tip == state.base:
            return
        steps = [("push", _push, _find_push), ("pull request", _create_pull_request, _find_pull_request)]
        try:
            for kind, act, find in steps:
                ledger.once(
                    journal, kind, _key(kind, state), partial(act, job, journal), partial(find, job, journal)
                )
        except Refusal as refusal:
            record_failure(journal, refusal, "publish")


def _key(kind: str, state: State) -> str:
    """A draft is brought up to date once its commit is approved."""
    if kind == "pull request" and not state.done:
        return f"draft {state.tip}"
    return state.tip


def _target_owner(job: Job) -> str:
    """Return the owner of the repository in which `gh` opens pull requests."""
    answer = _gh(job.loop.repository.root, "repo", "view", "--json", "nameWithOwner")
    return msgspec.json.decode(answer, type=_Repository).name_with_owner.partition("/")[0].lower()


def _head(job: Job, branch: str) -> str:
    """A branch that was pushed to a fork has to be named with the fork's owner."""
    git = job.loop.repository.git
    owners = {remote: _owner_in(git("remote", "get-url", "--", remote)) for remote in git("remote").split()}
    pushed_to = owners[job.settings.remote]
    target = _target_owner(job)
    # A target that is no remote's owner is a repository that has moved, not an upstream.
    is_fork = pushed_to and pushed_to != target and target in owners.values()
    if is_fork:
        return f"{pushed_to}:{branch}"
    return branch


def _owner_in(url: str) -> str:
    found = re.search(r"([^/:]+)/[^/]+/?$", url)
    if not found:
        return ""
    return found[1].lower()


def _find_push(job: Job, journal: Journal) -> str:
    state = journal.state
    git = job.loop.repository.git.using(GIT_TERMINAL_PROMPT="0")
    listing = git("ls-remote", job.settings.remote, f"refs/heads/{state.branch}")
    if listing.startswith(state.tip):
        return state.tip
    return ""


def _push(job: Job, journal: Journal) -> str:
    state = journal.state
    # Push with the user's own config, so that their pre-push hook runs.
    as_user = job.loop.repository.git.using(GIT_TERMINAL_PROMPT="0")._replace(config=())
    as_user("push", "-q", "--no-follow-tags", job.settings.remote, f"{state.tip}:refs/heads/{state.branch}")
    return state.tip


def _body(job: Job, journal: Journal) -> str:
    text = render_done(journal.state, cost_tracking=job.settings.cost_tracking)
    return mask(text.replace(str(Path.home()), "~"))[:BODY_LIMIT]


def _find_pull_request(job: Job, journal: Journal) -> str:
    """Return the URL of the branch's pull request, if it has one. An open one gets the new description."""
    state = journal.state
    root = job.loop.repository.root
    fields = "url,state,headRefOid,isCrossRepository,isDraft"
    listing = _gh(root, "pr", "list", "--head", state.branch, "--state", "all", "--json", fields)
    for request in msgspec.json.decode(listing, type=list[_PullRequest]):
        is_open = request.state == "OPEN"
        if request.head_ref_oid == state.tip or (is_open and not request.is_cross_repository):
            if is_open:
                _gh(root, "pr", "edit", request.url, "--body-file", "-", stdin=_body(job, journal))
                _set_draft(root, request, state)
            return request.url
    return ""


def _set_draft(root: Path, request: _PullRequest, state: State) -> None:
    """A draft that the user made of DONE work stays one."""
    earlier = state.effects.get("pull request")
    if not state.done and not request.is_draft:
        _gh(root, "pr", "ready", request.url, "--undo")
    elif state.done and request.is_draft and earlier and "draft" in earlier.key:
        _gh(root, "pr", "ready", request.url)


def _create_pull_request(job: Job, journal: Journal) -> str:
    state = journal.state
    title = one_line(state.goal.statement, 100) or state.name
    options = [f"--head={_head(job, state.branch)}", f"--title={title}", "--body-file", "-"]
    if not state.done:
        options.append("--draft")
    if state.loop.origin_branch:
        options.append(f"--base={state.loop.origin_branch}")
    answer = _gh(job.loop.repository.root, "pr", "create", *options, stdin=_body(job, journal))
    return one_line(answer.rpartition("\n")[2])
