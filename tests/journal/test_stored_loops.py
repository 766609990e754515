"""Loops that release 3f340cc left unfinished open and go on. Never regenerate release_3f340cc/.

make_stored.py says what happened to each. These tests use only the command line and the public API, and
`project.calls` lists only the calls that were made after the restore.
"""

import json
import socket
import sqlite3
from contextlib import closing

import pytest

from orbit_loop import api
from orbit_loop.core.events import ChildrenQueued, RecipeStateSaved, Steered
from tests.journal.stored import LOOP_NAME, go_on, install_python, point_at, restore, summary
from tests.recipes.test_summit import Summit
from tests.support.project import DONE, spend

FINISH = f"touch done.txt; {spend(0.25)}; {DONE}"


def status(project, loop="loop"):
    return project.orbit("status", loop, "--json")


@pytest.mark.parametrize(
    ("archive", "loop", "expected", "shown"),
    [
        ("set_aside", "loop", ("BLOCKED", "PERMISSION_HIJACK", 2, 0.75), [".mcp.json", "orbit approve"]),
        ("rejected", "loop", ("BLOCKED", "CRITIC_REJECTED", 3, 2.25), ["hard-coded", "orbit approve"]),
        ("question", "loop", ("BLOCKED", "AGENT_BLOCKED", 2, 0.75), ["Which delimiter?", "orbit steer"]),
        ("capped", "loop", ("CONTINUE", "USD_PER_RUN_CAP", 2, 1.25), ["$1.25", "--budget"]),
        ("killed", "loop", ("CONTINUE", None, 2, 0.75), ["$0.75", "orbit run loop"]),
        ("ralph", "ralph", ("CONTINUE", "MAX_ITERATIONS", 2, 0.5), ["2 of 3 done", "--max-iterations"]),
        ("several", "a", ("DONE", None, 1, 0.5), ["orbit merge a"]),
        ("several", "b", ("CONTINUE", "USD_PER_RUN_CAP", 1, 0.75), ["$0.75", "--budget"]),
        ("several", "c", ("READY", None, 0, 0), ["orbit run c"]),
        ("summit", "loop", ("CONTINUE", None, 1, 0.5), ["$0.50", "orbit run loop"]),
    ],
)
def test_status_shows_where_the_release_left_a_loop(empty, archive, loop, expected, shown):
    restore(empty, archive)

    result, text = status(empty, loop), empty.orbit("status", loop).out

    assert (summary(result), result["running"]) == (expected, False), result
    assert [words for words in shown if words not in text] == [], text


def test_work_that_was_set_aside_comes_back_on_approval(empty):
    restore(empty, "set_aside")
    empty.agent(FINISH)
    assert summary(go_on(empty, "loop")) == ("BLOCKED", "PERMISSION_HIJACK", 2, 0.75)

    assert empty.orbit("approve", "loop").code == 0
    result = go_on(empty, "loop")

    assert (summary(result), empty.calls) == (("DONE", None, 2, 0.75), []), result
    assert empty.on_branch() == [".mcp.json", "done.txt", "one.txt", "readme.txt"]


def test_a_rejection_is_approved_without_paying_for_another_review(empty):
    restore(empty, "rejected")
    empty.agent(FINISH)
    assert summary(go_on(empty, "loop")) == ("BLOCKED", "CRITIC_REJECTED", 3, 2.25)

    assert empty.orbit("approve", "loop").code == 0
    result = go_on(empty, "loop")

    assert (summary(result), empty.calls) == (("DONE", None, 3, 2.25), []), result
    assert "it is hard-coded" in empty.loop_file("done.md")


def test_a_question_is_answered_by_steering(empty):
    restore(empty, "question")
    empty.agent(FINISH)

    assert empty.orbit("steer", "loop", "Use a semicolon").code == 0
    result = go_on(empty, "loop")

    assert (summary(result), empty.calls) == (("DONE", None, 3, 1), [3]), result
    assert "Use a semicolon" in empty.prompt(3)
    assert empty.orbit("audit").code == empty.orbit("merge").code == 0
    assert empty.git("ls-files").split() == ["done.txt", "one.txt", "readme.txt"]


def test_a_cap_holds_until_it_is_raised(empty):
    restore(empty, "capped")
    empty.agent(FINISH)
    held = go_on(empty, "loop")
    assert (held.code, held["reason"], empty.calls) == (3, "USD_PER_RUN_CAP", []), held

    result = go_on(empty, "loop", "--budget", "2")

    assert (summary(result), empty.calls) == (("DONE", None, 3, 1.5), [3]), result
    assert empty.on_branch() == ["done.txt", "half.txt", "one.txt", "readme.txt"]


def test_a_killed_iteration_keeps_its_unsaved_edits_and_its_spend(empty):
    restore(empty, "killed")
    empty.agent(FINISH)
    assert empty.on_branch() == ["one.txt", "readme.txt"]

    result = go_on(empty, "loop")

    assert (summary(result), empty.calls) == (("DONE", None, 2, 1), [2]), result
    assert empty.on_branch() == ["done.txt", "half.txt", "readme.txt"]
    assert (empty.on_branch("half.txt"), empty.on_branch("readme.txt")) == ("half", "hello\nedited")
    assert empty.git("rev-list", "--count", "main..orbit/loop") == "2"
    assert empty.orbit("audit").code == empty.orbit("merge").code == 0


def test_ralph_goes_on_with_the_first_open_item(empty):
    restore(empty, "ralph")
    tick = r"sed 's/\[ \]/[x]/' fix_plan.md > ticked && mv ticked fix_plan.md"
    empty.agent(f"touch item-3; {tick}; {spend(0.25)}; echo '<promise>COMPLETE</promise>'")

    result = go_on(empty, "ralph", "--max-iterations", "5", "--refactor")  # its check cannot fail

    assert (summary(result), empty.calls) == (("DONE", None, 3, 0.75), [3]), result
    assert "Build the thing." in empty.prompt(3) and "make three" in empty.prompt(3)
    assert "make two" not in empty.prompt(3).partition("make three")[2]
    assert "3 of 3 done" in empty.orbit("status").out
    assert {"item-1", "item-2", "item-3"} <= set(empty.on_branch(loop="ralph"))


def test_several_loops_go_on_in_order_under_a_cap_that_counts_what_they_had_spent(empty):
    restore(empty, "several")
    agent = empty.agent(f"touch {LOOP_NAME}.txt; {spend(0.25)}; {DONE}")
    flags = ("--exec", agent, "--critic", "none")  # c never started, so it remembers no flags
    held = go_on(empty, "a", "b", "c", "--budget", "1", *flags)
    assert (held.code, empty.calls) == (3, []), held

    result = go_on(empty, "a", "b", "c", "--budget", "2", *flags)

    assert [summary(loop) for loop in json.loads(result.out)] == [
        ("DONE", None, 1, 0.5),
        ("DONE", None, 2, 1),
        ("DONE", None, 1, 0.25),
    ], result
    assert empty.calls == [2, 1]
    assert [empty.orbit("merge", loop).code for loop in "abc"] == [0, 0, 0]
    assert empty.git("ls-files").split() == ["a.txt", "b.txt", "c.txt", "half.txt", "readme.txt"]


@pytest.fixture
def summit(empty):
    summit = Summit(empty)
    install_python(summit.programs)
    restore(empty, "summit")
    return summit


def test_a_summit_finishes_its_round_without_paying_for_the_child_loops_that_had_finished(summit, empty):
    result = go_on(empty, "loop")

    assert summary(result) == ("DONE", None, 1, 1), result
    # The two reviews are of the fix. Those of the original files, and Claude's proposal, were stored.
    assert summit.calls == {"proposal codex": 1, "arbiter claude": 1, "review claude": 1, "review codex": 1}
    assert f"fixed by {summit.report['applied'][0]['engine']}" in empty.on_branch("app.txt")
    assert summit.places("no_longer_reported") == ["app.txt:total"]
    assert [ref for ref in summit.refs if "loop." in ref] == []


def test_the_side_files_of_a_summit_become_events_of_format_2(summit, empty):
    records = empty.root / ".git/orbit/loop"

    assert empty.orbit("list").code == 0

    [queued], [saved] = empty.events(ChildrenQueued), empty.events(RecipeStateSaved)
    assert (len(queued.children), queued.iteration, "app.txt:total" in saved.json) == (4, 1, True)
    assert not (records / "children").exists() and not (records / "summit.json").exists()
    with closing(sqlite3.connect(records / "journal.db")) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (2,)


def test_clean_removes_the_child_loops_of_a_summit(summit, empty):
    assert len([ref for ref in summit.refs if ref.startswith("refs/heads/orbit/loop.1.")]) == 4
    assert len(list(empty.home.rglob("app.txt"))) == 5

    assert empty.orbit("clean", "loop", "--force").code == 0

    assert summit.refs == ["refs/heads/main"]
    assert list(empty.home.rglob("app.txt")) == []


def test_a_loop_that_is_away_is_shown_and_keeps_its_message_while_temporal_is_down(empty):
    """tests/real/test_stored_fleet.py brings Temporal back."""
    restore(empty, "away")
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        point_at(empty, f"127.0.0.1:{not_listening.getsockname()[1]}")

        result, refused = status(empty), go_on(empty, "loop")

    assert (summary(result), result["running"]) == (("CONTINUE", None, 2, 0.25), True), result
    assert "cannot be reached" in result.err
    assert (refused.code, "already running" in refused.err) == (2, True), refused
    [message] = empty.root.glob(".git/orbit/loop/letter-*")
    assert "Mind the docs" in message.read_text()
    assert not any(isinstance(event, Steered) for event in api.events("loop", cwd=empty.root))
