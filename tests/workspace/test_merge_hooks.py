"""A merge commits as `git commit` does, and claims only what was seen."""

import os
import pty
import shutil
import subprocess

import pytest

from tests.support.project import DONE, ORBIT

pytestmark = pytest.mark.slow

FINISH = f"echo done > done.txt; {DONE}"


def message(project):
    return project.git("log", "-1", "--format=%B")


def test_a_commit_that_needs_an_uncommitted_file_does_not_say_that_it_is_verified(project):
    project.write({"helper.txt": "mine\n"})
    project.run(FINISH, check="test -f done.txt -a -f helper.txt")

    merged = project.orbit("merge")

    assert (merged.code, "pass only with your uncommitted helper.txt" in merged.err) == (0, True)
    assert "Verified" not in message(project) and "uncommitted helper.txt" in message(project)


def test_the_tree_that_the_gate_proved_is_not_checked_again(project):
    project.run(FINISH, check='echo x >> "$OUTSIDE/runs"; test -f done.txt')
    project.write({"later.txt": "mine\n"})
    runs = (project.outside / "runs").read_text()

    assert project.orbit("merge").code == 0
    assert ((project.outside / "runs").read_text(), "Verified by" in message(project)) == (runs, True)


def test_what_a_hook_rewrites_is_checked_before_it_lands(project):
    project.run(FINISH, check="grep done done.txt")
    project.hook("pre-commit", "echo broken > done.txt; git add done.txt")
    before = project.fingerprint()

    result = project.orbit("merge")

    assert (result.code, "fails on the merged files" in result.err) == (4, True)
    assert project.fingerprint() == before


@pytest.mark.parametrize(
    "question", ["git symbolic-ref --short HEAD", "git branch --show-current", "git config hooks.protected"]
)
def test_a_hook_that_forbids_commits_on_main_does(project, question):
    project.run(FINISH)
    project.git("config", "hooks.protected", "main")
    project.hook("pre-commit", f'[ "$({question})" != main ] || {{ echo "not on main"; exit 1; }}')

    result = project.orbit("merge")

    assert (result.code, "not on main" in result.err) == (4, True)


def test_a_hook_finds_installed_tools_and_adds_nothing_of_orbits(project):
    project.commit({".gitignore": "node_modules/\n.husky/_/\n", "node_modules/lint": "echo linted\n"})
    project.run(FINISH)
    project.write({".husky/_/pre-commit": '#!/bin/sh\n. "$(dirname "$0")/h"\n'})
    project.write({".husky/_/h": 'sh node_modules/lint > "$OUTSIDE/hook" && git add -A\n'})
    project.sh("chmod +x .husky/_/pre-commit; git config core.hooksPath .husky/_")

    assert project.orbit("merge").code == 0

    assert (project.outside / "hook").read_text() == "linted\n"
    assert project.git("show", "--format=", "--name-only") == "done.txt"


def test_post_commit_runs_once_and_after_the_merge_has_landed(project):
    project.run(FINISH)
    project.hook("pre-commit", "true")
    project.hook("post-commit", 'echo "$PWD $(git rev-parse HEAD) $(cat done.txt)" >> "$OUTSIDE/hook"')

    project.orbit("merge")

    assert (
        project.outside / "hook"
    ).read_text() == f"{project.root} {project.git('rev-parse', 'HEAD')} done\n"


def test_a_merge_that_is_killed_in_a_hook_leaves_no_registered_worktree(project):
    project.run(FINISH)
    project.hook("pre-commit", 'kill -9 "$(cat "$OUTSIDE/pid")"; exit 1')
    before = project.fingerprint()

    project.sh(f'echo $$ > "$OUTSIDE/pid"; exec {" ".join(ORBIT)} merge', check=False)

    assert project.fingerprint() == before
    project.hook("pre-commit", "true")
    assert project.orbit("merge").code == 0


def test_the_message_can_be_given_and_edited(project):
    project.run(FINISH)
    editor = """sh -c 'printf "\\n# a comment\\nEdited\\n" >> "$0"'"""

    assert project.orbit("merge", "--edit", env={"GIT_EDITOR": "sh -c ': > $0'"}).code == 4
    assert (
        project.orbit("merge", "-m", "feat: x", "-m", "Why.", "--edit", env={"GIT_EDITOR": editor}).code == 0
    )

    assert message(project) == "feat: x\n\nWhy.\n\nEdited"


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
def test_a_signing_key_can_ask_for_its_passphrase(project):
    project.sh("ssh-keygen -q -t ed25519 -N open-sesame -f ~/key")
    project.sh("git config gpg.format ssh; git config user.signingKey ~/key; git config commit.gpgSign true")
    unattended = project.run(FINISH, flags=["--merge"])
    assert (unattended["reason"], "in a terminal" in unattended.err) == ("MERGE_FAILED", True)

    terminal, theirs = pty.openpty()
    options = {"cwd": project.root, "env": project.env, "preexec_fn": lambda: os.login_tty(theirs)}
    with subprocess.Popen([*ORBIT, "merge"], **options) as merge:
        os.close(theirs)
        shown = b""
        while b"passphrase" not in shown:
            shown += os.read(terminal, 1000)
        os.write(terminal, b"open-sesame\n")
        while b"Next:" not in shown:
            shown += os.read(terminal, 1000)
    os.close(terminal)

    assert (merge.returncode, "SSH SIGNATURE" in project.git("cat-file", "commit", "HEAD")) == (0, True)


def test_a_hook_that_fixes_files_and_fails_has_its_fixes_land(project):
    project.run(f"echo 'done  ' > done.txt; {DONE}")
    project.write({"trim.sh": "grep -q ' $' done.txt || exit 0; echo done > done.txt; exit 1\n"})
    project.hook("pre-commit", "sh trim.sh")  # which is not tracked

    assert project.orbit("merge").code == 0

    assert (project.git("show", "HEAD:done.txt"), project.git("status", "-s")) == ("done", "?? trim.sh")
