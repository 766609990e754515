"""Two loops have one digest unless something differs that could change a check's result."""

import os
import subprocess
import sys
from dataclasses import replace

import pytest

from orbit_loop.config.settings import Settings
from orbit_loop.environment.environment import Environment, ExecutionContext
from orbit_loop.process.access import Access
from orbit_loop.process.sandbox import Sandbox
from orbit_loop.workspace.repository import Repository
from orbit_loop.workspace.worktree import Worktree


@pytest.fixture
def digest(project, monkeypatch):
    monkeypatch.setenv("HOME", str(project.home))
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    project.write({".env": "A=1\n", "../bin/node": "#!/bin/sh\n"})
    (project.folder / "bin/node").chmod(0o755)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project.root / ".venv"], check=True)

    def of(loop="one", variables=None, sandbox="", **settings):
        included = {".env": project.root / ".env"}
        worktree = Worktree(Repository(project.root), project.folder / loop, f"orbit/{loop}", included)
        variables = {"PATH": str(project.folder / "bin"), **(variables or {})}
        context = ExecutionContext(None, Sandbox(sandbox), Access(), variables, lambda: False)
        return Environment(worktree, context, replace(Settings(), **settings), ["pytest"], "").digest

    return of


def test_another_loop_in_another_terminal_has_the_same_digest(digest):
    shell = {"PWD": "/a", "OLDPWD": "/b", "SHLVL": "3", "_": "orbit", "TMUX_PANE": "%1", "SSH_TTY": "/dev/1"}

    assert digest("two", shell) == digest("one")


def test_variables_settings_and_the_sandbox_count(digest):
    digests = [
        digest(),
        digest(variables={"NODE_ENV": "production"}),
        digest(variables={"NAME": os.fsdecode(b"\xff")}),
        digest(sandbox="bubblewrap"),
        digest(setup="make"),
        digest(autonomy="full"),
        digest(writable=("/srv",)),
    ]

    assert len(set(digests)) == len(digests)


@pytest.mark.parametrize(
    "change",
    [
        "echo A=2 > .env",
        "echo '# newer' >> ../bin/node",
        "echo omit=dev > ~/.npmrc",
        "cd .venv/lib/*/site-packages && mkdir package",
    ],
)
def test_included_files_programs_and_packages_count(project, digest, change):
    before = digest()

    project.sh(change)

    assert digest() != before
