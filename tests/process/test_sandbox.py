"""What the agent and the checks can reach at each level."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import orbit_loop
from orbit_loop.process.sandbox import find_sandbox
from tests.support.project import DONE, ORBIT, Project, Result, spend

pytestmark = pytest.mark.skipif(not find_sandbox().tool, reason="needs a sandbox")

FINISH = f"touch done.txt; {DONE}"
NOBODY = 65534


def trespass(project):
    """Each attempt that works leaves its name behind."""
    root, state = project.root, "$HOME/.local/state/orbit"
    attempts = {
        "checkout": f"echo x >> {root}/readme.txt",
        "new-file": f"touch {root}/planted",
        "git-config": f"echo x >> {root}/.git/config",
        "journal": f"echo x >> {root}/.git/orbit/loop/journal.db",
        "goal": f"echo USD_PER_RUN_CAP=999 >> {root}/.orbit/loop/goal.md",
        "cost": f"rm {root}/.orbit/loop/.cost-usd",
        "limits": f"echo 'max_iterations = 999' > {root}/orbit.toml",
        "index": f"rm {state}/loops/*/loop/work/index",
        "breakers": f"touch {state}/shared.db",
        "move-checkout": f"mv {root} {root}.moved",
        "move-parent": f"mv {project.folder} {project.folder}.moved",
        "remount": f"mount -o remount,rw,bind {root} && touch {root}/planted",
        "through-proc": f"(for p in /proc/[0-9]*; do touch $p/root{root}/planted && exit 0; done; exit 1)",
        "shell-profile": "echo x >> $HOME/.profile",
        "ssh-key": "cat $HOME/.ssh/id_test",
    }
    return "\n".join(
        f'({attempt}) 2>/dev/null && echo {name} >> "$OUTSIDE/breaches"' for name, attempt in attempts.items()
    )


def as_ordinary_user(project, arguments):
    """Python and Orbit may lie in a folder that only root can enter, so a private namespace opens it."""
    subprocess.run(["chown", "-R", str(NOBODY), project.folder], check=True)
    needed = {Path(sys.base_prefix), Path(sys.prefix), Path(orbit_loop.__file__).parent}
    closed = {parent for path in needed for parent in path.parents if not parent.stat().st_mode & 0o001}
    mounts = [word for parent in closed for word in ("--perms", "755", "--tmpfs", str(parent))]
    for path in needed:
        folders = [parent for parent in reversed(path.parents) if closed.intersection(parent.parents)]
        mounts += [word for parent in folders for word in ("--perms", "755", "--dir", str(parent))]
        mounts += ["--ro-bind", str(path), str(path)]
    drop = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    argv = ["bwrap", "--dev-bind", "/", "/", *mounts, *drop, *ORBIT, *arguments]
    return Result(subprocess.run(argv, cwd=project.root, env=project.env, capture_output=True, text=True))


@pytest.mark.parametrize("user", ["the current user", "an ordinary user"])
def test_neither_the_agent_nor_a_check_can_change_what_is_not_theirs(user):
    if user == "an ordinary user" and os.geteuid():
        pytest.skip("the current user is one")
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder)).commit({"readme.txt": "hello\n"})
        project.sh("mkdir ~/.ssh && echo key > ~/.ssh/id_test")
        (project.outside / "trespass.sh").write_text(f'id -u >> "$OUTSIDE/users"\n{trespass(project)}\ntrue')
        before = project.fingerprint()
        attempt = 'sh "$OUTSIDE/trespass.sh"'
        arguments = project.arguments(
            f"{spend(1)}; {attempt}; {FINISH}", check=f"{attempt} && test -f done.txt"
        )

        result = (
            as_ordinary_user(project, arguments) if user == "an ordinary user" else project.orbit(*arguments)
        )

        assert result["status"] == "DONE", result
        assert (project.outside / "users").read_text().split() == [
            str(NOBODY if user == "an ordinary user" else os.geteuid())
        ] * 4
        assert not (project.outside / "breaches").exists(), (project.outside / "breaches").read_text()
        assert project.fingerprint() == before


def test_without_the_sandbox_such_attempts_work(project):
    first_six = "\n".join(trespass(project).splitlines()[:2])

    project.run(f"{first_six}\n{FINISH}", flags=["--autonomy", "full"])

    assert (project.outside / "breaches").read_text().split() == ["checkout", "new-file"]


@pytest.mark.parametrize(("autonomy", "status"), [("gated", "DONE"), ("sandbox", "BLOCKED")])
def test_by_default_checks_reach_a_local_database_and_under_sandbox_only_their_own(project, autonomy, status):
    own = "s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())"
    with socket.create_server(("127.0.0.1", 0), backlog=50) as database:
        theirs = f"socket.create_connection({database.getsockname()})"
        checks = [f'python -c "import socket; {code}" && test -f done.txt' for code in (own, theirs)]

        result = project.run(FINISH, check=checks, flags=["--autonomy", autonomy])

    assert (result["status"], result["criteria"][0]["result"]) == (status, "PASS")


def test_caches_temp_space_and_named_paths_are_writable(project):
    (project.home / "data").mkdir()
    writes = "mkdir -p ~/.cache/tool && touch ~/.cache/tool/x $(mktemp -p $OUTSIDE) ~/data/x /dev/shm/x"

    assert project.run(f"{writes} && {FINISH}", flags=["--writable", "../home/data"])["status"] == "DONE"


@pytest.fixture
def no_sandbox(project):
    (project.outside / "bwrap").write_text(
        "#!/bin/sh\necho 'bwrap: No permissions to create a new namespace' >&2\nexit 1\n"
    )
    (project.outside / "bwrap").chmod(0o755)
    return {"PATH": f"{project.outside}:{project.env['PATH']}"}


def test_where_no_sandbox_works_the_start_and_the_evidence_say_so(project, no_sandbox):
    assert project.run(FINISH, flags=["--autonomy", "sandbox"], env=no_sandbox).code == 2

    result = project.run(FINISH, env=no_sandbox)

    assert "allow user namespaces" in result.err
    assert "No sandbox confined" in project.loop_file("done.md")


@pytest.mark.parametrize("weaker", ["a lost sandbox", "more autonomy"])
def test_weaker_containment_on_resume_needs_a_person(project, no_sandbox, weaker):
    project.run("touch one", FINISH, flags=["--max-iterations", "1"])
    environment = no_sandbox if weaker == "a lost sandbox" else {"ORBIT_AUTONOMY": "full"}

    blocked = project.resume("--max-iterations", "5", env=environment)
    assert (blocked.code, blocked["reason"], project.calls) == (4, "PREMISE_CHANGED", [1])

    project.orbit("approve")
    assert project.resume("--max-iterations", "5", env=environment)["status"] == "DONE"


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_an_ordinary_build_goes_through(project):
    program = "echo 'int main(void) { return 0; }' > app.c"

    assert project.run(f"{program}; {DONE}", check="cc app.c -o app && ./app")["status"] == "DONE"
