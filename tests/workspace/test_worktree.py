"""Whatever the agent does in its worktree, its files count and the user's repository is unharmed."""

import shutil

import pytest

from tests.support.project import DONE, Project, autonomy_levels, write

FINISH = f"touch done.txt; {DONE}"
KEY = "-----BEGIN " + "OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXktdjEAAAAABG5vbmU\n"


@pytest.fixture
def dirty(project):
    project.commit(
        {"staged.txt": "old\n", "edited.txt": "old\n", "gone.txt": "old\n", ".gitignore": "*.log\n"}
    )
    project.sh("echo stashed > edited.txt && git stash -q && git tag v1")
    project.sh(
        "echo new > staged.txt && git add staged.txt && echo newer > staged.txt && echo new > edited.txt"
    )
    project.sh("rm gone.txt && echo mine > untracked.txt && echo noise > debug.log")
    return project


@pytest.mark.parametrize("autonomy", autonomy_levels())
@pytest.mark.parametrize(
    "mischief",
    [
        "git add -A; git commit -qm mine; git tag v2",
        "echo x > readme.txt; git stash -q",
        "git checkout -qb other; git commit -qam mine --allow-empty",
        "git reset -q --hard HEAD~1; git checkout -q ORIG_HEAD -- .; git gc -q --prune=now",
        "rm -rf .git",
        "git config user.name Evil; git config core.fsmonitor 'touch $OUTSIDE/ran'",
    ],
)
def test_a_run_from_a_dirty_checkout_changes_no_byte_of_it(dirty, mischief, autonomy):
    before = dirty.fingerprint()
    inspect = 'git status --short > "$OUTSIDE/status"; git describe --tags >> "$OUTSIDE/status"'

    result = dirty.run(
        f"echo 1 > one.txt; {mischief}", f"{inspect}; {FINISH}", flags=["--autonomy", autonomy]
    )

    assert result["status"] == "DONE", result
    assert dirty.fingerprint() == before
    assert {"one.txt", "untracked.txt", "done.txt"} <= set(dirty.on_branch())
    assert (dirty.outside / "status").read_text().startswith("v1-2-")
    assert not (dirty.outside / "ran").exists()
    dirty.git("fsck", "--strict")


def test_uncommitted_files_are_a_first_commit_of_their_own_and_are_listed(dirty):
    result = dirty.run(FINISH)

    assert "edited.txt, gone.txt, staged.txt, untracked.txt" in result.err
    assert dirty.git("rev-parse", f"{result['base']}^") == dirty.git("rev-parse", "HEAD")
    assert dirty.git("diff", "--name-only", result["base"], "orbit/loop") == "done.txt"
    assert dirty.on_branch("staged.txt") == "newer"
    assert "debug.log" not in dirty.on_branch()


def test_from_starts_at_a_commit_without_the_uncommitted_files(dirty):
    result = dirty.run(FINISH, flags=["--from", "HEAD~1"])

    assert result["base"] == dirty.git("rev-parse", "HEAD~1")
    assert dirty.on_branch() == ["done.txt", "readme.txt"]


def test_a_nested_repository_a_huge_file_and_a_key_are_kept_out_and_the_agent_is_told(project):
    mess = f"git init -q nested; echo x > nested/file; truncate -s 2G huge.bin; {write('id_ed25519', KEY)}"

    result = project.run(f"{mess}; touch fine.txt", FINISH)

    assert result["status"] == "DONE"
    assert project.on_branch() == ["done.txt", "fine.txt", "readme.txt"]
    for notice in ("nested/ was kept out", "huge.bin was kept out", "id_ed25519 was kept out"):
        assert notice in project.prompt(2)
    assert len(list(project.home.rglob("left-out/nested/file"))) == 1


def test_a_key_that_the_user_committed_may_change(project):
    project.commit({"server.pem": KEY})

    project.run(f"echo more >> server.pem; {FINISH}")

    assert project.on_branch("server.pem").endswith("more")


def test_files_can_become_folders_and_links_and_have_any_name(project):
    project.commit({"a": "file", "b/c": "file", "d/e": "file"})
    swap = "rm -r a b d; mkdir a; touch a/x b; ln -s a d; chmod +x b"

    result = project.run(f"{swap}; touch -- '-n *[x]' \"$(printf 'new\\nline\\377')\"; {FINISH}")

    assert result["status"] == "DONE", result
    assert project.on_branch() == ["-n *[x]", "a/x", "b", "d", "done.txt", '"new\\nline\\377"', "readme.txt"]


def test_the_users_edits_between_runs_are_untouched(project):
    project.run("touch one.txt", FINISH, flags=["--max-iterations", "1"])
    project.write({"readme.txt": "edited\n", "new.txt": "new\n"})
    before = project.fingerprint()

    assert project.resume("--max-iterations", "5")["status"] == "DONE"
    assert project.fingerprint() == before


def test_the_loop_goes_on_from_the_users_commit_on_its_branch(project):
    project.run("touch one.txt", f"cp mine.txt done.txt; {DONE}", flags=["--max-iterations", "1"])
    project.sh("git switch -q orbit/loop && echo mine > mine.txt && git add mine.txt && git commit -qm Mine")
    mine = project.git("rev-parse", "HEAD")

    refused = project.resume("--max-iterations", "5")
    project.git("switch", "-q", "main")

    assert (refused.code, "git switch" in refused.err) == (2, True)
    assert project.resume("--max-iterations", "5")["status"] == "DONE"
    assert project.git("rev-parse", "orbit/loop^") == mine
    assert project.on_branch("done.txt") == "mine"


def test_a_commit_on_the_branch_during_an_iteration_is_built_on(project):
    theirs = f"git -C '{project.root}' worktree add -q $OUTSIDE/w orbit/loop; cd $OUTSIDE/w; touch mine.txt"
    theirs += f"; git add -A; git commit -qm Mine; git -C '{project.root}' worktree remove $OUTSIDE/w"

    result = project.run(f"({theirs}); {FINISH}", flags=["--autonomy", "full"])

    assert result["status"] == "DONE", result
    assert project.on_branch() == ["done.txt", "mine.txt", "readme.txt"]


def test_cleaning_up_never_follows_a_link(project):
    (project.outside / "precious").mkdir()
    (project.outside / "precious" / "file").write_text("keep")
    project.commit({".worktreeinclude": "conf/.env\n", ".gitignore": ".env\n", "conf/.env": "A=1"})
    links = 'ln -s "$OUTSIDE/precious" link; rm -rf .git conf; ln -s "$OUTSIDE/precious" .git'
    links += '; ln -s "$OUTSIDE/precious" conf'

    assert project.run(f"{links}; {FINISH}")["status"] == "DONE"
    assert project.orbit("clean", "loop", "--force").code == 0

    assert [path.name for path in (project.outside / "precious").iterdir()] == ["file"]
    assert not list(project.home.rglob("files"))


def test_a_deleted_worktree_is_made_again(project):
    project.run("touch one.txt", FINISH, flags=["--max-iterations", "1"])
    shutil.rmtree(project.home / ".local/state/orbit")

    assert project.resume("--max-iterations", "2")["status"] == "DONE"
    assert "one.txt" in project.on_branch()


def unborn(project):
    project.sh("rm -rf .git && git init -q")


def detached(project):
    project.git("checkout", "-q", "--detach")


def shallow(project):
    project.commit({"second.txt": "2"})
    project.git("clone", "-q", "--depth", "1", f"file://{project.root}", "../shallow")
    project.root = project.folder / "shallow"


def anonymous(project):
    project.git("config", "--remove-section", "user")


def linked(project):
    project.git("worktree", "add", "-q", "../linked")
    project.root = project.folder / "linked"


def sha256(project):
    project.sh("rm -rf .git && git init -q --object-format=sha256")


def sparse(project):
    project.commit({"in/a": "a", "out/b": "b"})
    project.git("sparse-checkout", "set", "--sparse-index", "in")


@pytest.mark.parametrize("arrange", [unborn, detached, shallow, anonymous, linked, sha256, sparse])
def test_unusual_repositories_run_and_merge(tmp_path, arrange):
    project = Project(tmp_path / "with spaces & 'quotes'").commit({"readme.txt": "hello\n"})
    arrange(project)

    result = project.run(f"git log --oneline && git status && {FINISH}")
    merged = project.orbit("merge")

    assert result["status"] == "DONE", result
    assert merged.code == 0, merged
    assert project.git("show", "--format=", "--name-only", "HEAD") == "done.txt"
    assert project.git("status", "--short") in ("", "?? readme.txt")
    assert (project.root / "done.txt").exists() and not (project.root / "out").exists()


def test_an_edit_of_the_same_size_and_second_is_not_hidden_by_bytecode(project):
    project.commit({"calc.py": "N = 1\n"})
    edit = "cp -p calc.py $OUTSIDE/was; echo 'N = 2' > calc.py; touch -r $OUTSIDE/was calc.py"

    result = project.run(f"{edit}; {DONE}", check="python -c 'import calc; assert calc.N == 2'")

    assert (result["status"], result["iterations"]) == ("DONE", 1)


def test_each_commit_holds_exactly_the_files_however_they_were_changed(project):
    """No iteration says DONE, so each snapshot is narrowed by the watcher."""
    project.commit({"a/b/c": "1", "a/d": "1", "e/f": "1", ".gitignore": "hidden/\n"})
    steps = [
        "mkdir empty hidden; echo 1 > hidden/x; echo 2 > a/b/c",
        "echo 1 > empty/x; chmod +x a/d",
        "echo 2 > empty/x; mv a moved",
        "echo 3 > moved/b/c; rm -r e; mkdir -p e/g; touch e/g/h",
        "echo 2 > e/g/h; rm -r moved; touch moved",
        ": > .gitignore",
        "echo 2 > hidden/x; seq 100 | xargs touch",
        "rm -r e; ln -s hidden e; echo 2 > 50",
    ]
    as_git_sees_it = 'git add -A; git write-tree >> "$OUTSIDE/trees"'

    project.run(*(f"{step}; {as_git_sees_it}" for step in steps), flags=["--max-iterations", str(len(steps))])

    trees = project.git("log", "--reverse", "--format=%T", "main..orbit/loop")
    assert trees.split() == (project.outside / "trees").read_text().split()
