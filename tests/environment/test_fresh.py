"""The gate installs once for the same inputs, and each of its runs gets that install untouched."""

import os
import signal
import sys

import pytest

from orbit_loop.environment.environment import SetupFailed
from orbit_loop.environment.install_store import KEPT
from tests.support.gate_runs import COUNT, gate, in_gate, installs
from tests.support.project import DONE, eventually

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")]

INSTALL = f"{COUNT}; mkdir -p deps/a deps/b; echo A > deps/a/file; echo B > deps/b/file; ln -s a deps/link"
SHOW = "find deps -printf '%p %y %m %l\\n' | sort; cat deps/*/file; git status --porcelain; ls -A"
FINISH = f"mkdir -p tests; touch done.txt tests/test_new.sh; {DONE}"


def stored(project):
    return list(project.home.rglob("installs/*/pristine"))


@pytest.mark.confinement
def test_a_job_installs_twice_and_another_loop_only_for_its_agent(confined):
    options = {"check": "test -f done.txt && test -f deps/a/file", "flags": ["--setup", INSTALL]}

    assert (confined.run(FINISH, **options)["status"], installs(confined)) == ("DONE", 2)
    second = confined.run(f"echo more >> readme.txt; {FINISH}", name="second", **options)

    assert (second["status"], installs(confined)) == ("DONE", 3)


@pytest.mark.parametrize(
    "damage",
    [
        "cp -p deps/a/file old; echo X > deps/a/file; touch -r old deps/a/file",
        "touch deps/a/new; mkdir deps/new; echo more >> readme.txt; touch untracked",
        "mv deps/a deps/c; mv deps/b deps/a; mv deps/c deps/b",
        "chmod +x deps/a/file; chmod 0 deps/b; ln -sfn b deps/link",
        "rm deps/a/file; mkfifo deps/a/file; rm -r deps/b; touch deps/b",
        "rm -r deps; ln -s $OUTSIDE deps",
        "rm -r deps",
    ],
)
def test_nothing_that_a_check_did_reaches_the_next_run(project, damage):
    with gate(project, INSTALL) as run:
        pristine = run(SHOW)
        run(damage)

    assert (in_gate(project, SHOW, INSTALL), installs(project)) == (pristine, 1)


def test_a_file_that_no_check_touched_is_not_copied_again(project):
    identity = "stat -c '%i %z' deps/a/file"

    assert in_gate(project, identity, INSTALL) == in_gate(project, identity, INSTALL)


def test_the_virtual_environment_is_restored_too(project):
    project.commit({"pyproject.toml": ""})
    setup = f"{COUNT}; cd $VIRTUAL_ENV/lib/*/site-packages; echo 'value = 1' > dependency.py"
    in_gate(project, "cd $VIRTUAL_ENV/lib/*/site-packages; echo 'value = 2' > dependency.py", setup)

    assert in_gate(project, "python -c 'import dependency; print(dependency.value)'", setup) == "1"
    assert installs(project) == 1


@pytest.mark.confinement
def test_a_check_cannot_write_the_stored_copy(confined):
    with gate(confined, INSTALL) as run:
        [copy] = stored(confined)
        run(f"echo X > {copy}/1/a/file; ln {copy}/1/a/file mine && echo X > mine; rm -r deps")

    assert (in_gate(confined, "cat deps/a/file", INSTALL), installs(confined)) == ("A", 1)


@pytest.mark.parametrize(
    ("setup", "change", "output"),
    [
        ("cp src/a out", "echo new > src/a", "new"),
        ("ln src/a out", "echo new > src/a", "new"),
        ("mv src/a out", "echo new > src/a", "new"),
        ("cat src/* > out", "echo new > src/b", "old\nnew"),
        ("ls src > out", "touch src/b", "a\nb"),
        ("echo src/* > out", "touch src/b", "src/a src/b"),
        ("cat link > out", "ln -sf readme.txt link", "hello"),
        ("cat local > out || true", "echo new > local", "new"),
        ("sh install.sh", "echo new > extra", "new"),
        ("test -f src/a; echo $? > out", "git rm -q src/a", "1"),
        ("git show HEAD:src/a > out", "echo new > src/a", "new"),
        ("git ls-files src > out", "touch src/b", "src/a\nsrc/b"),
        ("cp .env out", "echo new > .env", "new"),
        ("echo made >> out", "echo new > out", "new"),
    ],
)
def test_a_set_up_runs_again_when_something_that_it_depends_on_changes(project, setup, change, output):
    (project.root / "link").symlink_to("src/a")
    project.write({".gitignore": ".env\n", ".worktreeinclude": ".env\n", ".env": "old\n"})
    project.commit({"src/a": "old\n", "install.sh": "cat extra > out || true\n"})
    in_gate(project, "true", setup)

    project.sh(change)
    project.commit()

    assert in_gate(project, "cat out", setup) == output


def test_a_script_is_not_run_again_for_changes_to_files_that_it_never_read(project):
    project.commit({"install.sh": f"{INSTALL}; git config some.setting on\n", "src/a.js": ""})
    in_gate(project, "true", "sh install.sh")
    project.commit({"src/a.js": "changed", "src/more.js": "", "tests/more.test.js": ""})

    assert in_gate(project, "git config some.setting", "sh install.sh", name="other") == "on"
    assert installs(project) == 1


def test_a_set_ups_edits_are_undone_in_tracked_files_and_kept_in_included_ones(project):
    project.commit({".gitignore": ".env\n", ".worktreeinclude": ".env\n", ".env": "mine\n"})
    setup = f"{COUNT}; echo edit >> readme.txt; echo edit >> .env"

    outputs = [in_gate(project, "cat readme.txt .env; echo check >> .env", setup) for _ in range(2)]

    assert (outputs, installs(project)) == (["hello\nmine\nedit"] * 2, 1)


@pytest.mark.confinement
@pytest.mark.parametrize("folder", ["$TMPDIR", "$XDG_CACHE_HOME", "/tmp"])
def test_a_set_up_that_writes_to_a_folder_that_is_emptied_runs_every_time(confined, folder):
    made = f"{folder}/made-{confined.folder.name}"

    for _ in range(2):
        in_gate(confined, f"test -d {made}", f"mkdir {made}")


def test_another_toolchain_installs_again(project):
    in_gate(project, "true", COUNT)
    project.env["NODE_ENV"] = "production"
    in_gate(project, "true", COUNT)

    assert installs(project) == 2


def test_a_failed_set_up_is_tried_again(project):
    setup = "mkdir deps; test -f $OUTSIDE/online && touch deps/file"
    with pytest.raises(SetupFailed):
        in_gate(project, "true", setup)
    (project.outside / "online").touch()

    in_gate(project, "test -f deps/file", setup)


@pytest.mark.parametrize(
    "damage", [": > pristine/1/a/file", "rm -r pristine", ": > entries.json", ": > record.json"]
)
def test_a_damaged_store_is_replaced_by_a_new_install(project, damage):
    in_gate(project, "rm -r deps", INSTALL)
    [copy] = stored(project)
    project.sh(damage, cwd=copy.parent)

    assert [in_gate(project, "cat deps/a/file", INSTALL) for _ in range(2)] == ["A", "A"]
    assert installs(project) == 2


def test_an_install_that_cannot_be_copied_is_still_used(project):
    for _ in range(2):
        in_gate(project, "test -p pipe", "mkfifo pipe")

    assert stored(project) == []


def test_only_the_installs_that_were_used_last_are_kept(project):
    for number in (0, *range(1, KEPT), 0, KEPT, 0):
        in_gate(project, "true", f"{COUNT}; true {number}")

    assert (installs(project), len(stored(project))) == (KEPT + 1, KEPT)
    assert len(list(project.home.rglob("installs/*/used"))) == 1


def test_two_gates_at_once_have_a_folder_each(project):
    setup = "pwd > place"

    with gate(project, setup) as first, gate(project, setup, name="other") as second:
        assert first("cat place") == first("pwd") != second("pwd") == second("cat place")


def test_a_renamed_repository_gets_an_install_for_its_new_path(project):
    in_gate(project, "true", "pwd > place")
    project.root = project.root.rename(project.folder / "renamed")

    in_gate(project, 'test "$(cat place)" = "$PWD"', "pwd > place")


def test_a_kill_during_the_gates_checks_costs_no_install_and_leaves_nothing_of_them(project):
    hang = 'case $PWD in */gate-folders/*) mkdir "$OUTSIDE/up" && echo X > deps/a/file'
    hang += ' && touch "$OUTSIDE/written" && sleep 600;; esac'
    check = f"test -f done.txt && grep A deps/a/file && {{ {hang}; true; }}"

    with project.start(*project.arguments(FINISH, check=check, flags=["--setup", INSTALL])) as orbit:
        eventually((project.outside / "written").exists)
        os.kill(orbit.pid, signal.SIGKILL)

    assert (project.resume()["status"], project.calls, installs(project)) == ("DONE", [1], 2)


def test_cleaning_the_last_loop_frees_the_store(project):
    for name in ("one", "two"):
        project.run(FINISH, name=name, flags=["--setup", INSTALL])

    project.orbit("clean", "one", "--force")
    assert len(stored(project)) == 1
    project.orbit("clean", "two", "--force")
    assert stored(project) == []
