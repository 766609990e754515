import os
import shlex
import tempfile
from pathlib import Path

import click

from orbit_loop import demo
from orbit_loop.cli.flags import Switches
from orbit_loop.cli.running import run_and_exit
from orbit_loop.process.access import Access
from orbit_loop.process.probe import NoSandbox, find_sandbox, require_no_open_socket
from orbit_loop.runner.job import write_goal
from orbit_loop.views.terminal import say
from orbit_loop.workspace.loops import find_loop


@click.command("demo")
def command() -> None:

    folder = Path(tempfile.mkdtemp(prefix="orbit-demo-")).resolve() / "csv"
    demo.make_repository(folder)
    os.chdir(folder)
    say(
        "The agent and the critic of this demo are scripts, not models. "
        "The loop around them is the real one.",
        "heading",
        err=True,
    )
    say("The agent says DONE three times: too early, after editing a test, and at last truthfully.", err=True)
    say(
        "To look around afterwards, and before any command that it suggests: "
        f"cd {shlex.quote(str(folder))}\n",
        err=True,
    )
    flags = dict(demo.FLAGS)
    try:
        require_no_open_socket(find_sandbox(), Access())
    except NoSandbox as problem:
        say(f"{problem.cause} The demo's own scripts run without it.\n", "warning", err=True)
        flags["autonomy"] = ("full",)
    loop = find_loop("demo", folder)

    def prepare() -> None:
        write_goal(loop, demo.GOAL, (demo.CHECK,), flags, folder)

    run_and_exit(loop, flags, Switches(), prepare)
