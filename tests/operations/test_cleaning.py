"""Without --force, `clean` deletes no only copy."""

import pytest

from tests.support.project import DONE

FINISH = f"touch done.txt; {DONE}"


def worktree(project):
    return next(project.home.rglob("work/files/project"))


def set_aside(project):
    project.run(f"git init -q nested; touch nested/file; {FINISH}", DONE, flags=["--merge"])
    return "nested, set aside in"


def edited_by_hand(project):
    project.run(FINISH, flags=["--merge"])
    (worktree(project) / "readme.txt").write_text("mine\n")
    (worktree(project) / "new.txt").write_text("mine\n")
    return "readme.txt, new.txt, changed in"


def included_file_edited_by_hand(project):
    project.commit({".gitignore": ".env\n", ".worktreeinclude": ".env\n", ".env": "A=1\n"})
    project.run(FINISH, flags=["--merge"])
    (worktree(project) / ".env").write_text("A=2\n")
    return ".env, changed in"


def out_of_scope(project):
    project.run("touch other.txt", FINISH, flags=["--merge", "--scope", "done.txt"])
    return "the work in refs/orbit/loop/kept/1-out-of-scope"


def merge_that_was_reset_away(project):
    project.run(FINISH, flags=["--merge"])
    project.git("reset", "-q", "--hard", "HEAD~1")
    return "has work that is not merged"


@pytest.mark.parametrize(
    "arrange",
    [set_aside, edited_by_hand, included_file_edited_by_hand, out_of_scope, merge_that_was_reset_away],
)
def test_it_names_an_only_copy_and_needs_force(project, arrange):
    named = arrange(project)

    refused = project.orbit("clean", "loop")

    assert (refused.code, named in refused.err, worktree(project).exists()) == (2, True, True), refused
    assert project.orbit("clean", "loop", "--force").code == 0
    assert not list(project.home.rglob("files"))


def test_artifacts_and_a_reworded_merge_need_no_force(project):
    project.run(
        FINISH, check="mkdir -p out; date > out/log; touch readme.txt; ls done.txt", flags=["--merge"]
    )
    project.git("commit", "-q", "--amend", "-m", "Reworded")

    assert project.orbit("clean", "loop").code == 0


def test_a_merge_during_a_bisect_is_refused(project):
    project.run(FINISH)
    project.git("bisect", "start")

    merge, clean = project.orbit("merge"), project.orbit("clean")

    assert (merge.code, "git bisect reset" in merge.err, clean.code) == (2, True, 2)


def test_a_goal_file_that_never_ran_does_not_hide_the_loop_that_did(project):
    project.commit({"goal.md": "# Our goals for the year\n", "old/file": ""})
    project.run(f"rm -r old; {FINISH}")

    assert project.orbit("merge", cwd=project.root / "old").code == 0
    assert (project.root / "old").is_dir()  # the user's shell is in it
    assert "Removed the worktrees and refs of loop" in project.orbit("clean").out


def test_work_that_was_squashed_by_hand_is_no_only_copy(project):
    project.run(FINISH)
    project.commit({"done.txt": "", "other.txt": "mine\n"})

    assert project.orbit("clean", "loop").code == 0


def test_the_folder_of_a_discarded_loop_no_longer_says_done(project):
    project.run(FINISH)

    project.orbit("clean", "loop", "--force")

    assert "LAST_STATUS=CONTINUE" in project.loop_file("state.env")
    assert "VERIFY_GAP" not in project.orbit("audit", "loop").out


def test_steering_that_the_agent_has_not_seen_outlasts_clean(project):
    project.run("touch half; echo 'ORBIT_BLOCKED: Which?'", FINISH)
    project.orbit("steer", "loop", "The second one")
    project.orbit("clean", "loop", "--force")

    assert project.resume()["status"] == "DONE"
    assert "The second one" in project.prompt(2)
