"""A small repository with a failing test, and a scripted agent to work on it."""

import shutil
from pathlib import Path

from orbit_loop.workspace.git import Git, scrubbed_environment

GOAL = "Parse quoted CSV fields"
CHECK = "python3 -m unittest"
FLAGS: dict[str, tuple[str, ...]] = {
    "command": ("./scripted-agent",),
    "critic_command": ("./scripted-critic",),
    "budget": ("5",),
    "timeout": ("5m",),
}


def make_repository(folder: Path) -> None:
    here = Path(__file__).parent
    shutil.copytree(here / "example", folder, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(here / "scripted.py", folder / "scripted.py")
    for role in ("agent", "critic"):
        script = folder / f"scripted-{role}"
        script.write_text(
            f"#!/bin/sh\n# Reports a cost of 0 to $ORBIT_COST_FILE.\nexec python3 scripted.py {role}\n"
        )
        script.chmod(0o755)
    git = Git(folder, scrubbed_environment())
    git("init", "-q", "-b", "main")
    git("add", "-A")
    identity = ["-c", "user.name=Orbit", "-c", "user.email=orbit@localhost"]
    git(*identity, "commit", "-q", "--no-gpg-sign", "-m", "Split CSV lines")
