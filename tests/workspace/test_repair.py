"""A loop outlives a move of its repository and a `git clean`."""

import os
import shutil

import pytest

from tests.support.project import DONE, REJECT, Project, eventually, sandbox_here

pytestmark = pytest.mark.slow

FINISH = f"touch done.txt; {DONE}"


def killed_with_open_work(project):
    work = '[ -f "$OUTSIDE/up" ] || { echo 1 > one; touch "$OUTSIDE/up"; sleep 600; }'
    with project.start(*project.arguments(f"{work}; {FINISH}")) as orbit:
        eventually((project.outside / "up").exists)
        orbit.kill()
    eventually(lambda: not project.processes())


def test_a_repository_that_is_renamed_after_a_crash_resumes(project):
    killed_with_open_work(project)
    project.root = project.root.rename(project.folder / "renamed")

    result = project.resume()

    assert (result["status"], project.on_branch("one")) == ("DONE", "1"), result


@pytest.mark.skipif(not sandbox_here(), reason="needs a sandbox")
def test_a_new_clone_at_the_same_path_inherits_nothing(project):
    project.commit({".gitignore": "*.tmp\n"})
    project.run("touch left.tmp $XDG_CACHE_HOME/left", flags=["--max-iterations", "1"])
    shutil.rmtree(project.root)
    clone = Project(project.folder).commit({".gitignore": "*.tmp\n"})

    result = clone.run(f"test ! -e left.tmp -a ! -e $XDG_CACHE_HOME/left && {FINISH}")

    assert (result["status"], result["iterations"]) == ("DONE", 1)


def test_a_copy_of_a_repository_leaves_the_originals_open_work_alone(project):
    killed_with_open_work(project)
    shutil.copytree(project.root, project.folder / "copy")

    assert project.orbit("clean", "loop", "--force", cwd=project.folder / "copy").code == 0

    assert (project.resume()["status"], project.on_branch("one")) == ("DONE", "1")


@pytest.mark.parametrize("command", ["merge", "recover", "status", "run", "list"])
def test_the_loop_folder_comes_back_after_git_clean(project, command):
    project.write({".orbit/loop/verify.sh": "test -f done.txt\n"})
    project.run(FINISH, check="sh .orbit/loop/verify.sh")
    names = ("goal.md", "verify.sh", "done.md", "progress.md")
    before = [project.loop_file(name) for name in names]
    project.git("clean", "-fdxq")

    assert project.orbit(command).code == 0

    after = [project.loop_file(name) for name in names]
    assert after[:2] == before[:2] and "## Iteration 1" in after[3] and "# Done: loop" in after[2]
    assert project.calls == [1] and ".orbit" not in project.git("status", "-s")


def test_a_finding_can_be_approved_after_git_clean(project):
    project.run(f"echo $ORBIT_ITERATION > done.txt; {DONE}", critic=REJECT)
    project.git("clean", "-fdxq")

    assert project.orbit("approve").code == 0
    assert project.resume()["status"] == "DONE"


def test_git_clean_during_an_iteration_is_no_drift(project):
    result = project.run(f"git -C '{project.root}' clean -fdxq; {FINISH}", flags=["--autonomy", "full"])

    assert (result["status"], "Do the work" in project.loop_file("goal.md")) == ("DONE", True)


def test_a_branch_named_orbit_is_refused_with_the_fix(project):
    project.git("branch", "orbit")

    result = project.run(FINISH)

    assert (result.code, "git branch -m orbit" in result.err) == (2, True)


@pytest.mark.confinement
@pytest.mark.skipif(os.geteuid() == 0, reason="root can write anywhere")
def test_a_read_only_repository_is_not_called_damaged(project):
    project.run(FINISH)
    project.sh("chmod -R a-w .git")

    result = project.orbit("status")

    project.sh("chmod -R u+w .git")
    assert "damaged" not in result.err and (result.code == 0 or "is read-only" in result.err)
