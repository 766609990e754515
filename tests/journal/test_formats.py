"""What users stored with a released Orbit opens, whole, in every later one. Never regenerate format1/."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

FORMAT_1 = Path(__file__).with_name("format1")


@pytest.fixture
def stored(empty):
    empty.git(
        "fetch", "-q", "--update-head-ok", str(FORMAT_1 / "repository.bundle"), "refs/heads/*:refs/heads/*"
    )
    empty.git("reset", "-q", "--hard")
    empty.write({"draft.txt": "mine\n", ".orbit/.gitignore": "*\n"})
    shutil.copytree(FORMAT_1 / "loop", empty.root / ".orbit/loop")
    (empty.root / ".git/orbit/loop").mkdir(parents=True)
    shutil.copy(FORMAT_1 / "journal.db", empty.root / ".git/orbit/loop")
    return empty


def test_every_event_of_format_1_is_read_with_all_its_fields(stored):
    with closing(sqlite3.connect(stored.root / ".git/orbit/loop/journal.db")) as database:
        bodies = [
            msgspec.json.decode(body) for (body,) in database.execute("SELECT body FROM events ORDER BY seq")
        ]

    assert msgspec.json.decode(msgspec.json.encode(stored.events())) == bodies


def test_a_loop_of_format_1_is_shown_audited_and_merged(stored):
    result = stored.resume()

    assert (result.code, result["status"], result["iterations"], result["cost_usd"]) == (0, "DONE", 5, 0.75)
    assert stored.orbit("audit").code == stored.orbit("merge").code == 0
    assert stored.git("ls-files").split() == ["a.py", "done.txt", "one", "readme.txt"]


def test_the_loop_folder_of_format_1_is_enough_to_rebuild_its_journal(stored):
    shutil.rmtree(stored.root / ".git/orbit")

    assert "of runner.jsonl" in stored.orbit("recover").out
    assert (stored.resume("--autonomy", "full")["status"], stored.calls) == ("DONE", [])


def test_a_newer_format_is_refused_and_left_alone(stored):
    journal = stored.root / ".git/orbit/loop/journal.db"
    with closing(sqlite3.connect(journal)) as database:
        database.execute("PRAGMA user_version = 99")
    before = journal.read_bytes()

    results = [stored.orbit(command, "loop") for command in ("run", "status", "recover")]

    assert all(result.code == 2 and "newer Orbit" in result.err for result in results)
    assert journal.read_bytes() == before
