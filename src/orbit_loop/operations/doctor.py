"""Check that this machine has everything that a run needs."""

import platform
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from orbit_loop import __version__
from orbit_loop.core.errors import Refusal
from orbit_loop.engines import registry
from orbit_loop.engines.command import CommandEngine
from orbit_loop.environment.engine_sandbox import require_engine_starts
from orbit_loop.journal.home import user_state
from orbit_loop.process import disk
from orbit_loop.process.access import Access
from orbit_loop.process.probe import NoSandbox, find_sandbox, require_no_open_socket
from orbit_loop.process.sandbox import Sandbox
from orbit_loop.workspace.git import require_git
from orbit_loop.workspace.repository import Repository

_PROVED = "tried just now: a write outside fails, a write inside works, and a background process is ended"


class Diagnosis(NamedTuple):
    name: str
    result: Literal["ok", "absent", "warning", "error"]
    detail: str


def examine() -> Iterator[Diagnosis]:
    yield Diagnosis("orbit", "ok", f"{__version__}, on Python {platform.python_version()}")
    try:
        yield Diagnosis("git", "ok", require_git())
    except Refusal as refusal:
        yield Diagnosis("git", "error", str(refusal))
    try:
        repository = Repository(Path.cwd())
        repository.require_settled()
        yield Diagnosis("repository", "ok", str(repository.root))
    except Refusal as refusal:
        yield Diagnosis("repository", "warning", str(refusal))
    try:
        user_state().mkdir(parents=True, exist_ok=True)
        disk.require_space(user_state())
        yield Diagnosis("worktrees", "ok", str(user_state()))
    except (Refusal, OSError) as error:
        yield Diagnosis("worktrees", "error", str(error))
    sandbox = Sandbox()
    try:
        sandbox = find_sandbox()
        require_no_open_socket(sandbox, Access())
        yield Diagnosis("sandbox", "ok", f"{sandbox.tool}; {_PROVED}")
    except NoSandbox as refusal:
        yield Diagnosis("sandbox", "error", str(refusal))
    for name in registry.names():
        yield _engine(name, sandbox)
    yield Diagnosis("command", "ok", f"any shell command, by --exec\nspend: {CommandEngine.metering}")


def _engine(name: str, sandbox: Sandbox) -> Diagnosis:
    try:
        engine = registry.engine_class(name)()
        if not engine.is_installed():
            return Diagnosis(name, "absent", f"to install it: {engine.install}\nspend: {engine.metering}")
        probe = engine.probe()
        require_engine_starts(engine, sandbox)
    except Refusal as refusal:
        return Diagnosis(name, "warning", str(refusal))
    return Diagnosis(name, "ok", f"{probe.version}; {probe.billing}\nspend: {engine.metering}")
