"""The dashboard and the report, through the real commands."""

import html
import re
import shutil
import signal
import socket
import sqlite3
from contextlib import closing

import psutil
import pytest

from orbit_loop.core import events as ev
from orbit_loop.core.reasons import Reason
from orbit_loop.core.values import Finding
from tests.support.dashboard import (
    MARKUP,
    SECRET,
    Client,
    append,
    commit,
    dashboard,
    hostile_loop,
    iteration,
    journal_file,
    long_loop,
    write_journal,
)
from tests.support.project import CONTINUE, DONE, REJECT, eventually, spend, write


def report(project):
    ended = project.orbit("report", "loop", "-o", str(project.outside / "report.html"))
    assert ended.code == 0, ended
    return (project.outside / "report.html").read_text()


def count_git_diffs(project):
    """Put a git on the project's PATH that notes each diff. Returns a function that counts them."""
    calls, git = project.outside / "diffs", project.outside / "git"
    calls.touch()
    git.write_text(f'#!/bin/sh\ncase "$*" in *diff*) echo >> {calls};; esac\nexec {shutil.which("git")} "$@"')
    git.chmod(0o755)
    project.env["PATH"] = f"{project.outside}:{project.env['PATH']}"
    return lambda: len(calls.read_text())


def test_a_finished_loop_shows_its_evidence_in_the_dashboard_and_the_report(project):
    project.run(
        f"{spend(0.25)}; {write('draft.txt', 'a first try')}; {CONTINUE}",
        f"{spend(0.5)}; {write('done.txt', 'the answer')}; {DONE}",
        check="cat done.txt",
    )
    with dashboard(project) as ui:
        index, page = ui.page("/"), ui.page("/loops/loop")
        first, second = (ui.page(f"/loops/loop/iterations/{number}") for number in (1, 2))
    file = report(project)

    assert "Ready to merge" in index
    for view in (index, page, file):
        assert "orbit merge loop" in view
        assert "<b>$0.75</b> of $10.00" in view
    for view in (page, file):
        assert re.findall(r'aria-label="(.*?) by iteration', view) == ["Spend", "Checks passing"]
    for view in (first, file):
        assert '"added">a first try<' in view
        assert "No such file" in view
    for view in (second, file):
        assert '"added">the answer<' in view
        assert "The critic approves" in view
    assert "a first try" not in second
    assert not re.search(r"<(script|form|button|textarea)|src=|url\(|href=\"(?!data:)", file)


def test_untrusted_text_stays_text_and_secrets_are_masked_in_every_view(project):
    hostile_loop(project)
    with dashboard(project) as ui:
        views = [
            ui.page(f"/{path}") for path in ("", "loops/loop", "loops/loop/iterations/1", "loops/loop/diff")
        ]

    for view in (*views, report(project)):
        assert f"{html.escape(MARKUP)} red" in view
        assert "[secret]" in view
        assert not re.search(f"<img|<script>|[\x1b\x07\u202e]|{SECRET[:10]}", view)


def test_a_private_key_is_masked_where_a_diff_removes_or_replaces_it(project):
    key = "-----BEGIN PRIVATE KEY-----\n{0}\n{0}\n-----END PRIVATE KEY-----\n".format
    start = commit(project, {"removed.pem": key("MIIgone"), "replaced.pem": key("MIIold")})
    saved = commit(project, {"removed.pem": "", "replaced.pem": key("MIInew")})
    write_journal(project, start, iteration(1, saved))

    file = report(project)

    assert '"removed">[secret]<' in file
    assert '"added">[secret]<' in file
    assert not re.search("MII(gone|old|new)", file)


def test_only_the_holder_of_the_token_is_served_and_only_from_its_own_pages(project):
    hostile_loop(project)
    with dashboard(project) as ui:
        wrong_cookie = f"{ui.cookie.partition('=')[0]}=wrong"
        steer = "/loops/loop/steer", {"text": "advice"}
        refused = {
            "no token": ui.request("/"),
            "no token for a file": ui.request("/static/live.js"),
            "no token for an action": ui.request(*steer, Origin=ui.origin),
            "a wrong token": ui.request("/?token=wr%C3%B6ng"),
            "a wrong cookie": ui.request("/", Cookie=wrong_cookie),
            "another host": ui.request("/", Cookie=ui.cookie, Host="other.invalid"),
            "another host with the token": ui.request(f"/?{ui.query}", Host="other.invalid"),
            "another origin": ui.request("/", Cookie=ui.cookie, Origin="http://other.invalid"),
            "an action from another port": ui.request(*steer, Cookie=ui.cookie, Origin="http://127.0.0.1:1"),
            "an action from a null origin": ui.request(*steer, Cookie=ui.cookie, Origin="null"),
            "an action with no origin": ui.request(*steer, Cookie=ui.cookie),
        }
        admitted, served = ui.request(f"/?{ui.query}"), ui.request("/", Cookie=ui.cookie)
        listening = {
            connection.laddr.ip
            for process in project.processes()
            for connection in process.net_connections()
            if connection.status == psutil.CONN_LISTEN
        }

    assert {case: answer.status for case, answer in refused.items()} == dict.fromkeys(refused, 403)
    assert project.events(ev.Steered) == []
    assert (admitted.headers["location"], served.status) == ("/", 200)
    assert re.search("HttpOnly.*SameSite=strict", admitted.headers["set-cookie"])
    assert re.fullmatch(
        r"default-src 'none'(; [\w-]+ '(self|none)')+", served.headers["content-security-policy"]
    )
    assert listening == {"127.0.0.1"}


def test_steer_and_stop_reach_a_running_loop(project):
    wait = 'until [ -f "$OUTSIDE/go" ]; do sleep 0.05; done'
    arguments = project.arguments(f"{spend(0.1)}; {wait}; touch draft.txt", f"touch done.txt; {DONE}")
    with dashboard(project) as ui, project.start(*arguments) as run:
        eventually(lambda: project.calls)
        assert "The agent is working" in ui.page("/")
        assert ui.post("/loops/loop/steer", text="Try <this> & that").status == 200
        assert ui.post("/loops/loop/steer", text=" ").status == 409
        assert ui.post("/loops/loop/stop").status == 200
        assert "It stops after this iteration" in ui.page("/")
        (project.outside / "go").touch()
        run.communicate(timeout=120)

        assert (run.returncode, project.calls) == (3, [1])
        assert ui.post("/loops/loop/stop")[:2] == (409, "loop is not running.")
    assert project.resume()["status"] == "DONE"
    assert "Try <this> & that" in project.prompt(2)


def test_approve_accepts_only_the_finding_that_the_page_showed(project):
    assert project.run(f"echo $ORBIT_ITERATION > done.txt; {DONE}", critic=REJECT).code == 4
    rejection = project.events(ev.Stopped)[-1]
    with dashboard(project) as ui:
        shown = ui.shown_finding()
        append(
            project, ev.Stopped(Reason.GOAL_DRIFT, "Another", Finding(Reason.GOAL_DRIFT, "Another", "new"))
        )
        assert ui.post("/loops/loop/approve", finding=shown).status == 409
        assert ui.post("/loops/loop/approve").status == 409
        assert project.events(ev.Approved) == []

        append(project, rejection)
        assert ui.post("/loops/loop/approve", finding=shown).status == 200

    assert [event.finding for event in project.events(ev.Approved)] == [rejection.finding]
    assert project.resume()["status"] == "DONE"


def test_work_that_needs_review_shows_its_findings_and_is_done_once_approved(project):
    work = f"touch done.txt; echo '# TODO: <b>more</b>' > code.py; echo 'ORBIT_REVIEW: Later.'; {DONE}"
    assert project.run(work)["finished"]
    with dashboard(project) as ui:
        page = ui.page("/loops/loop")
        assert "needs review" in page and "TODO: &lt;b&gt;more" in page

        assert ui.post("/loops/loop/approve", finding=ui.shown_finding()).status == 200

    assert project.orbit("status", "--json")["status"] == "DONE"


def test_a_damaged_loop_leaves_the_others_in_the_list_and_returns_once_repaired(project):
    hostile_loop(project)
    assert project.orbit("init", "new", "-g", "Not run yet", "-c", "true").code == 0
    damaged = journal_file(project, "damaged")
    damaged.parent.mkdir()
    damaged.write_text("not a database " * 100)
    with dashboard(project) as ui:
        index = ui.page("/")
        assert "orbit recover damaged" in index
        assert "orbit approve loop" in index
        assert "orbit run new" in index
        assert "Not run yet" in ui.page("/loops/new")

        shutil.copy(journal_file(project), damaged)
        assert "orbit approve damaged" in ui.page("/")

        with closing(sqlite3.connect(damaged)) as database, database:
            database.execute("INSERT INTO events (scope, body) VALUES ('task', 'not JSON')")
        assert ["orbit recover damaged" in ui.page("/") for _ in range(2)] == [True, True]


def test_an_open_dashboard_follows_a_loop_through_recover_merge_and_clean(project):
    project.run(f"touch done.txt; {DONE}")
    with dashboard(project) as ui:
        assert "orbit merge loop" in ui.page("/")
        for file in journal_file(project).parent.glob("journal.db*"):
            file.unlink()
        assert project.orbit("recover", "loop").code == 0
        assert "orbit run loop" in ui.page("/loops/loop")

        assert project.resume()["status"] == "DONE"
        assert project.orbit("merge", "loop").code == 0
        assert "orbit clean loop" in ui.page("/loops/loop")
        assert project.orbit("clean", "loop").code == 0
        assert "Finished" in ui.page("/")
        assert "Merged into <code>main</code>" in report(project)


def test_what_does_not_exist_is_refused_in_words(project):
    hostile_loop(project)
    with dashboard(project) as ui:
        paths = ("/loops/other", "/loops/..", "/loops/loop/iterations/9")
        assert [ui.request(path, Cookie=ui.cookie).status for path in paths] == [404] * 3
        assert ui.page("/loops/loop?page=many") == ui.page("/loops/loop?page=-1") == ui.page("/loops/loop")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "cannot be used" in project.orbit("ui", "--port", str(taken.getsockname()[1])).err
    assert "There is no folder" in project.orbit("report", "loop", "-o", "absent/report.html").err


def test_ctrl_c_ends_the_dashboard_quietly(project):
    # A shell's background jobs, and so some test runs, inherit a SIGINT that is ignored.
    with project.start("ui", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as server:
        assert "No loops yet" in Client(server.stdout.readline().strip()).page("/")
        server.send_signal(signal.SIGINT)
        _, errors = server.communicate(timeout=60)

    assert server.returncode == 130
    assert "Traceback" not in errors


@pytest.fixture
def long(project):
    long_loop(project)
    return project


def test_the_dashboard_pages_a_thousand_iterations_and_a_five_megabyte_diff(long):
    git_diffs = count_git_diffs(long)
    with dashboard(long) as ui:
        timeline = [ui.page(f"/loops/loop?page={number}") for number in range(1, 22)]
        assert git_diffs() == 0
        last = int(re.search(r"Page 1 of (\d+)", ui.page("/loops/loop/iterations/1000"))[1])
        diff = [ui.page(f"/loops/loop/iterations/1000?page={number}") for number in range(1, last + 1)]

    assert git_diffs() == 1
    assert max(map(len, timeline + diff)) < 100_000
    assert re.findall(r'id="iteration-(\d+)"', "".join(timeline)) == [str(n) for n in range(1000, -1, -1)]
    assert re.findall(r'"added">line (\d+)', "".join(diff)) == [f"{n:06}" for n in range(100_000)]


def test_a_refresh_reads_only_the_new_events(long):
    with dashboard(long) as ui:
        ui.page("/loops/loop")
        append(long, ev.Stopped(Reason.STOPPED, "A new event"))
        with closing(sqlite3.connect(journal_file(long))) as database, database:
            database.execute("UPDATE events SET body = 'no replay gets past this' WHERE seq = 500")

        assert "A new event" in ui.page("/loops/loop")
        assert "A new event" in ui.page("/")


def test_the_report_of_a_long_loop_is_bounded_and_states_its_cuts(long):
    git_diffs = count_git_diffs(long)

    file = report(long)

    assert len(file) < 700_000
    assert git_diffs() <= 22
    assert file.count('class="number"') == 1001
    assert "check output of the latest 20 iterations only" in file
    assert len(re.findall(r"The diff is cut here.*git diff \w+ \w+", file)) == 2


def test_a_diff_of_one_huge_line_is_bounded_too(project):
    start = commit(project, {})
    write_journal(project, start, iteration(1, commit(project, {"bundle.js": "<" * 5_000_000})))
    with dashboard(project) as ui:
        page = ui.page("/loops/loop/diff")

    assert len(page) < 20_000
    assert "4,998,000 more characters" in page
    assert "The diff is cut here" in report(project)
