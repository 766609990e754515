import pytest

from tests.support.project import DONE

FINISH = f"echo done > done.txt; {DONE}"
LINES = "".join(f"{n}\n" for n in range(1, 21))


def test_one_commit_lands_and_what_was_uncommitted_or_staged_stays_so(project):
    project.commit({"shared.txt": LINES})
    project.sh("sed -i 's/^1$/one/' shared.txt; echo new > untracked.txt")
    project.sh("echo staged > readme.txt; git add readme.txt")
    project.run("sed -i 's/^20$/twenty/' shared.txt", FINISH)
    project.write({"later.txt": "later"})

    assert project.orbit("merge").code == 0

    assert project.git("log", "--format=%s", "-2").splitlines() == ["Do the work", "A commit"]
    assert project.git("show", "--format=", "--name-only").split() == ["done.txt", "shared.txt"]
    assert project.git("status", "-s").splitlines() == [
        "M  readme.txt",
        " M shared.txt",
        "?? later.txt",
        "?? untracked.txt",
    ]
    assert project.git("diff", "--numstat", "shared.txt") == "1\t1\tshared.txt"
    assert (project.root / "shared.txt").read_text().endswith("twenty\n")


def test_work_on_an_uncommitted_file_stays_uncommitted(project):
    project.write({"draft.txt": "mine\n"})
    project.run(f"echo theirs >> draft.txt; {FINISH}")

    merged = project.orbit("merge")

    assert "as uncommitted as you left them: draft.txt" in merged.err
    assert project.git("status", "-s") == "?? draft.txt"
    assert (project.root / "draft.txt").read_text() == "mine\ntheirs\n"


def test_merging_twice_makes_one_commit_and_clean_then_needs_no_force(project):
    project.run(FINISH)
    assert project.orbit("clean", "loop").code == 2

    codes = [project.orbit(command, "loop").code for command in ("merge", "merge", "clean", "run")]

    assert codes == [0, 0, 0, 0]
    assert project.git("rev-list", "--count", "HEAD") == "2"
    assert project.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"
    assert project.calls == [1]


def refusing_hook(project):
    project.hook("pre-commit", "echo 'no commits on Friday' >&2; exit 1")
    return "no commits on Friday"


def conflicting_commit(project):
    project.commit({"done.txt": "mine"})
    return "both change done.txt"


def conflicting_file(project):
    project.write({"done.txt": "mine"})
    return "uncommitted changes to done.txt"


def ignored_file(project):
    project.write({"done.txt": "mine", ".git/info/exclude": "done.txt"})
    return "ignored file"


def breaking_commit(project):
    project.commit({"veto": ""})
    return "fails on the merged files"


@pytest.mark.parametrize(
    "obstacle", [refusing_hook, conflicting_commit, conflicting_file, ignored_file, breaking_commit]
)
def test_a_merge_that_fails_changes_nothing_and_names_the_branch(project, obstacle):
    project.run(FINISH, check="test -f done.txt && test ! -f veto")
    cause = obstacle(project)
    before = project.fingerprint()

    result = project.orbit("merge")

    assert result.code == 4
    assert cause in result.err and "orbit/loop" in result.err
    assert project.fingerprint() == before


def test_the_merge_flag_reports_a_failure_and_a_later_merge_mends_it(project):
    refusing_hook(project)

    result = project.run(FINISH, flags=["--merge"])
    assert (result.code, result["reason"]) == (4, "MERGE_FAILED")

    (project.root / ".git/hooks/pre-commit").unlink()
    assert project.orbit("merge").code == 0
    assert project.orbit("status", "--json")["status"] == "DONE"


def test_hooks_run_on_the_merge_alone_and_their_edits_land(project):
    project.hook("pre-commit", 'echo ran >> "$OUTSIDE/hook"; echo formatted > done.txt; git add done.txt')
    project.hook("commit-msg", 'echo "Hooked: yes" >> "$1"')

    assert project.run(FINISH, flags=["--merge"]).code == 0

    assert (project.outside / "hook").read_text() == "ran\n"
    assert project.git("log", "-1", "--format=%B").endswith("Hooked: yes")
    assert ((project.root / "done.txt").read_text(), project.git("status", "-s")) == ("formatted\n", "")


def test_a_head_that_moved_without_conflict_is_checked_and_merged(project):
    project.run(FINISH)
    project.commit({"other.txt": "other"})

    result = project.orbit("merge")

    assert (result.code, "checks run again" in result.err) == (0, True)
    assert project.git("ls-files").split() == ["done.txt", "other.txt", "readme.txt"]


def test_unfinished_work_is_merged_only_on_request(project):
    project.run("touch half.txt", flags=["--max-iterations", "1"])

    assert project.orbit("merge").code == 2
    assert project.orbit("merge", "--unfinished").code == 0
    assert "Unfinished" in project.git("log", "-1", "--format=%B")


def test_a_commit_after_done_is_verified_before_it_can_be_merged(project):
    project.run(FINISH)
    project.sh("git switch -q orbit/loop && git commit -q --allow-empty -m Mine && git switch -q main")

    assert project.orbit("merge").code == 2
    assert (project.resume()["head"], project.calls) == (project.git("rev-parse", "orbit/loop"), [1])
    assert project.orbit("merge").code == 0


@pytest.mark.parametrize(
    ("ignored", "work"),
    [
        ("data/only-copy.db", "echo new > data"),
        ("data", "mkdir data; echo new > data/file"),
        ("tracked/only-copy.db", "rm -r tracked; echo new > tracked"),
    ],
    ids=["a folder", "a file where a folder goes", "beside tracked files"],
)
def test_an_ignored_file_is_never_replaced(project, ignored, work):
    project.commit({".gitignore": "data\n*.db\n", "tracked/file": "old"})
    project.write({ignored: "mine"})
    project.run(f"echo '*.db' > .gitignore; {work}; {FINISH}")
    before = project.fingerprint()

    result = project.orbit("merge")

    assert (result.code, f"an ignored file of yours: {ignored}" in result.err) == (4, True)
    assert project.fingerprint() == before


@pytest.mark.parametrize(
    ("before", "work", "after", "status"),
    [
        ("seq 100 > draft", "mv draft final", "", ["?? final"]),
        ("echo mine >> a/x", "mv a/x a/y; echo theirs >> a/y", "", [" D a/x", "?? a/y"]),
        ("mv a/x a/y; echo mine >> a/y", "echo theirs >> a/y", "", [" D a/x", "?? a/y"]),
        ("git mv a b", "echo new > b/y", "", ["R  a/x -> b/x"]),
        ("", "mv a b", "echo mine > a/notes", ["?? a/notes"]),
    ],
    ids=["untracked file", "edited file", "the user's", "the user's folder", "the agent's folder"],
)
def test_a_rename_that_meets_uncommitted_work_is_no_conflict(project, before, work, after, status):
    project.commit({"a/x": LINES})
    project.sh(before)
    project.run(f"{work}; {FINISH}")
    project.sh(after)

    assert project.orbit("merge").code == 0

    assert project.git("status", "-s", "-uall").splitlines() == status
    assert all(
        (project.root / path).read_text().strip() == project.on_branch(path) for path in project.on_branch()
    )


def test_a_loop_that_went_on_after_a_merge_merges_what_is_new(project):
    project.run(f"echo 1 > version; {FINISH}", f"echo 2 > version; {DONE}", flags=["--merge"])
    goal = project.root / ".orbit/loop/goal.md"
    goal.write_text(goal.read_text().replace("test -f done.txt", "grep 2 version"))
    project.resume()

    assert project.orbit("merge").code == 0

    assert project.git("show", "--format=", "--name-only") == "version"
    assert (project.git("show", "HEAD:version"), project.git("status", "-s")) == ("2", "")


def test_work_after_a_merge_is_not_reported_as_merged(project):
    project.run(FINISH, f"touch more.txt; {DONE}", flags=["--merge"])
    goal = project.root / ".orbit/loop/goal.md"
    goal.write_text(goal.read_text().replace("done.txt", "more.txt"))

    assert project.resume().err.endswith("orbit merge loop\n")
