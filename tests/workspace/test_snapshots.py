"""Whatever the agent wrote is committed, unless git ignores it or the agent is told why not."""

import pytest

from tests.support.project import CONTINUE, DONE, Project, eventually

FINISH = f"touch done.txt; {DONE}"


def test_what_checks_write_is_neither_committed_nor_progress(project):
    check = "mkdir -p reports; date > reports/$$.xml; date > report.txt; echo dirty >> readme.txt; false"

    result = project.run("mkdir -p __pycache__; echo $$ > __pycache__/x.pyc", check=check)

    assert result["reason"] == "CONVERGENCE_STALL"
    assert result["head"] == result["base"]


@pytest.mark.parametrize("status", [DONE, CONTINUE])
def test_the_agents_file_in_a_folder_that_a_check_made_is_committed(project, status):
    check = "mkdir -p docs; date > docs/build.log; test -f docs/guide.md"

    result = project.run(f"echo text > docs/guide.md; {status}", DONE, check=check)

    assert (result["status"], project.on_branch()) == ("DONE", ["docs/guide.md", "readme.txt"])


def test_a_file_that_a_check_made_is_committed_once_the_agent_changes_it(project):
    check = "[ -f config.ini ] || echo a=0 > config.ini; test -f done.txt"
    edit = "cp -p config.ini $TMPDIR/was; echo a=1 > config.ini; touch -r $TMPDIR/was config.ini"

    project.run(f"TMPDIR=$OUTSIDE; {edit}; {FINISH}", check=check)

    assert project.on_branch("config.ini") == "a=1"


def test_a_fixture_that_is_only_named_like_a_tools_folder_is_committed(project):
    paths = ["fixtures/.coverage.ini", "fixtures/node_modules/dep/index.js", "fixtures/old.pyc"]

    project.run(f"mkdir -p fixtures/node_modules/dep; touch {' '.join(paths)}; {FINISH}")

    assert project.on_branch() == ["done.txt", *paths, "readme.txt"]


def test_installed_packages_are_not_committed_and_the_agent_is_told_how_they_can_be(project):
    install = "mkdir -p node_modules/dep .venv; touch node_modules/dep/index.js .venv/pyvenv.cfg"

    project.run(install, f"echo '!/node_modules' > .gitignore; {FINISH}", FINISH)
    project.orbit("approve")  # a package that is committed can shadow the real one

    assert "are not committed: .venv/, node_modules/" in project.prompt(2)
    assert project.on_branch() == [".gitignore", "done.txt", "node_modules/dep/index.js", "readme.txt"]
    assert "`.venv/` is not in the commit" in project.loop_file("done.md")
    assert "node_modules" not in project.loop_file("done.md").partition("## Set aside")[2]


@pytest.fixture
def with_submodule(project):
    library = Project(project.folder, "library").commit({"lib.py": "old\n"})
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.root), "vendor")
    return project.commit()


def test_an_edit_in_a_submodule_is_kept_and_both_the_agent_and_the_user_are_told(with_submodule):
    project = with_submodule
    work = "echo new > vendor/lib.py; touch vendor/more.py"

    result = project.run(
        f"{work}; {FINISH}",
        f"grep old vendor/lib.py && {DONE}",
        check=["test -f done.txt", "touch vendor/built.o"],
    )

    assert (result["status"], project.calls) == ("DONE", [1, 2]), result
    assert "vendor/lib.py was kept out of the commit: it is part of the submodule vendor" in project.prompt(2)
    assert "vendor/more.py" in project.loop_file("done.md") and "built.o" not in result.err.replace(
        "touch vendor/built.o", ""
    )
    assert [path.read_text() for path in project.home.rglob("left-out/vendor/lib.py")] == ["new\n"]


def test_taking_a_submodule_out_is_work(with_submodule):
    project = with_submodule
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../library", "other/vendor")

    project.commit().run(f"git rm -qf vendor; {FINISH}")

    assert project.on_branch() == [".gitmodules", "done.txt", "other/vendor", "readme.txt"]
    assert project.orbit("merge").code == 0
    project.git("submodule", "status")


def test_a_submodule_that_is_moved_is_set_aside_and_stays_where_it_was(with_submodule):
    project = with_submodule

    result = project.run(f"git mv vendor third; {FINISH}", DONE, check="ls done.txt vendor/lib.py")

    assert (result["status"], project.git("diff", "--name-only", "main", "orbit/loop")) == (
        "DONE",
        "done.txt",
    )
    assert "third was kept out of the commit: a submodule cannot be added or moved" in project.prompt(2)


def test_files_in_place_of_a_submodule_merge_once_the_users_copy_is_emptied(with_submodule):
    project = with_submodule
    project.run(f"rm .gitmodules; {FINISH}")

    assert "git submodule deinit vendor" in project.orbit("merge").err
    project.git("submodule", "deinit", "vendor")
    assert (project.orbit("merge").code, project.git("ls-files", "vendor")) == (0, "vendor/lib.py")


@pytest.mark.parametrize(
    "hide", ["git stash -qu", "git switch -qc side; git add -A; git commit -qm side; git switch -q -"]
)
def test_work_in_a_stash_or_on_a_side_branch_is_set_aside_as_a_patch(project, hide):
    recover = "git apply $(sed -n 's/.*has been moved to \\(.*\\)\\./\\1/p' $ORBIT_PROMPT_FILE)/*.patch"

    project.run(f"echo 1 > new.py; echo 2 >> readme.txt; {hide}; {FINISH}", f"{recover}; {DONE}")

    assert (project.on_branch("new.py"), project.on_branch("readme.txt")) == ("1", "hello\n2")


def test_a_stash_that_was_applied_and_a_branch_that_was_kept_to_are_no_side_work(project):
    work = "git switch -qc side; touch a; git add a; git commit -qm a; echo 2 >> readme.txt"

    project.run(f"{work}; git stash -q; git stash apply -q; {FINISH}")

    assert project.calls == [1] and "Set aside" not in project.loop_file("done.md")


def test_the_checkouts_file_system_settings_do_not_describe_the_worktrees_disk(project):
    project.commit({"Notes.md": "text\n", "run.sh": "true\n"})
    if (project.root / "notes.md").exists():
        pytest.skip("needs a disk that tells letter case apart")
    for setting in ("ignorecase true", "filemode false", "symlinks false"):
        project.sh(f"git config core.{setting}")

    project.run(f"mv Notes.md NOTES.md; chmod +x run.sh; {FINISH}")

    assert project.on_branch() == ["NOTES.md", "done.txt", "readme.txt", "run.sh"]
    assert project.git("ls-tree", "orbit/loop", "run.sh").startswith("100755")
    assert project.orbit("merge").code == 0
    assert (project.root / "NOTES.md").exists() and not (project.root / "Notes.md").exists()


@pytest.mark.parametrize(
    "undo", ["git checkout -- vault.txt", "git stash -q", "git show HEAD:vault.txt > vault.txt"]
)
def test_a_file_under_a_filter_is_unchanged_when_the_agent_restores_it(project, undo):
    # Like git-crypt, it finds its key in the git directory.
    cipher = 'tr a-z "$(cat "$(git rev-parse --git-dir)/{}")"'
    project.write({".git/encrypt": "b-za", ".git/decrypt": "za-y"})
    project.git("config", "filter.crypt.clean", cipher.format("encrypt"))
    project.git("config", "filter.crypt.smudge", cipher.format("decrypt"))
    project.commit({".gitattributes": "vault.txt filter=crypt\n", "vault.txt": "plain\n"})

    result = project.run(
        f"echo edited > vault.txt; {undo}; {FINISH}", check="grep plain vault.txt && ls done.txt"
    )

    assert result["status"] == "DONE", result
    assert project.git("diff", "--name-only", "main", "orbit/loop") == "done.txt"


def test_a_file_that_git_refuses_to_add_is_set_aside_and_the_rest_is_saved(project):
    project.commit({".gitattributes": "*.rc working-tree-encoding=UTF-16\n"})

    result = project.run(f"echo abc > app.rc; touch a z; {FINISH}", DONE)

    assert (result["status"], "app.rc" in project.on_branch()) == ("DONE", False), result
    assert {"a", "z"} <= set(project.on_branch())
    assert "app.rc was kept out of the commit: git refuses to add it" in project.prompt(2)


@pytest.mark.parametrize(
    "damage",
    [
        "GIT_INDEX_FILE=$index git -C '{root}' --work-tree=$PWD add -A; git -C '{root}' gc -q --prune=now",
        "echo garbage > $index",
        "rm $index",
        "touch $index.lock",
    ],
    ids=["pruned objects", "garbage", "missing", "locked"],
)
def test_no_state_of_the_private_index_wedges_a_loop(project, damage):
    work = f'echo 1 > one; touch -t 200001010000 one; index=../../index; index="$PWD/$index"; {damage}'

    result = project.run(work.format(root=project.root), FINISH, flags=["--autonomy", "full"])

    assert (result["status"], project.on_branch("one")) == ("DONE", "1"), result


@pytest.mark.parametrize(
    "work",
    [
        "mkfifo .gitignore",
        "mkfifo sub/.gitattributes",
        "chmod 000 sub",
        "touch x.run.log.md; chmod 555 . sub",
    ],
)
@pytest.mark.confinement
def test_no_state_of_the_worktree_wedges_a_loop(project, work):
    result = project.run(f"mkdir sub; echo 1 > sub/file; touch done.txt; {work}; {DONE}", DONE)

    assert (result["status"], project.on_branch("sub/file")) == ("DONE", "1"), result


@pytest.mark.parametrize("ending", [["--max-iterations", "2"], []], ids=["a limit", "the gate"])
def test_a_write_through_a_hard_link_is_committed(project, ending):
    project.commit({".gitignore": "links/\n", "links/keep": ""})
    check = "echo dirty >> .gitignore; grep linked readme.txt"
    if ending:
        check += " && false"
    steps = ("mkdir -p links; touch one", "ln readme.txt links/x; echo linked >> links/x; touch two", "true")

    result = project.run(*steps, check=check, flags=ending)

    assert (project.on_branch("readme.txt"), result.code) == ("hello\nlinked", 3 if ending else 0), result


def test_two_files_that_are_set_aside_under_one_name_are_both_kept(project):
    key = "printf -- '-----BEGIN %s KEY-----\\nabcdef%s\\n' PRIVATE $ORBIT_ITERATION > id"

    project.run(key, f"{key}; {FINISH}")

    assert sorted(path.read_text()[-2] for path in project.home.rglob("left-out/id*")) == ["1", "2"]


def test_no_file_of_another_loop_is_committed_even_while_that_one_is_starting(project):
    project.write({"loops/other/goal.md": "# Other\n", "loops/other/runner.jsonl": "{}\n"})

    project.run(FINISH)

    assert project.on_branch() == ["done.txt", "readme.txt"]


def test_work_that_a_killed_run_left_is_saved_when_the_index_is_gone_too(project):
    work = '[ -f "$OUTSIDE/up" ] || { echo 1 > one; touch "$OUTSIDE/up"; sleep 600; }'
    with project.start(*project.arguments(f"{work}; {FINISH}")) as orbit:
        eventually((project.outside / "up").exists)
        orbit.kill()
    next(project.home.rglob("work/index")).unlink()

    assert (project.resume()["status"], project.on_branch("one")) == ("DONE", "1")
