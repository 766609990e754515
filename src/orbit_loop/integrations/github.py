"""GitHub, through the user's own `gh`: a pull request for a finished loop, and an issue as a goal."""

import shutil
import subprocess
from pathlib import Path

import msgspec

from orbit_loop.contract.done import render_done
from orbit_loop.core.errors import Refusal
from orbit_loop.core.events import Stopped
from orbit_loop.core.reasons import Reason
from orbit_loop.core.text import one_line
from orbit_loop.integrations import ledger
from orbit_loop.journal.store import Journal
from orbit_loop.process.secrets import mask
from orbit_loop.runner.job import Job
from orbit_loop.runner.observer import Observer
from orbit_loop.runner.start import require_publishable

BODY_LIMIT = 65_000  # GitHub refuses a longer one
_PATIENCE = 120


class Issue(msgspec.Struct):
    title: str
    body: str
    url: str


class _PullRequest(msgspec.Struct, rename="camel"):
    url: str
    state: str
    head_ref_oid: str
    is_cross_repository: bool = False


def _gh(cwd: Path, *arguments: str, stdin: str = "") -> str:
    if not shutil.which("gh"):
        raise Refusal("GitHub's `gh` is not installed.", "Install it, then run: gh auth login")
    try:
        ended = subprocess.run(
            ["gh", *arguments], cwd=cwd, input=stdin, capture_output=True, text=True, timeout=_PATIENCE
        )
    except subprocess.TimeoutExpired as error:
        raise Refusal(f"`gh {' '.join(arguments[:2])}` did not answer in {_PATIENCE} s.") from error
    if ended.returncode:
        raise Refusal(f"`gh {' '.join(arguments[:2])}` failed: {one_line(mask(ended.stderr), 500)}")
    return ended.stdout.strip()


def read_issue(cwd: Path, number: int) -> Issue:
    return msgspec.json.decode(_gh(cwd, "issue", "view", str(number), "--json", "title,body,url"), type=Issue)


class OpenPullRequest(Observer):
    def vet(self, job: Job) -> None:
        loop = job.loop
        if not loop.repository.git.attempt("remote", "get-url", "--", job.settings.remote):
            raise Refusal(
                f"--pr needs the remote “{job.settings.remote}”.", "Add it, or name another with --remote."
            )
        _gh(loop.repository.root, "auth", "status")
        require_publishable(job)

    def stopped(self, job: Job, journal: Journal) -> None:
        state = journal.state
        if not state.done or state.tip == state.base:
            return
        try:
            ledger.once(
                journal, "push", state.tip, lambda: _push(job, journal), lambda: _pushed(job, journal)
            )
            ledger.once(
                journal, "pull request", state.tip, lambda: _open(job, journal), lambda: _opened(job, journal)
            )
        except Refusal as refusal:
            journal.append(
                Stopped(
                    Reason.TOOL_FAILURE, f"The work is DONE, but it is not published. {mask(str(refusal))}"
                )
            )


def _pushed(job: Job, journal: Journal) -> str:
    state = journal.state
    listing = job.loop.repository.git.using(GIT_TERMINAL_PROMPT="0")(
        "ls-remote", job.settings.remote, f"refs/heads/{state.branch}"
    )
    return state.tip if listing.startswith(state.tip) else ""


def _push(job: Job, journal: Journal) -> str:
    state = journal.state
    as_user = job.loop.repository.git.using(GIT_TERMINAL_PROMPT="0")._replace(
        config=()
    )  # their pre-push hook runs
    as_user("push", "-q", "--no-follow-tags", job.settings.remote, f"{state.tip}:refs/heads/{state.branch}")
    return state.tip


def _body(job: Job, journal: Journal) -> str:
    text = render_done(journal.state, cost_tracking=job.settings.cost_tracking)
    return mask(text.replace(str(Path.home()), "~"))[:BODY_LIMIT]


def _opened(job: Job, journal: Journal) -> str:
    state, root = journal.state, job.loop.repository.root
    listing = _gh(
        root,
        "pr",
        "list",
        "--head",
        state.branch,
        "--state",
        "all",
        "--json",
        "url,state,headRefOid,isCrossRepository",
    )
    for request in msgspec.json.decode(listing, type=list[_PullRequest]):
        if request.head_ref_oid == state.tip or (request.state == "OPEN" and not request.is_cross_repository):
            if request.state == "OPEN":
                _gh(root, "pr", "edit", request.url, "--body-file", "-", stdin=_body(job, journal))
            return request.url
    return ""


def _open(job: Job, journal: Journal) -> str:
    state = journal.state
    options = [
        f"--head={state.branch}",
        f"--title={one_line(state.plan.statement, 100) or state.name}",
        "--body-file",
        "-",
    ]
    options += [f"--base={state.loop.origin_branch}"] * bool(state.loop.origin_branch)
    return one_line(
        _gh(job.loop.repository.root, "pr", "create", *options, stdin=_body(job, journal)).rpartition("\n")[2]
    )
