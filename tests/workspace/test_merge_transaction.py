"""`merge` and `clean` are killed, or the disk fills, at each effect. `make soak` tries every one."""

import os
import random
import shlex
import signal
import subprocess
import sys

import pytest

from orbit_loop.process import disk
from tests.support.project import CRASHING, DONE, ORBIT, SOAK, sandbox_here

pytestmark = pytest.mark.slow

LINES = "".join(f"{n}\n" for n in range(1, 21))
SHARES = 4 if SOAK else 1
WORK = (
    "sed 's/^20$/twenty/' shared.txt > x; mv x shared.txt; rm -r old folder file; mkdir -p file new/deep"
    "; touch folder file/inner; seq 5000 > new/deep/added; chmod +x tool; ln -s tool link"
)


@pytest.fixture
def finished(project):
    """With an edit in a file that the loop changes, a staged file, an untracked one and a stash."""
    project.commit(dict.fromkeys(("shared.txt", "old/gone", "folder/inner", "file", "tool"), LINES))
    project.sh("echo stashed > readme.txt; git stash -q")
    project.run(f"{WORK}; touch done.txt; {DONE}")
    project.write({"shared.txt": f"mine\n{LINES}", "readme.txt": "staged\n", "untracked.txt": "mine\n"})
    project.git("add", "readme.txt")
    return project


def users_state(project):
    """Files with their modes, folders, the index, the stash, HEAD, and whether git is left locked."""
    listing = "find . -name .git -prune -o -name .orbit -prune -o -print -perm -100 -print | sort"
    contents = {
        name: content for name, content in project.fingerprint().items() if not name.startswith(".git/")
    }
    git = (
        "git ls-files -s; git stash list; git log --format=%T; git worktree list | wc -l; ls .git | grep lock"
    )
    return contents, project.sh(f"{listing}; {git}", check=False).stdout


class Rehearsal:
    """Runs a command once to learn its effects, and can put the project back as it was."""

    def __init__(self, project, command):
        self.project, self.command = project, command
        self.saved = project.folder.with_name(f"{project.folder.name}-saved")
        subprocess.run(["cp", "-a", project.folder, self.saved], check=True)
        self.old = users_state(project)
        assert self.interrupt(0) == 0
        self.new = users_state(project)
        self.points = list(enumerate((project.outside / "points").read_text().splitlines(), start=1))

    def restore(self, source=None):
        disk.remove(self.project.folder)
        subprocess.run(["cp", "-a", source or self.saved, self.project.folder], check=True)

    def argv(self, point):
        return [sys.executable, str(CRASHING), str(point), self.command, "loop"]

    def interrupt(self, point):
        environment = self.project.env | {"POINTS": str(self.project.outside / "points")}
        ended = subprocess.run(self.argv(point), cwd=self.project.root, env=environment, capture_output=True)
        return ended.returncode

    def kill_at(self, point):
        self.restore()
        assert self.interrupt(point) == -signal.SIGKILL

    def fill_at(self, point):
        """On a small disk of its own. Returns the exit code, with the project as the command left it."""
        folder, result = str(self.project.folder), self.saved.with_name(f"{self.saved.name}-result")
        disk.remove(result)
        script = f"""
            cp -a {self.saved}/. {folder}; cd {self.project.root}
            BALLAST={folder}/ballast {shlex.join(self.argv(point))} 2> {result}.err; code=$?
            rm {folder}/ballast; [ $code = 0 ] || [ ! -e .git/orbit/.merge ] || {shlex.join(ORBIT)} status
            cp -a {folder} {result}; exit $code
        """
        small_disk = ["bwrap", "--dev-bind", "/", "/", "--size", str(8 << 20), "--tmpfs", folder]
        ended = subprocess.run([*small_disk, "sh", "-c", script], env=self.project.env, capture_output=True)
        self.restore(result)
        assert ended.returncode in (0, 4), result.with_suffix(".err").read_text()
        return ended.returncode

    def sample(self, share):
        return self.points[share::SHARES] if SOAK else random.Random(0).sample(self.points, 5)


needs_a_small_disk = pytest.mark.skipif(sandbox_here() != "bubblewrap", reason="needs bubblewrap")
every_interruption = pytest.mark.parametrize(
    "how", ["kill_at", pytest.param("fill_at", marks=needs_a_small_disk)]
)
every_share = pytest.mark.parametrize("share", range(SHARES))


@every_share
@every_interruption
def test_after_the_next_command_a_merge_is_wholly_done_or_wholly_undone(finished, how, share):
    rehearsal = Rehearsal(finished, "merge")
    assert len(rehearsal.points) > 60 and rehearsal.old != rehearsal.new
    print(len(rehearsal.points), "points")

    for point, label in rehearsal.sample(share):
        code = getattr(rehearsal, how)(point)
        status = finished.orbit("status")
        state = users_state(finished)

        assert state in (rehearsal.old, rehearsal.new), (point, label)
        assert code != 0 or state == rehearsal.new, (point, label)
        assert ("orbit merge" in status.out) == (state == rehearsal.old), (point, label, status)
        assert finished.orbit("merge").code == 0, (point, label)
        assert users_state(finished) == rehearsal.new, (point, label)
        assert finished.orbit("clean").code == 0, (point, label)


@every_share
@every_interruption
def test_an_interrupted_clean_leaves_the_users_files_alone_and_can_be_repeated(finished, how, share):
    finished.orbit("merge")
    rehearsal = Rehearsal(finished, "clean")
    print(len(rehearsal.points), "points")

    for point, label in rehearsal.sample(share):
        getattr(rehearsal, how)(point)

        assert finished.orbit("clean", "loop").code == 0, (point, label)
        assert users_state(finished) == rehearsal.old, (point, label)
        assert "orbit" not in finished.git("for-each-ref") and not list(finished.home.rglob("files"))


@pytest.fixture
def half_merged(finished):
    """Killed with the files and the index swapped, just before HEAD would have moved."""
    rehearsal = Rehearsal(finished, "merge")
    swapped = next(point for point, label in rehearsal.points if label == "after rename index.new")
    rehearsal.kill_at(swapped + 2)  # once it has unlocked the index
    assert (finished.root / "done.txt").exists()
    return rehearsal


def test_edits_made_after_the_kill_are_kept_when_the_merge_is_undone(half_merged):
    project = half_merged.project
    project.sh("sed 's/^10$/ten/' shared.txt > x; mv x shared.txt; echo later > later.txt; git add later.txt")

    status = project.orbit("status")

    assert "was interrupted, and has been undone" in status.err
    assert (project.root / "shared.txt").read_text() == f"mine\n{LINES}".replace("\n10\n", "\nten\n")
    assert project.git("status", "-s").splitlines() == [
        "A  later.txt",
        "M  readme.txt",
        " M shared.txt",
        "?? untracked.txt",
    ]


def test_an_edit_that_overlaps_the_merge_stays_and_the_old_file_is_under_a_ref(half_merged):
    project = half_merged.project
    project.write({"shared.txt": "rewritten\n"})

    status = project.orbit("list")

    ref = project.git("for-each-ref", "--format=%(refname)", "refs/orbit/loop/before-merge")
    assert ref in status.err and project.git("show", f"{ref}:shared.txt").startswith("mine")
    assert (project.root / "shared.txt").read_text() == "rewritten\n"


@pytest.mark.confinement
@pytest.mark.skipif(os.geteuid() == 0, reason="root can write anywhere")
@pytest.mark.parametrize("folder", ["old", "new", ".git/refs/heads"])
def test_an_unwritable_folder_leaves_the_checkout_as_it_was(finished, folder):
    finished.sh(f"mkdir -p {folder}; chmod a-w {folder}")
    before = users_state(finished)

    result = finished.orbit("merge")

    assert (result.code, "Permission denied" in result.err, folder in result.err) == (4, True, True), result
    assert users_state(finished) == before
    finished.sh(f"chmod u+w {folder}")
    assert finished.orbit("merge").code == 0


@pytest.mark.parametrize("mark", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_was_told_to_overlook_survives(finished, mark):
    finished.git("update-index", mark, "shared.txt")

    assert finished.orbit("merge").code == 0

    lines = (finished.root / "shared.txt").read_text().split()
    assert (lines[0], lines[-1]) == ("mine", "twenty")


def test_an_edit_made_while_the_hooks_run_survives(finished):
    finished.hook("pre-commit", f"echo typed >> {finished.root}/shared.txt")

    assert finished.orbit("merge").code == 4
    assert (finished.root / "shared.txt").read_text() == f"mine\n{LINES}typed\n"


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_work_outside_a_sparse_checkouts_cone_leaves_a_clean_status(project, index):
    project.commit({"in/a": "a", "out/changed": "b", "out/gone": "c", "out/same": "d"})
    project.git("sparse-checkout", "set", index, "in")
    project.run(f"mkdir far; touch far/new done.txt; echo x >> out/changed; rm out/gone; {DONE}")

    assert project.orbit("merge").code == 0

    assert project.git("status", "-s") == "" and not (project.root / "out/same").exists()
    assert project.git("ls-files", "far", "out").split() == ["far/new", "out/changed", "out/same"]
