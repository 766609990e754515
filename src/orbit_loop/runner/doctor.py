"""What this machine has of all that a run needs."""

import platform
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from orbit_loop import __version__
from orbit_loop.core.errors import Refusal
from orbit_loop.engines import registry
from orbit_loop.engines.command import CommandEngine
from orbit_loop.journal.home import user_state
from orbit_loop.process import disk
from orbit_loop.process.sandbox import find_sandbox
from orbit_loop.workspace.git import require_git
from orbit_loop.workspace.repository import Repository


class Item(NamedTuple):
    name: str
    result: Literal["ok", "absent", "warning", "error"]
    detail: str


def examine() -> Iterator[Item]:
    yield Item("orbit", "ok", f"{__version__}, on Python {platform.python_version()}")
    try:
        yield Item("git", "ok", require_git())
    except Refusal as refusal:
        yield Item("git", "error", str(refusal))
    try:
        repository = Repository(Path.cwd())
        repository.require_settled()
        yield Item("repository", "ok", str(repository.root))
    except Refusal as refusal:
        yield Item("repository", "warning", str(refusal))
    try:
        user_state().mkdir(parents=True, exist_ok=True)
        disk.require_space(user_state())
        yield Item("worktrees", "ok", str(user_state()))
    except (Refusal, OSError) as error:
        yield Item("worktrees", "error", str(error))
    sandbox = find_sandbox()
    yield (
        Item("sandbox", "ok", sandbox.tool)
        if sandbox.tool
        else Item("sandbox", "warning", f"Nothing is confined: {sandbox.problem}.")
    )
    yield from map(_engine, registry.names())
    yield Item("command", "ok", f"any shell command, by --exec\nspend: {CommandEngine.metering}")


def _engine(name: str) -> Item:
    try:
        engine = registry.engine_class(name)()
        if not engine.is_installed():
            return Item(name, "absent", f"to install it: {engine.install}\nspend: {engine.metering}")
        probe = engine.probe()
    except Refusal as refusal:
        return Item(name, "warning", str(refusal))
    return Item(name, "ok", f"{probe.version}; {probe.billing}\nspend: {engine.metering}")
