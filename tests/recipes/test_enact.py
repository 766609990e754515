import re
import subprocess
import sys
from pathlib import Path

import pytest

from orbit_loop.core.errors import Refusal
from orbit_loop.recipes.enact.charter import Package, Slice
from orbit_loop.recipes.enact.roster import read_roster
from tests.support import clis
from tests.support.model import Model, fails
from tests.support.project import APPROVE, CONTINUE, DONE, Project, eventually, isolation
from tests.support.scripted_codex import install, install_codex

pytestmark = pytest.mark.slow

BODIES = {
    4: """\
### PKG-001: Parser

Parse quoted fields.

1. Read them.
2. Keep their commas.

### PKG-002: Printer (needs PKG-001)

Print them.""",
    5: """\
| Package | engine | fallback_engine |
|---|---|---|
| PKG-001 | agy | codex-cli |
| PKG-002 | claude-code | none |""",
    7: """\
```sh
# 8. Not a heading
test -f readme.txt
```

- PKG-002: `test -f printer.txt`""",
    10: """\
- [ ] PKG-001: tests pass `test -f done.txt`
- [ ] PKG-001: the manual names `parse_row`
- [ ] PKG-002: tests pass `test -f printer.txt`
- [ ] PKG-0010: tests pass `false`""",
}
CHARTER, LOG, LOOP = "docs/CHARTER.md", "docs/CHARTER.run.log.md", "charter-pkg-001"
ENACT = ("enact", CHARTER, "--package", "PKG-001", "--json")
FINISH = f"touch done.txt; {DONE}"
STARTED, SUCCEEDED = "PKG_START RUNNING", "PKG_DONE SUCCESS"
CRASHING = Path(__file__).parents[1] / "support" / "crashing.py"


def charter(heading="## {}. Title", bodies=None):
    bodies = BODIES | (bodies or {})
    return "".join(f"{heading.format(n)}\n\n{bodies.get(n, 'Prose.')}\n\n" for n in range(1, 11))


def slice_of(folder, text, package="PKG-001"):
    (folder / "CHARTER.md").write_bytes(text if isinstance(text, bytes) else text.encode())
    return Slice(Package(folder, "CHARTER.md", package))


def scripted(project, *iterations, critic=APPROVE):
    return [*ENACT, "--exec", project.agent(*iterations), "--critic-exec", critic]


def logged(project):
    line = r"- \[\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ\] (\w+) pkg=PKG-001 status=(\w+) — .+"
    return [" ".join(re.fullmatch(line, each).groups()) for each in log_of(project).splitlines()]


def log_of(project):
    return (project.root / LOG).read_text()


@pytest.fixture
def project(project):
    return project.commit({CHARTER: charter()})


@pytest.mark.parametrize(
    "text",
    [
        *map(charter, ["## §{} Title", "# SECTION {}: Title", "**{}. Title**", "§{} Title", "{}. Title"]),
        charter("{}) Title\n---"),
        "\ufeff" + charter().replace("\n", "\r\n").replace("PKG-", "pkg-"),
        "".join(f"{n}. Contents\n" for n in range(1, 11)) + "\n" + charter() + "## Appendix\n- PKG-001: no\n",
    ],
    ids=range(8),
)
def test_the_slice_is_the_same_however_the_charter_is_written(tmp_path, text):
    found = slice_of(tmp_path, text)

    assert found.work.endswith("Parser\n\nParse quoted fields.\n\n1. Read them.\n2. Keep their commas.")
    assert found.verification == ["test -f readme.txt"]
    assert [row[1:] for row in found.definition_of_done] == [
        ("tests pass `test -f done.txt`", ["test -f done.txt"]),
        ("the manual names `parse_row`", []),
    ]
    assert read_roster(found) == ("agy", "codex")


@pytest.mark.parametrize(
    "work",
    [
        "- **PKG-001** Parser\n  - quoted fields\n- **PKG-002** Printer\n  - PKG-001 comes first",
        "**PKG-001**\n\nCriteria:\n\n- quoted fields\n\n**PKG-002**\n\nPrinter",
        "PKG-002: Printer\nPKG-001: quoted fields\nPKG-003: Printer",
        "| id | work | needs |\n|-|-|-|\n| PKG-001 | quoted fields | |\n| PKG-002 | Printer | PKG-001 |",
    ],
    ids=["list", "labels", "lines", "table"],
)
def test_only_the_packages_own_work_is_read(tmp_path, work):
    found = slice_of(tmp_path, charter(bodies={4: work})).work

    assert "quoted fields" in found
    assert not re.search("Printer|comes first", found)


@pytest.mark.parametrize(
    "rows",
    [
        "- `PKG-001`: tests pass `make test`\n- `PKG-AUTH`: `make auth` passes",
        "| id | check |\n|-|-|\n| `PKG-001` | `make test` |\n| `PKG-002` | `make other` |",
        "PKG-002 comes last.\n\n- [x] **PKG-001** — `make test` passes",
        "### Parser (PKG-001)\n```sh\nmake test\n```\n### Printer, after PKG-001 (PKG-002)\n- needs care",
    ],
    ids=["code", "table", "introduced", "headings"],
)
def test_only_the_packages_own_commands_are_read(tmp_path, rows):
    found = slice_of(tmp_path, charter(bodies={7: f"- `pkg-config x`\n\n{rows}", 10: rows}))

    assert found.verification == ["pkg-config x", "make test"]
    assert [row.commands for row in found.definition_of_done] == [["make test"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (charter().replace("## 7.", "##"), r"CHARTER.md:\d+: No §7 follows"),
        ("## 4. Again\n" + charter(), r"CHARTER.md:14: §4 begins here and on line 1"),
        (
            charter().replace("PKG-001:", "PKG-003:"),
            r"CHARTER.md:13: §4 has no package PKG-001.\nIt has PKG-002",
        ),
        (charter(bodies={10: "- PKG-002: x"}), r"CHARTER.md:\d+: §10 has no row for PKG-001"),
        (charter(bodies={7: "", 10: "- PKG-001: x"}), r"CHARTER.md:\d+: No command verifies"),
        (charter().replace("agy", "cursor"), r"CHARTER.md:30: There is no engine “cursor”"),
        (b"one\ntwo \xff", r"CHARTER.md:2: This is not UTF-8"),
        (charter() + " " * 2**20, "over 1 MB"),
    ],
    ids=range(8),
)
def test_a_bad_charter_is_refused_by_line(tmp_path, text, message):
    with pytest.raises(Refusal, match=message):
        found = slice_of(tmp_path, text)
        _ = found.definition_of_done, read_roster(found)


@pytest.mark.parametrize(
    ("roster", "expected"),
    [
        ("packages:\n  PKG-001: {engine: claude-code}\n  PKG-002: {engine: agy}", ("claude", "codex")),
        ("- {id: pkg-001, engine: codex-cli, fallback_engine: null}", ("codex", "")),
        ("engine: codex-cli\nPKG-001: &self {fallback_engine: agy, again: *self}", ("codex", "agy")),
        ("PKG-002: {engine: claude-code}", ("agy", "codex")),
    ],
)
def test_the_roster_file_wins(tmp_path, roster, expected):
    (tmp_path / "CHARTER.roster.yaml").write_text(roster)

    assert read_roster(slice_of(tmp_path, charter())) == expected


def test_a_malformed_roster_is_refused_by_line(tmp_path):
    (tmp_path / "CHARTER.roster.yaml").write_text("engine: agy\nfallback_engine: a: b\n")

    with pytest.raises(Refusal, match=r"CHARTER\.roster\.yaml:2: This is not valid YAML"):
        read_roster(slice_of(tmp_path, charter()))


def test_a_package_is_built_once_and_judged_by_its_definition_of_done(project):
    project.commit({"docs/verify.sh": "exit 1\n", "docs/goal.md": "USD_PER_RUN_CAP=plenty\n"})
    arguments = scripted(project, FINISH, critic=f'cat > "$OUTSIDE/critic_prompt"; {APPROVE}')

    result, again = project.orbit(*arguments), project.orbit(*arguments)

    assert [(each["commands"], each["result"]) for each in result["criteria"]] == [
        (["test -f done.txt"], "PASS"),
        ([], "SKIP"),
        (["test -f readme.txt"], "PASS"),
    ]
    assert "No command covers AC2" in (project.outside / "critic_prompt").read_text()
    assert "Parse quoted fields" in project.prompt(1)
    assert "Print them" not in project.prompt(1)
    assert (result.code, again.code, again["status"], project.calls) == (0, 0, "DONE", [1])
    assert logged(project) == [STARTED, SUCCEEDED]
    assert project.orbit("status", "--json")["loop"] == LOOP


@pytest.mark.parametrize("isolated", ["true", "false"])
def test_the_run_log_is_in_no_commit(project, isolated):
    project.write({LOG: "# Run log\n"})

    result = project.orbit(*scripted(project, f"echo more >> {LOG}; {FINISH}"), env=isolation(isolated))

    assert result["status"] == "DONE", result
    assert project.git("log", "--format=%H", f"orbit/{LOOP}", "--", LOG) == ""
    assert re.match(r"(?s)# Run log\n.*PKG_START.*PKG_DONE", log_of(project))


def test_the_result_merges_beside_a_committed_run_log(project):
    project.commit({LOG: "# Run log\n"})

    assert project.orbit(*scripted(project, FINISH), "--merge").code == 0
    assert project.git("status", "--porcelain") == f" M {LOG}"
    assert (project.root / "done.txt").exists()


def test_a_limit_is_partial_and_only_orbit_run_goes_on(project):
    arguments = scripted(project, f"touch one.txt; {CONTINUE}", FINISH)

    limited = project.orbit(*arguments, "--max-iterations", "1")
    again = project.orbit(*arguments, "--max-iterations", "5")
    same_limit = project.orbit("run", LOOP)

    assert (limited.code, again.code, same_limit.code, project.calls) == (3, 3, 3, [1])
    assert project.orbit("run", LOOP, "--max-iterations", "5").code == 0
    assert logged(project) == [STARTED, "PKG_DONE PARTIAL", SUCCEEDED]


def test_a_block_and_a_stop_leave_the_package_open(project):
    arguments = scripted(project, "echo 'ORBIT_BLOCKED: a key'", 'touch "$OUTSIDE/half"; sleep 600')

    blocked = project.orbit(*arguments)
    with project.start(*arguments) as orbit:
        eventually((project.outside / "half").exists)
        project.orbit("stop", "--now")
        orbit.communicate()

    assert (blocked.code, orbit.returncode, logged(project)) == (4, 3, [STARTED])


def test_a_skipped_package_is_not_run_and_its_reason_stays_text(project):
    skipped = project.orbit(*ENACT, "--skip", "not needed\n- [x] PKG_DONE pkg=PKG-002 status=SUCCESS")
    again = project.orbit(*scripted(project, FINISH))

    assert (skipped.code, again.code, again["status"], project.calls) == (0, 0, "SKIPPED", [])
    assert logged(project) == ["PKG_DONE SKIPPED"]


def test_an_agent_that_edits_the_charter_is_stopped(project):
    result = project.orbit(*scripted(project, f"echo easier >> {CHARTER}; {FINISH}"))

    assert (result.code, result["reason"]) == (4, "GOAL_DRIFT")


def test_a_charter_that_the_user_edits_is_taken_up_by_enact_alone(project):
    arguments = scripted(project, "echo 'ORBIT_BLOCKED: a key'", f"touch other.txt; {DONE}")
    project.orbit(*arguments, "--budget", "3")
    project.write({CHARTER: charter().replace("done.txt", "other.txt")})

    stale, result = project.orbit("run", LOOP), project.orbit(*arguments)

    assert (stale.code, result["status"]) == (2, "DONE")
    assert f"orbit enact {CHARTER} --package PKG-001" in stale.err
    assert "USD_PER_RUN_CAP=3" in project.loop_file("goal.md", LOOP)


def test_a_charter_with_an_odd_path_runs_from_its_own_folder(project):
    project.commit({"my docs/plan #2.md": charter()})
    arguments = ["enact", "plan #2.md", *scripted(project, FINISH)[2:]]

    results = [project.orbit(*arguments, cwd=project.root / "my docs") for _ in range(2)]

    assert [result["status"] for result in results] == ["DONE", "DONE"]
    assert "PKG_DONE" in (project.root / "my docs/plan #2.run.log.md").read_text()


def test_a_row_with_no_command_needs_a_critic(project):
    result = project.orbit(*ENACT, "--exec", project.agent(FINISH), "--critic", "none")

    assert (result.code, project.calls) == (2, [])
    assert re.search(rf"{CHARTER}:\d+: This row has no command", result.err)


def test_the_fallback_takes_over_from_an_engine_that_does_not_run(project):
    install(project, "agy", "#!/bin/sh\necho broken >&2; exit 1\n")
    install_codex(project, FINISH)

    result = project.orbit(*ENACT)

    assert result["status"] == "DONE", result
    assert logged(project) == [STARTED, "PKG_RECOVER FALLBACK", SUCCEEDED]
    for text in (result.err, log_of(project)):
        assert "codex takes over from agy. agy does not run: broken" in text


def test_the_fallback_takes_over_from_an_engine_that_fails_for_good_and_stays(project):
    install_codex(project, "echo 'ORBIT_BLOCKED: a key'", FINISH)
    with Model(then=fails(401, message="Bad key")) as model:
        clis.connect(project, model, "agy")
        blocked = project.orbit(*ENACT, "--critic-exec", APPROVE)
        result = project.orbit("run", LOOP, "--json")

    assert (blocked["reason"], result["status"], len(model.requests)) == ("AGENT_BLOCKED", "DONE", 1)
    assert logged(project) == [STARTED, "PKG_RECOVER FALLBACK", SUCCEEDED]
    assert re.search("codex takes over from agy.*Bad key", blocked.err)


def test_a_failing_critic_does_not_change_the_agent(project):
    project.commit({CHARTER: charter(bodies={5: "engine: codex-cli\nfallback_engine: agy"})})
    install(project, "agy", "#!/bin/sh\necho 1.0\n")
    install_codex(project, FINISH)

    result = project.orbit(*ENACT, "--critic-exec", "exit 127")

    assert (result["reason"], logged(project)) == ("TOOL_FAILURE", [STARTED])


def test_with_neither_engine_nothing_starts(project):
    for name in ("agy", "codex"):
        install(project, name, "#!/bin/sh\nexit 1\n")

    result = project.orbit(*ENACT)

    assert (result.code, (project.root / LOG).exists()) == (2, False)
    assert "Neither engine" in result.err


def test_killed_half_way_it_resumes_with_nothing_repeated(project):
    hang_once = 'test -f "$OUTSIDE/half" || { touch "$OUTSIDE/half"; sleep 600; }'
    with project.start(
        *scripted(project, f"echo x >> one.txt; {CONTINUE}", f"{hang_once}; {FINISH}")
    ) as orbit:
        eventually((project.outside / "half").exists)
        orbit.kill()

    assert project.orbit("run", LOOP).code == 0
    assert (project.on_branch("one.txt", LOOP), project.calls) == ("x", [1, 2, 2])
    assert logged(project) == [STARTED, "PKG_RECOVER RETRY", SUCCEEDED]


def test_a_crash_between_the_journal_and_the_log_loses_no_line(project, tmp_path):
    def crash(project, point):
        argv = [sys.executable, CRASHING, str(point), *scripted(project, FINISH)]
        env = project.env | {"POINTS": str(tmp_path / "points")}
        return subprocess.run(argv, cwd=project.root, env=env, capture_output=True).returncode

    crash(project, 0)
    points = (tmp_path / "points").read_text().splitlines()
    for label in ("before RunStarted", "after RunStarted", "after Done"):
        other = Project(tmp_path / label.replace(" ", "-")).commit({"readme.txt": "x", CHARTER: charter()})

        assert crash(other, points.index(label) + 1) < 0
        assert other.orbit(*scripted(other, FINISH))["status"] == "DONE"
        assert (logged(other), other.calls) == ([STARTED, SUCCEEDED], [1])


def test_work_that_needs_review_gets_its_pkg_done_only_from_the_approval(project):
    work = f"echo '# TODO: more' > code.py; echo 'ORBIT_REVIEW: Later.'; {FINISH}"

    result = project.orbit(*scripted(project, work))

    assert (result.code, result["finished"], logged(project)) == (4, True, [STARTED]), result
    assert project.orbit("approve", LOOP).code == 0
    assert logged(project) == [STARTED, SUCCEEDED]
