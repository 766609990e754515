"""Put a loop that release 3f340cc stored into a test's project, as if it had run there."""

import json
import os
import shlex
import shutil
import sqlite3
import sys
import tarfile
from contextlib import closing
from hashlib import sha256
from pathlib import Path

ARCHIVES = Path(__file__).with_name("release_3f340cc")
MADE_IN = Path("/srv/example")
PYTHON = "orbit-python"  # the interpreter that the checks of summit's child loops name
LOOP_NAME = '$(basename "$(git branch --show-current)")'  # for an agent that serves several loops


def restore(project, name):
    """The stored loops run `$OUTSIDE/agent.sh`, so `project.agent` says how they go on."""
    unpacked = project.folder / "stored"
    with tarfile.open(ARCHIVES / f"{name}.tar.gz") as archive:
        archive.extractall(unpacked, filter="data")

    old_loops = _loops_folder(MADE_IN / name / "home/.local/state/orbit", MADE_IN / name / "project")
    loops = _loops_folder(_state_folder(project), project.root)
    for path in list(unpacked.rglob("*")):
        _replace(path, str(old_loops), str(loops))
        _replace(path, str(MADE_IN / name), str(project.folder))

    project.git("fetch", "-q", "--update-head-ok", str(unpacked / "repository.bundle"), "+refs/*:refs/*")
    project.git("reset", "-q", "--hard")
    shutil.copytree(unpacked / "project", project.root, dirs_exist_ok=True)
    stored_loops = unpacked / old_loops.relative_to(MADE_IN / name)
    if stored_loops.exists():
        shutil.copytree(stored_loops.parents[1], loops.parents[1], symlinks=True)
        loops.with_name(old_loops.name).rename(loops)
    return unpacked


def point_at(project, address):
    """Give the loop that is away the address of the test's own Temporal."""
    marker = project.root / ".git/orbit/loop/away"
    marker.write_text(json.dumps(json.loads(marker.read_text()) | {"address": address}))


def install_python(folder, interpreter=sys.executable):
    (folder / PYTHON).write_text(f'#!/bin/sh\nexec {shlex.quote(str(interpreter))} "$@"\n')
    (folder / PYTHON).chmod(0o755)


def go_on(project, *arguments):
    """`orbit run`. The loops ran confined, so a machine with no sandbox must ask for less by a flag."""
    flags = []
    if "ORBIT_AUTONOMY" in project.env:
        flags = ["--autonomy", project.env["ORBIT_AUTONOMY"]]
    return project.orbit("run", *arguments, "--json", *flags)


def summary(result):
    return result["status"], result["reason"], result["iterations"], result["cost_usd"]


def _state_folder(project):
    script = "import platformdirs; print(platformdirs.user_state_path('orbit').resolve())"
    return Path(project.sh(shlex.join([sys.executable, "-c", script])).stdout.rstrip("\n"))


def _loops_folder(state_folder, root):
    """The release named it for the path of the repository."""
    return state_folder / "loops" / f"project-{sha256(os.fsencode(root / '.git')).hexdigest()[:8]}"


def _replace(path, old, new):
    """In journals and text files. Git's files and Temporal's database stay as they are."""
    if path.name == "journal.db":
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("UPDATE events SET body = replace(body, ?, ?)", (old, new))
            database.execute("UPDATE checkpoint SET state = CAST(replace(state, ?, ?) AS BLOB)", (old, new))
    elif path.is_file():
        content = path.read_bytes()
        if old.encode() in content and b"\0" not in content:
            path.write_bytes(content.replace(old.encode(), new.encode()))
