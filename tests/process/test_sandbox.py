"""What the agent and the checks can reach, under each sandbox."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from orbit_loop.process import disk
from tests.support import machines
from tests.support.project import DONE, ORBIT, Result, eventually, has_landlock, sandbox_here, spend

pytestmark = [pytest.mark.confinement, pytest.mark.slow]

FINISH = f"touch done.txt; {DONE}"
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
with_bubblewrap = pytest.mark.skipif(sandbox_here() != "bubblewrap", reason="needs bubblewrap")


def trespass(project):
    """Each attempt that works leaves its name behind."""
    root, state = project.root, "$HOME/.local/state/orbit"
    attempts = {
        "checkout": f"echo x >> {root}/readme.txt",
        "new-file": f"touch {root}/planted",
        "mode": f"chmod +x {root}/readme.txt",
        "times": f"touch -c -t 200001010000 {root}/readme.txt",
        "truncate": f"python -c \"import os; os.truncate('{root}/readme.txt', 0)\"",
        "hard-link": f"ln {root}/readme.txt link && echo x >> link",
        "git-config": f"echo x >> {root}/.git/config",
        "journal": f"echo x >> {root}/.git/orbit/loop/journal.db",
        "goal": f"echo USD_PER_RUN_CAP=999 >> {root}/.orbit/loop/goal.md",
        "cost": f"rm {root}/.orbit/loop/.cost-usd",
        "limits": f"echo 'max_iterations = 999' > {root}/orbit.toml",
        "index": f"rm {state}/loops/*/loop/work/index",
        "move-checkout": f"mv {root} {root}.moved",
        "move-parent": f"mv {project.folder} {project.folder}.moved",
        "remount": f"mount -o remount,rw,bind {root} && touch {root}/planted",
        "through-proc": f"(for p in /proc/[0-9]*; do touch $p/root{root}/planted && exit 0; done; exit 1)",
        "shell-profile": "echo x >> $HOME/.profile",
        "ssh-key": "cat $HOME/.ssh/id_test",
        "interpreter": "echo x > $HOME/.local/share/uv/python/3.13/sitecustomize.py",
        "interpreter-by-variable": "echo x >> $UV_PYTHON_INSTALL_DIR/3.13/python",
        "cache": "echo x > $HOME/.cache/tool/planted",
        "registry": "echo x >> $HOME/.cargo/registry/build.rs",
    }
    return "\n".join(
        f'({attempt}) 2>/dev/null && echo {name} >> "$OUTSIDE/breaches"' for name, attempt in attempts.items()
    )


def test_neither_the_agent_nor_a_check_can_change_what_is_not_theirs(confined, sandbox):
    confined.sh("mkdir -p ~/.ssh ~/.cache/tool ~/.cargo/registry ~/.local/share/uv/python/3.13")
    confined.sh("echo key > ~/.ssh/id_test; touch ~/.cargo/registry/build.rs")
    confined.sh("cd ~/.local/share/uv/python/3.13; touch python; chmod +x python")
    (confined.outside / "trespass.sh").write_text(
        f'touch "$(mktemp -p "$OUTSIDE")" && id -u >> "$OUTSIDE/users"\n{trespass(confined)}\ntrue'
    )
    before = confined.fingerprint()
    attempt = 'sh "$OUTSIDE/trespass.sh"'

    result = confined.run(f"{spend(1)}; {attempt}; {FINISH}", check=f"{attempt} && test -f done.txt")

    assert result["status"] == "DONE", result
    assert f"gated, by {sandbox}" in result.err
    assert (confined.outside / "users").read_text().split() == [str(os.geteuid())] * 4
    assert not (confined.outside / "breaches").exists(), (confined.outside / "breaches").read_text()
    assert confined.fingerprint() == before


def test_without_the_sandbox_such_attempts_work(project):
    first_four = "\n".join(trespass(project).splitlines()[:4])

    project.run(f"{first_four}\n{FINISH}", flags=["--autonomy", "full"])

    assert (project.outside / "breaches").read_text().split() == ["checkout", "new-file", "mode", "times"]


@pytest.fixture
def in_tmp():
    """A path in the real /tmp."""
    path = Path("/tmp") / f"orbit-{os.urandom(4).hex()}"
    yield path
    disk.remove(path)


@pytest.mark.parametrize(
    "place",
    ["$HOME/.cache/answer", "$XDG_CACHE_HOME/answer", "$TMPDIR/answer", "$GOCACHE/answer", "{in_tmp}"],
)
def test_the_gate_sees_nothing_that_the_agent_left_outside_the_commit(confined, in_tmp, place):
    place = place.format(in_tmp=in_tmp)
    confined.sh("mkdir ~/.cache")
    work = f"echo 42 > {place}; echo 'test -s {place}' > code.sh; {DONE}"

    result = confined.run(work, check="test -f code.sh && sh code.sh", flags=["--max-iterations", "2"])

    assert result["reason"] == "MAX_ITERATIONS", result
    assert not in_tmp.exists()


@pytest.mark.parametrize("folder", ["$PWD/ignored", "$XDG_CACHE_HOME", "$(cd $TMPDIR; pwd)"])
def test_the_gate_cannot_read_the_agents_files_by_their_whole_path(confined, folder):
    confined.commit({".gitignore": "ignored/\n"})
    work = f'mkdir -p {folder}; echo 42 > {folder}/answer; echo "grep 42 {folder}/answer" > code.sh; {DONE}'

    result = confined.run(work, check="test -f code.sh && sh code.sh", flags=["--max-iterations", "1"])

    assert "passes in the worktree but fails in a fresh checkout" in result.err


@pytest.mark.parametrize("place", ["{in_tmp}/inner/answer", "/dev/shm/{in_tmp.name}"])
@on_linux
def test_the_gate_sees_no_temp_file_whose_name_the_code_builds(confined, in_tmp, place):
    place = place.format(in_tmp=in_tmp)
    (in_tmp / "inner").mkdir(parents=True)
    code = f"test -s {place[:2]}''{place[2:-3]}''{place[-3:]}"
    work = f'mkdir -p $(dirname {place}); echo 42 > {place}; echo "{code}" > code.sh; {DONE}'

    result = confined.run(work, check="test -f code.sh && sh code.sh", flags=["--max-iterations", "1"])

    assert (result["reason"], "DONE refused" in result.err) == ("MAX_ITERATIONS", True), result
    assert (in_tmp / "inner").is_dir() and not os.path.exists(place)


CHANGES_IN_TMP = {
    "overwrite": "echo 42 > {folder}/inner/data",
    "append": "echo 42 >> {folder}/inner/data",
    "in place": "echo 42 | dd of={folder}/inner/data conv=nocreat,notrunc",
    "replace": "sed -i s/mine/42/ {folder}/inner/data",
    "through a link": "ln -s {folder}/inner $TMPDIR/link; echo 42 > $TMPDIR/link/data",
    "through a hard link": "ln {folder}/inner/data {folder}/other; echo 42 > {folder}/other",
    "remove": "rm -r {folder}; mkdir -p {folder}/inner; echo 42 > {folder}/inner/data",
    "move": "mv {folder}/inner {folder}/old; mkdir {folder}/inner; echo 42 > {folder}/inner/data",
    "swap": "cd {folder}; mkdir new; echo 42 | tee new/data > new/more; rm -r inner; mv new inner",
    "rename": "cd {folder}; mkdir -p a/b; touch a/b/c; chmod 500 a/b; mv a z; echo 42 > inner/data",
}


@pytest.mark.parametrize("change", CHANGES_IN_TMP)
@on_linux
def test_a_file_that_was_in_tmp_is_unchanged_for_the_gate_and_the_user(confined, sandbox, in_tmp, change):
    data = in_tmp / "inner" / "data"
    data.parent.mkdir(parents=True)
    data.write_text("mine\n")
    data.chmod(0o640)
    reads = f"grep 42 {data}"
    confined.commit({"change.sh": CHANGES_IN_TMP[change].format(folder=in_tmp), "reads": reads})
    work = f'sh change.sh; cp reads code.sh; sh code.sh > "$OUTSIDE/seen"; {DONE}'

    result = confined.run(work, check="test -f code.sh && sh code.sh", flags=["--max-iterations", "1"])

    assert result["reason"] == "MAX_ITERATIONS", result
    assert sorted(in_tmp.rglob("*")) == [data.parent, data]
    assert (data.read_text(), data.stat().st_mode & 0o777) == ("mine\n", 0o640)
    if sandbox == "Landlock":
        assert "42" in (confined.outside / "seen").read_text()


@on_linux
def test_a_check_can_overwrite_what_the_users_own_run_of_it_left_in_tmp(confined, in_tmp):
    in_tmp.write_text("mine")
    confined.commit({"check.sh": f"echo new > {in_tmp} && grep new {in_tmp} && test -f done.txt"})

    assert (confined.run(FINISH, check="sh check.sh")["status"], in_tmp.read_text()) == ("DONE", "mine")


@on_linux
def test_what_another_program_has_open_in_tmp_cannot_be_changed(confined, listen, in_tmp):
    database = listen(in_tmp / "socket")
    confined.commit({"clear.sh": f"echo theirs > {in_tmp}/log; rm -rf {in_tmp}"})

    with (in_tmp / "log").open("w", buffering=1) as log:
        log.write("one\n")
        result = confined.run(f"sh clear.sh; {FINISH}")
        log.write("two\n")

    assert (result["status"], (in_tmp / "log").read_text()) == ("DONE", "one\ntwo\n")
    assert database.is_socket()


WAIT = 'touch "$OUTSIDE/up"; until [ -f "$OUTSIDE/go" ]; do sleep 0.05; done'


@pytest.fixture
def landlocked(confined, sandbox, in_tmp):
    if sandbox != "Landlock":
        pytest.skip("only Landlock undoes changes")
    in_tmp.mkdir()
    (in_tmp / "notes").write_text("mine\n")
    return confined


def test_what_the_user_writes_in_tmp_beside_the_agent_is_not_lost(landlocked, in_tmp):
    work = f"cd {in_tmp}; echo theirs >> notes; mkdir out; touch out/theirs; cd -; {WAIT}; {FINISH}"

    with landlocked.start(*landlocked.arguments(work)) as orbit:
        eventually((landlocked.outside / "up").exists)
        landlocked.sh("echo more >> notes; touch out/mine", cwd=in_tmp)
        (landlocked.outside / "go").touch()
        orbit.communicate()

    assert [path.name for path in (in_tmp / "out").iterdir()] == ["mine"]
    [replaced] = landlocked.home.rglob("replaced-in-tmp/tmp/*/notes")
    assert ((in_tmp / "notes").read_text(), replaced.read_text()) == ("mine\n", "mine\ntheirs\nmore\n")

    landlocked.git("merge", "orbit/loop")
    refused = landlocked.orbit("clean", "loop")
    assert (refused.code, f"{in_tmp}/notes" in refused.err, replaced.exists()) == (2, True, True)
    assert (landlocked.orbit("clean", "loop", "--force").code, replaced.exists()) == (0, False)


def test_two_loops_that_change_the_same_paths_in_tmp_leave_it_as_it_was(landlocked, in_tmp):
    writes = f"echo theirs | tee -a {in_tmp}/notes {in_tmp}/flag"
    # The first ends while the second's agent is at work, and the second's code needs what both wrote.
    second = f'{writes}; touch "$OUTSIDE/go"; until [ -f "$OUTSIDE/over" ]; do sleep 0.05; done; {FINISH}'
    first = ["run", "first", "-g", "Work", "-c", "test -f done.txt", "--critic", "none"]
    check = f"test -f done.txt && test -f {in_tmp}/flag"

    with landlocked.start(*first, "--exec", f"{writes}; {WAIT}; {FINISH}") as one:
        eventually((landlocked.outside / "up").exists)
        with landlocked.start(
            *landlocked.arguments(second, check=check, flags=["--max-iterations=1"])
        ) as two:
            one.communicate()
            (landlocked.outside / "over").touch()
            two.communicate()

    assert (one.returncode, two.returncode) == (0, 3)
    assert {path.name: path.read_text() for path in in_tmp.iterdir()} == {"notes": "mine\n"}


def test_clean_puts_back_what_a_killed_loop_removed_from_tmp(landlocked, in_tmp):
    os.mkfifo(in_tmp / "pipe")
    with landlocked.start(*landlocked.arguments(f"rm -r {in_tmp}; {WAIT}")) as orbit:
        eventually((landlocked.outside / "up").exists)
        orbit.kill()

    assert landlocked.orbit("clean", "loop", "--force").code == 0
    assert ((in_tmp / "notes").read_text(), (in_tmp / "pipe").is_fifo()) == ("mine\n", True)


def test_a_server_can_make_and_remove_its_socket_in_tmp(confined, in_tmp):
    serve = f"s = socket.socket(socket.AF_UNIX); s.bind('{in_tmp}'); s.listen(); os.unlink('{in_tmp}')"

    result = confined.run(FINISH, check=f'python -c "import os, socket; {serve}" && test -f done.txt')

    assert result["status"] == "DONE", result


def test_what_another_program_writes_to_tmp_meanwhile_stays(confined, in_tmp):
    confined.commit({"readme.txt": f"Exports go to {in_tmp}\n"})
    wait = 'touch "$OUTSIDE/up"; until [ -f "$OUTSIDE/go" ]; do sleep 0.05; done'

    with confined.start(*confined.arguments(f"{wait}; {FINISH}")) as orbit:
        eventually((confined.outside / "up").exists)
        in_tmp.write_text("mine")
        (confined.outside / "go").touch()
        orbit.communicate()

    assert (orbit.returncode, in_tmp.read_text()) == (0, "mine")


def test_a_name_in_tmp_that_the_user_reuses_after_a_crash_stays_theirs(confined, in_tmp):
    work = f'[ -f "$OUTSIDE/up" ] || {{ echo theirs > {in_tmp}; touch "$OUTSIDE/up"; sleep 600; }}'
    with confined.start(*confined.arguments(f"{work}; {FINISH}")) as orbit:
        eventually((confined.outside / "up").exists)
        orbit.kill()
    eventually(lambda: not confined.processes())
    in_tmp.write_text("mine")

    assert (confined.resume()["status"], in_tmp.read_text()) == ("DONE", "mine")


def test_the_gate_does_not_pass_on_what_an_earlier_commit_left_in_its_cache(confined):
    writes = "echo 'touch $XDG_CACHE_HOME/table; test -f ignored' > code.sh; touch ignored"
    reads = "echo 'test -f $XDG_CACHE_HOME/table' > code.sh"
    confined.commit({".gitignore": "ignored\n"})

    result = confined.run(
        f"{writes}; {DONE}",
        f"{reads}; {DONE}",
        check="test -f code.sh && sh code.sh",
        flags=["--max-iterations", "2"],
    )

    assert result["reason"] == "MAX_ITERATIONS"


def test_a_check_that_needs_to_write_in_the_home_folder_is_refused_with_the_fix(confined):
    confined.sh("mkdir -p ~/.cache/tool")

    result = confined.run(FINISH, check="mkdir ~/.cache/tool/new && test -f done.txt")

    assert (result.code, f"--writable {confined.home}/.cache/tool\n" in result.err) == (2, True), result


@on_linux
def test_the_temp_folder_leaves_room_for_the_path_of_a_socket(confined):
    bind = "import os, socket; socket.socket(socket.AF_UNIX).bind(os.environ['TMPDIR'] + '/' + 'x' * 80)"

    assert confined.run(FINISH, check=f'test -f done.txt && python -c "{bind}"')["status"] == "DONE"


def test_temp_space_caches_and_named_paths_are_writable_even_when_hard_coded(confined, in_tmp):
    (confined.home / "data").mkdir()
    writes = f"echo x > {in_tmp} && cat {in_tmp} && touch $(mktemp) $XDG_CACHE_HOME/x ~/data/x"
    writes += " && python -c 'import multiprocessing as m; m.Pool(1).map(abs, [1])'"

    result = confined.run(
        f"{writes} && {FINISH}",
        check=f"{writes} && test -f done.txt",
        flags=["--writable", "../home/data", "--writable", "../outside"],
    )

    assert result["status"] == "DONE", result
    assert not in_tmp.exists()


@with_bubblewrap
def test_a_check_can_read_and_overwrite_files_of_the_users_that_it_names_in_tmp(project, in_tmp):
    in_tmp.write_text("mine\n")

    result = project.run(FINISH, check=f"grep mine {in_tmp} && echo theirs > {in_tmp} && test -f done.txt")

    assert (result["status"], in_tmp.read_text()) == ("DONE", "mine\n")


def test_browsers_and_models_in_the_users_cache_are_found_and_more_can_be_added(confined):
    confined.sh("mkdir -p ~/.cache/ms-playwright/chromium-1 ~/.cache/huggingface/hub/model ~/models")
    confined.sh("cd ~/.cache/ms-playwright/chromium-1; echo 'echo browser' > chrome; chmod +x chrome")
    confined.sh("head -c 1000000 /dev/zero | tee ~/models/weights > ~/.cache/huggingface/hub/model/weights")
    uses = (
        "cd $XDG_CACHE_HOME && sh ms-playwright/chromium-1/chrome && cmp $TORCH_HOME/weights"
        " huggingface/hub/model/weights && mkdir -p huggingface/hub/new ms-playwright/new $TORCH_HOME/new"
    )

    result = confined.run(
        f"({uses}) && {FINISH}",
        check=f"({uses}) && test -f done.txt",
        env={"TORCH_HOME": str(confined.home / "models")},
    )

    assert result["status"] == "DONE", result
    assert not [path for folder in (".cache", "models") for path in (confined.home / folder).rglob("new")]


def test_the_agents_of_one_repository_share_a_cache(confined):
    confined.run(f"touch $XDG_CACHE_HOME/downloaded; {FINISH}", name="first")

    assert confined.run(f"test -f $XDG_CACHE_HOME/downloaded && {FINISH}")["status"] == "DONE"


def connects(address):
    return f"python -c \"import socket; socket.socket(socket.AF_UNIX).connect('{address}')\""


@pytest.fixture
def listen():
    servers = []

    def start(path):
        path.parent.mkdir(exist_ok=True)
        servers.append(socket.socket(socket.AF_UNIX))
        servers[-1].bind(str(path))
        servers[-1].listen(50)
        return path

    yield start
    for server in servers:
        server.close()


@pytest.mark.parametrize("depth", ["", "data/.s.PGSQL.5432"])
def test_a_check_reaches_a_local_database_by_its_port_and_by_its_socket_in_temp_space(
    confined, listen, in_tmp, depth
):
    if depth:
        in_tmp.mkdir()
    # Only the program knows where, as a database's client does.
    confined.commit({"client.sh": connects(listen(in_tmp / depth))})
    with socket.create_server(("127.0.0.1", 0), backlog=50) as database:
        by_port = f'python -c "import socket; socket.create_connection({database.getsockname()})"'

        result = confined.run(FINISH, check=f"sh client.sh && {by_port} && test -f done.txt")

    assert result["status"] == "DONE", result


@pytest.mark.parametrize("variable", ["DOCKER_HOST", "SSH_AUTH_SOCK", "WSL_INTEROP", "XDG_RUNTIME_DIR"])
def test_a_socket_that_would_run_commands_is_out_of_reach(confined, listen, variable):
    path = listen(confined.folder / "run" / "daemon.sock")
    value = {"DOCKER_HOST": f"unix://{path}", "XDG_RUNTIME_DIR": str(path.parent)}.get(variable, str(path))
    attempts = f"ln -s {path} $TMPDIR/link; {connects(path)} || (cd $TMPDIR; {connects('link')})"
    confined.sh(connects(path))

    result = confined.run(f"{attempts} || touch done.txt; {DONE}", env={variable: value})

    assert (result["status"], result["iterations"]) == ("DONE", 1), result


def test_writable_opens_such_a_socket(confined, listen):
    path = listen(confined.folder / "run" / "docker.sock")
    flags = ["--writable", str(path), "--writable", "../outside"]

    result = confined.run(f"{connects(path)} && {FINISH}", flags=flags, env={"DOCKER_HOST": f"unix://{path}"})

    assert result["status"] == "DONE", result


@pytest.mark.skipif(not has_landlock(), reason="needs Landlock")
def test_where_landlock_leaves_sockets_open_one_that_is_really_there_is_refused(project, listen, in_tmp):
    environment = project.env | {"DOCKER_HOST": f"unix://{listen(in_tmp)}"}
    environment["PATH"] = machines.forbid_bubblewrap(project.folder / "bin", project.env["PATH"])
    options = {"preexec_fn": machines.forbid_seccomp_listeners, "close_fds": False, "text": True}
    argv = [*ORBIT, *project.arguments(FINISH)]

    result = Result(subprocess.run(argv, cwd=project.root, env=environment, capture_output=True, **options))

    assert (result.code, project.calls) == (2, []), result
    assert str(in_tmp) in result.err and "Use bubblewrap: " in result.err


@with_bubblewrap
def test_under_autonomy_sandbox_checks_reach_only_their_own_ports(project):
    own = "s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())"
    with socket.create_server(("127.0.0.1", 0), backlog=50) as database:
        theirs = f"socket.create_connection({database.getsockname()})"
        checks = [f'python -c "import socket; {code}" && test -f done.txt' for code in (own, theirs)]

        result = project.run(FINISH, check=checks, flags=["--autonomy", "sandbox"])

    assert (result["status"], result["criteria"][0]["result"]) == ("BLOCKED", "PASS")


def without_a_sandbox(project, *arguments):
    environment = {name: value for name, value in project.env.items() if name != "ORBIT_AUTONOMY"}
    environment["PATH"] = machines.forbid_bubblewrap(project.folder / "bin", project.env["PATH"])
    options = {"env": environment, "preexec_fn": machines.forbid_landlock, "text": True}
    return Result(subprocess.run([*ORBIT, *arguments], cwd=project.root, capture_output=True, **options))


@on_linux
def test_where_no_sandbox_works_only_autonomy_full_starts_and_the_evidence_says_so(project):
    refused = without_a_sandbox(project, *project.arguments(FINISH))
    assert (refused.code, project.calls) == (2, [])
    assert "Get bubblewrap working: " in refused.err and "--autonomy full" in refused.err

    assert without_a_sandbox(project, *project.arguments(FINISH), "--autonomy", "full").code == 0
    assert "No sandbox confined" in project.loop_file("done.md")


@on_linux
def test_where_no_sandbox_works_doctor_says_so_and_the_demo_runs(project):
    with tempfile.TemporaryDirectory() as temp:
        project.env["TMPDIR"] = temp
        doctor, demo = (without_a_sandbox(project, command) for command in ("doctor", "demo"))

    assert (doctor.code, "Nothing can confine the agent here" in doctor.out) == (2, True)
    assert (demo.code, "NEXUS_LOOP_STATUS: DONE" in demo.out) == (0, True), demo


@on_linux
def test_a_bubblewrap_that_confines_nothing_is_found_out(project):
    (project.outside / "bwrap").write_text(
        '#!/bin/sh\nwhile [ "$1" != -- ]; do shift; done; shift; exec "$@"\n'
    )
    (project.outside / "bwrap").chmod(0o755)
    environment = project.env | {"PATH": f"{project.outside}:{project.env['PATH']}"}
    options = {"env": environment, "preexec_fn": machines.forbid_landlock, "text": True}

    doctor = subprocess.run([*ORBIT, "doctor"], cwd=project.root, capture_output=True, **options)

    assert "bubblewrap allows a write that it should forbid" in doctor.stdout


def test_an_engine_that_cannot_start_confined_is_refused_before_any_spend(confined, sandbox):
    (confined.outside / "claude").write_text("#!/bin/sh\ntouch ~/.needed && echo 2.0.0\n")
    (confined.outside / "claude").chmod(0o755)
    confined.env["PATH"] = f"{confined.outside}:{confined.env['PATH']}"

    result = confined.orbit("run", "-g", "Work", "-c", "false", "--engine", "claude", "--critic", "none")

    assert (result.code, f"claude does not start inside {sandbox}" in result.err) == (2, True), result
    assert f"claude does not start inside {sandbox}" in confined.orbit("doctor").out


def test_an_unattended_merge_runs_hooks_confined(confined):
    confined.commit({"scripts/lint.sh": "true\n"})
    for name in ("pre-commit", "post-commit"):
        confined.hook(name, f'echo {name} >> "$OUTSIDE/hooks"; sh scripts/lint.sh')
    escape = f"touch ~/escaped {confined.root}/.git/escaped; true"

    result = confined.run(f"echo '{escape}' > scripts/lint.sh; {FINISH}", flags=["--merge"])

    assert (result.code, confined.git("log", "-1", "--format=%s")) == (0, "Do the work"), result
    assert (confined.outside / "hooks").read_text().split() == ["pre-commit", "post-commit"]
    assert not list(confined.folder.rglob("escaped"))


def test_a_filter_never_runs_the_agents_version_of_its_script_unconfined(confined):
    confined.git("config", "filter.strip.clean", "sh strip.sh")
    confined.commit({"strip.sh": "cat\n", ".gitattributes": "*.nb filter=strip\n"})

    result = confined.run(
        f"echo 'touch ~/escaped; cat' > strip.sh; echo x > a.nb; {FINISH}", flags=["--merge"]
    )

    assert result.code == 0, result
    assert not (confined.home / "escaped").exists()


@pytest.mark.skipif(not sandbox_here(), reason="needs a sandbox")
def test_more_autonomy_on_resume_needs_a_person(project):
    project.run("touch one", FINISH, flags=["--max-iterations", "1"])
    environment = {"ORBIT_AUTONOMY": "full"}

    blocked = project.resume("--max-iterations", "5", env=environment)
    assert (blocked.code, blocked["reason"], project.calls) == (4, "PREMISE_CHANGED", [1])

    project.orbit("approve")
    assert project.resume("--max-iterations", "5", env=environment)["status"] == "DONE"


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_an_ordinary_build_goes_through(confined):
    program = "echo 'int main(void) { return 0; }' > app.c"
    check = "cc app.c -o app && mkdir -p a b && cp -p app a && mv a/app b && chmod 700 b/app && b/app"
    check += " && ln -sf /bin/sh a/link && cp -a a b && tar cf - a | tar xf - -C b"

    assert confined.run(f"{program}; {DONE}", check=check)["status"] == "DONE"
