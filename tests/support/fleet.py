"""A real Temporal server on loopback, and workers that each have a folder and a HOME of their own."""

import socket
import subprocess
from contextlib import ExitStack

from tests.support.clis import TOOLS
from tests.support.project import ORBIT, eventually


class Server:
    def __init__(self, folder):
        self.folder = folder
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"
        self.start()

    def cli(self, *arguments):
        argv = [TOOLS / "conda/bin/temporal", *arguments, "--address", self.address]
        return subprocess.run(argv, capture_output=True, text=True, env={"HOME": str(self.folder)})

    def start(self):
        options = [
            "--headless",
            "--ip",
            "127.0.0.1",
            "--port",
            str(self.port),
            "--db-filename",
            self.folder / "temporal.db",
        ]
        quiet = {
            "stdout": subprocess.DEVNULL,
            "stderr": subprocess.DEVNULL,
            "env": {"HOME": str(self.folder)},
        }
        self.process = subprocess.Popen(
            [TOOLS / "conda/bin/temporal", "server", "start-dev", *options], **quiet
        )
        eventually(lambda: self.cli("workflow", "list").returncode == 0)

    def kill(self):
        self.process.kill()
        self.process.wait()


class Fleet(ExitStack):
    def __init__(self, project):
        super().__init__()
        self.project = project
        project.sh('git init -q --bare "$OUTSIDE/remote" && git remote add origin "$OUTSIDE/remote"')
        self.server = Server(project.folder)
        self.callback(lambda: self.server.kill())
        self.flags = ["--temporal", self.server.address]

    def worker(self, name, *flags):
        home = self.project.folder / name
        home.mkdir(exist_ok=True)
        log = self.enter_context((home / "log").open("a"))
        environment = self.project.env | {
            "HOME": str(home),
            "WORKER": name,
            "ANTHROPIC_API_KEY": "key-of-the-worker",
        }
        process = subprocess.Popen(
            [*ORBIT, "worker", *self.flags, "--writable", self.project.outside, *flags],
            cwd=home,
            env=environment,
            stdout=log,
            stderr=log,
        )
        self.callback(lambda: (process.kill(), process.wait()))
        eventually(lambda: "Waiting for loops" in (home / "log").read_text())
        return process
