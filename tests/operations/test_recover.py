import shutil

import pytest

from tests.support.project import DONE, spend

pytestmark = pytest.mark.slow

SCRIPTS = (f"touch one; {spend(0.5)}", f"touch two; {spend(0.25)}", f"touch done.txt; {spend(1)}; {DONE}")
GOAL = "# Goal\nWork.\n## Criteria\n- `test -f done.txt` passes.\n\nLOOP_TIMEOUT=1m\n"


def findings(project, loop="loop"):
    found = project.orbit("audit", loop, "--json")["findings"]
    return [(each["class"], each["evidence"]) for each in found if each["severity"] != "low"]


def lose(journal):
    shutil.rmtree(journal.parent)


def truncate(journal):
    journal.write_bytes(b"")


def garble(journal):
    content = journal.read_bytes()
    journal.write_bytes(content[:4096] + b"\xff" * (len(content) - 4096))


@pytest.mark.parametrize("log", ["with", "without"])
@pytest.mark.parametrize("harm", [lose, truncate, garble])
def test_a_lost_or_damaged_journal_is_rebuilt_with_its_work_and_spend(project, harm, log):
    project.write({"draft.txt": "mine"})
    project.run(*SCRIPTS, flags=["--max-iterations", "2"])
    harm(project.root / ".git/orbit/loop/journal.db")
    if log == "without":
        (project.root / ".orbit/loop/runner.jsonl").unlink()

    refused = project.run(*SCRIPTS)
    assert (refused.code, "orbit recover loop" in refused.err) == (2, True), refused
    assert findings(project)[0][0] == "STATE_DRIFT"
    assert "Rebuilt the journal" in project.orbit("recover", "loop").out

    result = project.run(*SCRIPTS, flags=["--max-iterations", "5"])
    assert (result["status"], result["cost_usd"], project.calls) == ("DONE", 1.75, [1, 2, 3])
    assert findings(project) == []
    assert (project.orbit("merge").code, project.git("status", "-s")) == (0, "?? draft.txt")
    assert harm is lose or list(project.root.glob(".orbit/loop/.recovery/*/journal.db"))


def test_a_done_that_was_read_back_from_files_is_proved_again_at_no_cost(project):
    project.run(*SCRIPTS)
    lose(project.root / ".git/orbit/loop/journal.db")
    project.orbit("recover", "loop")

    assert project.orbit("status", "--json")["status"] == "CONTINUE"
    assert (project.resume()["status"], project.calls) == ("DONE", [1, 2, 3])


def test_files_that_drifted_from_the_journal_are_named_by_line_and_rewritten(project):
    project.run(*SCRIPTS, flags=["--max-iterations", "2"])
    folder = project.root / ".orbit/loop"
    project.sh(
        "sed -i s/=CONTINUE/=DONE/ state.env; echo oops > .cost-usd; rm progress.md;"
        " git branch -qD orbit/loop",
        folder,
    )
    drifted = project.loop_file("state.env")

    assert findings(project) == [
        ("VERIFY_GAP", "state.env:3"),
        ("STATE_DRIFT", "orbit/loop"),
        ("STATE_DRIFT", ".cost-usd:1"),
        ("CONTRACT_MISSING", "progress.md"),
        ("STATE_DRIFT", "state.env:3"),
        ("STATE_DRIFT", ".cost-usd"),
        ("MAX_ITERATIONS", f"runner.log:{len(project.loop_file('runner.log').splitlines())}"),
    ]
    project.orbit("recover")
    assert [kind for kind, _ in findings(project)] == ["MAX_ITERATIONS"]
    assert [path.read_text() for path in folder.glob(".recovery/*/state.env")] == [drifted]
    assert "needs no repair" in project.orbit("recover").out


@pytest.mark.parametrize(
    "progress",
    [
        "## Iteration 1 - 2026-03-01T10:00:00Z\n## Recovery\nIteration 9 was planned\n"
        "## Iteration 3 — 2026-03-01T11:00:00Z\n",
        "\ufeff## Iteration 2\r\n\r\n## iteration 3 - CONTINUE\r\n```\r\n## Iteration 7\r\n```\r\n",
        "| Iteration | Status |\n|---|---|\n| 2 | CONTINUE |\n| 3 | CONTINUE |\n",
    ],
    ids=["headings", "as Windows saves it", "table"],
)
def test_another_runners_folder_is_repaired_from_its_progress_and_then_runs(project, progress):
    state = "export NEXT_ITERATION=\"9\"\nLAST_STATUS='DONE'\n"
    state += "THEIR_KEY='a $(touch pwned)'\nESTIMATED_COST_USD=1.5\n"
    project.write({"old/goal.md": GOAL, "old/progress.md": progress, "old/state.env": state})

    assert findings(project, "old")[0] == ("VERIFY_GAP", "state.env:2")
    assert ("STATE_DRIFT", "state.env:1") in findings(project, "old")
    project.orbit("recover", "old")

    assert findings(project, "old") == []
    values = project.sh(
        ". old/state.env; echo $NEXT_ITERATION $LAST_STATUS $CONTRACT_VERSION $THEIR_KEY"
    ).stdout
    assert values == "4 CONTINUE 1.2.0 a $(touch pwned)\n"
    result = project.orbit("run", "old", "--exec", f"touch done.txt; {DONE}", "--critic", "none", "--json")
    assert (result["iterations"], result["cost_usd"]) == (4, 1.5)
    assert not list(project.folder.rglob("pwned"))


def test_with_no_progress_file_the_log_is_trusted_over_the_state(project):
    log = "[10:00] Iteration 4 status=CONTINUE\n[10:05] Iteration 5 status=FAILED\n"
    log += "[10:06] CIRCUIT_OPEN after 3 failures\n"
    project.write(
        {
            "old/goal.md": GOAL,
            "old/runner.log": log,
            "old/state.env": "NEXT_ITERATION=2\nLAST_STATUS=FAILED\n",
        }
    )

    assert ("CIRCUIT_OPEN", "runner.log:3") in findings(project, "old")
    project.orbit("recover", "old")
    assert "NEXT_ITERATION=6" in (project.root / "old/state.env").read_text()


def test_another_runners_commits_of_its_own_files_are_a_scope_risk(project):
    base = project.git("rev-parse", "HEAD")
    project.git("switch", "-qc", "loop/old")
    project.commit({"old/goal.md": GOAL, "old/state.env": f"LOOP_BASE={base}\nITER_BRANCH=loop/old\n"})

    assert findings(project, "old") == [("COMMIT_SCOPE_RISK", "state.env:2")]


@pytest.mark.parametrize(
    ("version", "plain", "migrating"), [("1.0.0", 0, 0), ("0.9.0", 2, 0), ("1.3.0", 2, 2), ("2.0.0", 2, 2)]
)
def test_the_contracts_version_rules(project, version, plain, migrating):
    project.write({"old/goal.md": GOAL, "old/state.env": f"CONTRACT_VERSION={version}\nNEXT_ITERATION=1\n"})

    codes = [project.orbit("recover", "old", *flags).code for flags in ([], ["--migrate"])]

    assert codes == [plain, migrating]
    assert (
        f"CONTRACT_VERSION={version if migrating else '1.2.0'}"
        in (project.root / "old/state.env").read_text()
    )
    assert project.orbit("run", "old", "--exec", "touch done.txt", "--critic", "none").code == migrating
