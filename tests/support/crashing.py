"""Run `orbit`, and kill it at the Nth of the points just before and after each write and each effect.

    python crashing.py N ARGUMENTS...

With N = 0 it runs to the end, and prints the points to the file named by $POINTS. With $BALLAST, it
is not killed: that file fills the disk instead.
"""

import atexit
import os
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path

from orbit_loop.artifacts import files
from orbit_loop.cli.main import main
from orbit_loop.journal.store import Journal
from orbit_loop.process.guardian import Guardian
from orbit_loop.workspace.git import Running
from orbit_loop.workspace.worktree import Worktree

CHANGING = ("update-ref", "update-index", "read-tree", "commit-tree", "write-tree", "checkout-index")

fatal, points = int(sys.argv.pop(1)), []


def reach(label):
    points.append(label)
    if len(points) == fatal:
        interrupt()


def interrupt():
    if "BALLAST" not in os.environ:
        os.kill(os.getpid(), signal.SIGKILL)
    with open(os.environ["BALLAST"], "wb", buffering=0) as ballast, suppress(OSError):
        while ballast.write(bytes(4096)):
            pass


def surround(owner, name, describe):
    original = getattr(owner, name)

    def wrapped(*arguments, **options):
        label = describe(*arguments)
        label and reach(f"before {label}")
        result = original(*arguments, **options)
        label and reach(f"after {label}")
        return result

    setattr(owner, name, wrapped)


surround(Journal, "append", lambda _, event, *__: type(event).__name__)
surround(Running, "output", lambda git, *_: git.arguments[0] in CHANGING and f"git {git.arguments[0]}")
surround(Guardian, "run", lambda *_: "a child")
surround(Worktree, "show", lambda *_: "the worktree's .git")
surround(files, "replace", lambda path, _: path.name)
surround(files, "append", lambda path, _: path.name in (files.COST, files.PROGRESS) and path.name)
if sys.argv[1] in ("merge", "clean"):
    for owner, names in ((Path, "rename mkdir rmdir unlink symlink_to"), (shutil, "copy2 rmtree")):
        for name in names.split():
            surround(owner, name, lambda path, *_, name=name: f"{name} {Path(path).name}")
atexit.register(lambda: fatal or Path(os.environ["POINTS"]).write_text("\n".join(points)))
main()
