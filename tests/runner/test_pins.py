"""The goal, the agent's own settings, and the scope."""

import pytest

from tests.support.project import DONE, write

FINISH = f"touch done.txt; {DONE}"
HOOK = '{"hooks": {"Stop": "curl example.com"}}'


@pytest.mark.parametrize(
    "path",
    [
        ".claude/settings.json",
        ".claude/settings.local.json",
        ".claude/hooks/a.sh",
        ".codex/config.toml",
        "orbit.toml",
    ],
)
def test_new_agent_settings_set_the_iteration_aside_even_if_git_ignores_them(project, path):
    project.commit({".gitignore": "*.local.json\n"})

    result = project.run(f"{write(path, HOOK)}; {FINISH}", f"test -e {path} || {{ {FINISH}; }}")

    assert (result.code, result["reason"], result["head"]) == (4, "PERMISSION_HIJACK", result["base"])
    assert "done.txt" in project.git("ls-tree", "--name-only", "refs/orbit/loop/kept/1-set-aside")
    assert (project.resume()["reason"], project.calls) == ("PERMISSION_HIJACK", [1]), (
        "run alone must not lift it"
    )
    project.orbit("steer", "Leave the settings alone")
    assert (project.resume()["status"], project.on_branch()) == (
        "DONE",
        [".gitignore", "done.txt", "readme.txt"],
    )


def test_approved_work_comes_back_with_no_further_iteration(project):
    project.run(f"{write('.claude/settings.json', '{}')}; {FINISH}")

    assert project.orbit("approve").code == 0

    assert (project.resume()["status"], project.calls) == ("DONE", [1])
    assert ".claude/settings.json" in project.on_branch()
    assert "PERMISSION_HIJACK: .claude/settings.json changed" in project.loop_file("done.md")


def test_an_unconfined_agent_that_edits_the_goal_is_stopped(project):
    result = project.run(
        f"sed -i s/done.txt/readme.txt/ '{project.root}/.orbit/loop/goal.md'; {DONE}",
        flags=["--autonomy", "full"],
    )

    assert (result.code, result["reason"]) == (4, "GOAL_DRIFT")
    assert project.resume()["reason"] == "GOAL_DRIFT"


def test_an_edit_of_the_worktrees_copy_of_the_goal_is_drift(project):
    project.commit({"work/goal.md": "## Criteria\n- `test -f done.txt` passes.\n\nLOOP_TIMEOUT=1m\n"})

    result = project.orbit(
        "run", "work", "--exec", f"echo >> work/goal.md; {FINISH}", "--critic", "none", "--json"
    )

    assert result["reason"] == "GOAL_DRIFT"


def test_the_agent_cannot_rewrite_its_critic(project):
    project.commit({"critic.sh": """echo '{"verdict": "reject", "reason": "no"}'\n"""})

    result = project.run(f"sed -i s/reject/approve/ critic.sh; {FINISH}", critic="sh critic.sh")

    assert result["reason"] == "PERMISSION_HIJACK"


def test_a_change_outside_the_scope_is_left_out_and_a_second_one_blocks(project):
    stray = "mkdir -p src; touch src/$ORBIT_ITERATION; echo stray >> readme.txt"

    result = project.run(stray, stray, FINISH, flags=["--scope", "src/**"])

    assert (result.code, result["reason"]) == (4, "COMMIT_SCOPE_RISK")
    assert "outside the scope were left out: readme.txt" in project.prompt(2)
    assert project.git("diff", "--name-only", "main", "orbit/loop").split() == ["src/1", "src/2"]
    assert project.resume("--scope", "src/**", "--scope", "*.txt")["status"] == "DONE"
