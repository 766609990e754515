"""A real repository in a scratch HOME, and the real `orbit` command run on it."""

import json
import os
import shlex
import subprocess
import sys
import textwrap
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from orbit_loop.journal.store import Journal
from orbit_loop.process.access import Access
from orbit_loop.process.probe import NoSandbox, find_sandbox, require_no_open_socket

ORBIT = [sys.executable, "-m", "orbit_loop"]
CRASHING = Path(__file__).with_name("crashing.py")
SOAK = bool(os.environ.get("SOAK"))
DONE = "echo 'NEXUS_LOOP_STATUS: DONE'"
CONTINUE = "echo 'NEXUS_LOOP_STATUS: CONTINUE'"
APPROVE = """echo 0 >> $ORBIT_COST_FILE; echo '{"verdict": "approve", "reason": "fine"}'"""
REJECT = """echo 0 >> $ORBIT_COST_FILE; echo '{"verdict": "reject", "reason": "it is hard-coded"}'"""
# What tools need to reach their registries and toolchains. No key or setting of the developer's gets through.
_INHERITED = ("PATH", "LANG", "SSL_", "PIP_", "NODE_EXTRA", "REQUESTS_CA", "CURL_CA", "PYENV_", "COVERAGE_")


@cache
def sandbox_here():
    """The name of the sandbox that a loop gets on this machine, if any."""
    try:
        require_no_open_socket(find_sandbox(), Access())
    except NoSandbox:
        return ""
    return find_sandbox().tool


@cache
def has_landlock():
    if sys.platform != "linux":
        return False
    from landlockpy import abi_version

    from orbit_loop.process.landlock import OLDEST_ABI

    with suppress(OSError):
        return abi_version() >= OLDEST_ABI
    return False


def autonomy_levels():
    return ["gated", "full"] if sandbox_here() else ["full"]


def isolation(value):
    """The variables for WORKTREE_ISOLATION. Landlock cannot confine an agent to a checkout."""
    needs_full = value == "false" and sandbox_here() == "Landlock"
    return {"WORKTREE_ISOLATION": value} | ({"ORBIT_AUTONOMY": "full"} if needs_full else {})


def spend(usd):
    return f"echo {usd} >> $ORBIT_COST_FILE"


def write(path, text):
    """A shell command that writes a file."""
    folder = shlex.quote(os.path.dirname(path) or ".")
    content = shlex.quote(textwrap.dedent(text).lstrip("\n"))
    return f"mkdir -p {folder} && printf %s {content} > {shlex.quote(path)}"


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return value


class Result:
    def __init__(self, ended):
        self.code, self.out, self.err = ended.returncode, ended.stdout, ended.stderr

    def __getitem__(self, key):
        assert self.out.startswith("{"), self.err
        return json.loads(self.out)[key]

    def __repr__(self):
        print(self.err, self.out)  # pytest would cut the text short, but shows what a test prints
        return f"<exit {self.code}>"


class Started(subprocess.Popen):
    def __exit__(self, failure, *details):
        if failure:
            self.kill()  # or a test that fails would wait for its agent
        super().__exit__(failure, *details)


class Project:
    def __init__(self, folder, name="project"):
        self.folder = folder
        self.root = folder / name
        self.home = folder / "home"
        self.outside = folder / "outside"  # which agents and checks may write to
        for path in (self.root, self.home, self.outside):
            path.mkdir(parents=True, exist_ok=True)
        self.env = {name: value for name, value in os.environ.items() if name.startswith(_INHERITED)}
        self.env |= {
            "HOME": str(self.home),
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
            "GIT_CONFIG_NOSYSTEM": "1",
            "RETRY_BACKOFF": "0.01",
            "OUTSIDE": str(self.outside),
            "ORBIT_WRITABLE": str(self.outside),
        }
        if not sandbox_here():
            self.env["ORBIT_AUTONOMY"] = "full"
        self.git("init", "-q", "-b", "main")
        self.git("config", "user.name", "Test")
        self.git("config", "user.email", "test@example.com")

    def sh(self, script, cwd=None, check=True):
        ended = subprocess.run(
            ["sh", "-c", script], cwd=cwd or self.root, env=self.env, capture_output=True, text=True
        )
        assert not (check and ended.returncode), ended.stdout + ended.stderr
        return ended

    def git(self, *arguments):
        return self.sh(shlex.join(["git", *arguments])).stdout.rstrip("\n")

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(textwrap.dedent(text).lstrip("\n"))

    def commit(self, files=None, message="A commit"):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self

    def orbit(self, *arguments, cwd=None, env=None, timeout=300):
        options = {"cwd": cwd or self.root, "env": self.env | (env or {}), "timeout": timeout}
        return Result(subprocess.run([*ORBIT, *arguments], capture_output=True, text=True, **options))

    def start(self, *arguments, env=None, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        return Started([*ORBIT, *arguments], cwd=self.root, env=self.env | (env or {}), **options)

    def hook(self, name, script):
        path = self.root / ".git/hooks" / name
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)

    def agent(self, *iterations):
        """A scripted agent.

        Its last script serves every later iteration too. It logs its calls and prompts.
        """
        cases = [f"{number})\n{script}\n;;" for number, script in enumerate(iterations[:-1], start=1)]
        script = self.outside / "agent.sh"
        script.write_text(
            'echo $ORBIT_ITERATION >> "$OUTSIDE/calls"\ncat > "$OUTSIDE/prompt-$ORBIT_ITERATION"\n'
            + "\n".join(["case $ORBIT_ITERATION in", *cases, f"*)\n{iterations[-1]}\n;;", "esac\n"])
        )
        return f"sh {shlex.quote(str(script))}"

    def arguments(self, *iterations, check="test -f done.txt", critic=APPROVE, flags=(), name="loop"):
        checks = [
            word for command in ([check] if isinstance(check, str) else check) for word in ("-c", command)
        ]
        review = ["--critic-exec", critic] if critic else ["--critic", "none"]
        return [
            "run",
            name,
            "-g",
            "Do the work",
            *checks,
            "--exec",
            self.agent(*iterations),
            *review,
            "--json",
            *flags,
        ]

    def run(self, *iterations, cwd=None, env=None, **options):
        return self.orbit(*self.arguments(*iterations, **options), cwd=cwd, env=env)

    def resume(self, *flags, env=None):
        return self.orbit("run", "loop", "--json", *flags, env=env)

    @property
    def calls(self):
        """The iteration of each call of the agent."""
        log = self.outside / "calls"
        return [int(line) for line in log.read_text().split()] if log.exists() else []

    def prompt(self, iteration):
        return (self.outside / f"prompt-{iteration}").read_text()

    def loop_file(self, name, loop="loop"):
        return (self.root / ".orbit" / loop / name).read_text()

    def on_branch(self, path=None, loop="loop"):
        """A file of the loop's branch, or the names of all of them."""
        if path:
            return self.git("show", f"orbit/{loop}:{path}")
        return self.git("ls-tree", "-r", "--name-only", f"orbit/{loop}").splitlines()

    def events(self, kind=object, loop="loop"):
        with Journal(self.root / ".git" / "orbit" / loop / "journal.db") as journal:
            return [event for event, _ in journal.replay() if isinstance(event, kind)]

    def processes(self):
        """Everything alive that was started for this project."""
        found = []
        for process in psutil.process_iter(["environ", "status", "cmdline"]):
            if (process.info["environ"] or {}).get("HOME") == str(self.home) and process.info[
                "status"
            ] != "zombie":
                found.append(process)
        return found

    def fingerprint(self):
        """Every byte that is the user's: files, index, HEAD, branches, stash, config and hooks."""
        ours = (".orbit/", ".git/orbit/", ".git/objects/", ".git/refs/orbit/")
        ours += (".git/refs/heads/orbit/", ".git/logs/refs/heads/orbit/")
        contents = {}
        for folder, folders, names in os.walk(self.root):
            folders[:] = [
                name
                for name in folders
                if not f"{Path(folder, name).relative_to(self.root)}/".startswith(ours)
            ]
            paths = (Path(folder, name) for name in names)
            contents |= {
                str(path.relative_to(self.root)): path.read_bytes() for path in paths if path.is_file()
            }
        return contents
