"""A real `orbit ui`, and journals written directly for what no scripted run would reach."""

import re
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

from msgspec.structs import replace

from orbit_loop.core import events as ev
from orbit_loop.core.reasons import Reason
from orbit_loop.core.values import (
    CheckResult,
    Criterion,
    Finding,
    GoalSpec,
    Limits,
    Premises,
    Report,
    Verdict,
)
from orbit_loop.journal.store import Journal, create_journal

SECRET = "ghp_" + "a1B2" * 9
MARKUP = "<img src=x onerror=alert(1)></pre></title><script>alert(2)</script>"
HOSTILE = f"{MARKUP} \x1b[31mred\x1b[0m \x1b]0;title\x07\u202e {SECRET}"


class Answer(NamedTuple):
    status: int
    text: str
    headers: dict


class Client:
    def __init__(self, address):
        self.address = address
        self.host, self.query = urlsplit(address).netloc, urlsplit(address).query
        self.origin = f"http://{self.host}"
        self.cookie = self.request(f"/?{self.query}").headers["set-cookie"].partition(";")[0]

    def request(self, path, form=None, **headers):
        """With these headers alone. It always connects to the dashboard, whatever `Host` says."""
        with closing(HTTPConnection(self.host, timeout=120)) as connection:
            body = None if form is None else urlencode(form)
            connection.request("GET" if form is None else "POST", path, body, headers)
            response = connection.getresponse()
            return Answer(response.status, response.read().decode(), dict(response.getheaders()))

    def page(self, path):
        answer = self.request(path, Cookie=self.cookie)
        assert answer.status == 200, answer.text
        return answer.text

    def post(self, path, **form):
        return self.request(path, form, Cookie=self.cookie, Origin=self.origin)

    def shown_finding(self):
        return re.search(r'name="finding" value="(\w+)"', self.page("/loops/loop"))[1]


@contextmanager
def dashboard(project, env=None):
    with project.start("ui", env=env, stderr=None) as server:
        yield Client(server.stdout.readline().strip())
        server.terminate()


def journal_file(project, name="loop"):
    return project.root / ".git" / "orbit" / name / "journal.db"


def append(project, *events):
    with Journal(journal_file(project)) as journal:
        for event in events:
            journal.append(event)


def commit(project, files):
    """The new commit and its tree."""
    return project.commit(files).git("rev-parse", "HEAD", "HEAD^{tree}").split()


def iteration(number, saved, text="Some work", tools=1):
    commit, tree = saved
    return [
        ev.CallStarted("agent", f"key-{number}", number, "command"),
        ev.Spent(f"request-{number}", 0.01),
        *[ev.Acted("Edit", text)] * tools,
        ev.CallEnded("completed", Report(summary=text, notes=text)),
        ev.Saved(commit, tree, (text,), 1),
        ev.Checked(tree, (CheckResult("check", int(number % 100 != 0), excerpt=text),)),
        ev.IterationClosed(number),
    ]


def write_journal(project, start, events, text="Do the work"):
    base, tree = start
    plan = GoalSpec(text, (Criterion("AC1", text, ("check",)),), ("check",))
    opening = [
        ev.LoopCreated("loop", "id", ".orbit/loop", ".orbit/loop/goal.md", "main", base, base, tree),
        ev.RunStarted(plan, Limits(20, timeout=28800, max_iterations=2000, window=3), Premises()),
    ]
    stamped = (replace(event, at=1.8e9 + n, elapsed=n) for n, event in enumerate([*opening, *events]))
    create_journal(journal_file(project), stamped)


def hostile_loop(project):
    """Markup, escape codes and a secret wherever an agent, a check or a critic can put text."""
    start = commit(project, {})
    saved = commit(project, {"<img src=x>.txt": f"{HOSTILE}\n"})
    finding = Finding(Reason.CRITIC_REJECTED, HOSTILE, HOSTILE)
    review = [
        ev.CallStarted("critic", "review", 1, "command"),
        ev.CallEnded("completed", verdict=Verdict("reject", HOSTILE)),
        ev.Rejected(finding),
        ev.Stopped(finding.reason, HOSTILE, finding),
    ]
    write_journal(project, start, [*iteration(1, saved, HOSTILE), *review], HOSTILE)


def long_loop(project, tools=1):
    """1,000 iterations that each change a file. The last one adds 5 MB."""
    start = commit(project, {})
    small = [commit(project, {"work.txt": f"{side}\n"}) for side in ("even", "odd")]
    large = commit(project, {"large.txt": "".join(f"line {n:06} {'x' * 38}\n" for n in range(100_000))})
    events = [event for n in range(1, 1000) for event in iteration(n, small[n % 2], tools=tools)]
    write_journal(project, start, [*events, *iteration(1000, large)])
    return small
