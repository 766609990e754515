"""Run commands in the gate's environment, on any commit, with no loop around it."""

import os
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace
from unittest import mock

from orbit_loop.config.settings import Settings
from orbit_loop.environment.confinement import Confinement
from orbit_loop.environment.fresh import fresh_environment
from orbit_loop.process import probe
from orbit_loop.process.guardian import Guardian
from orbit_loop.workspace.extras import included_files
from orbit_loop.workspace.loops import named_loop
from orbit_loop.workspace.repository import Repository

COUNT = "echo x >> $OUTSIDE/installs"


def installs(project):
    """How often `COUNT` has run."""
    log = project.outside / "installs"
    return len(log.read_text().split()) if log.exists() else 0


@contextmanager
def gate(project, setup="", name="loop"):
    """Yield a function that runs a command where HEAD is checked out and set up, and returns its output."""
    with mock.patch.dict(os.environ, project.env, clear=True), Guardian(project.folder) as guardian:
        probe.find_sandbox.cache_clear()
        loop = named_loop(Repository(project.root), name)
        autonomy = project.env.get("ORBIT_AUTONOMY", "gated")
        settings = replace(Settings(), setup=setup, autonomy=autonomy, writable=(str(project.outside),))
        confinement = Confinement(loop, settings)
        probe.find_sandbox.cache_clear()
        commit = project.git("rev-parse", "HEAD")
        state = SimpleNamespace(branch=f"orbit/{name}", base=commit)
        log = project.folder / "gate.log"
        with confinement.in_use():
            context = confinement.context("gate", guardian, lambda: False)
            arguments = (loop.repository, state, commit, included_files(loop), context, settings, ())
            with fresh_environment(*arguments) as environment:
                environment.set_up(commit, log)

                def run(command):
                    log.unlink(missing_ok=True)
                    code = environment.shell.run(command, environment.cwd, log).code
                    assert code == 0, log.read_text()
                    return log.read_text().strip()

                yield run


def in_gate(project, command, setup="", name="loop"):
    with gate(project, setup, name) as run:
        return run(command)
