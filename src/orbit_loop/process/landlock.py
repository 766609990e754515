"""Confinement by Landlock, which needs nothing installed. This runs in the guardian.

Landlock can only grant rights, each to a whole folder, so a rule with exceptions is granted entry by entry.
What it does not govern is left to `supervisor.py`.
"""

import os
import subprocess
import threading
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from landlockpy import AccessFS, AccessNet, Ruleset, Scope
from seccompy.notify import Listener

from orbit_loop.process import supervisor
from orbit_loop.process.access import PathRule, Rules, rule_at
from orbit_loop.process.temp_undo import UndoLog

OLDEST_ABI = 3  # Linux 6.2. Before it, any file that can be read can be truncated.

_READ_FILE = AccessFS.EXECUTE | AccessFS.READ_FILE
_WRITE_FILE = _READ_FILE | AccessFS.WRITE_FILE | AccessFS.TRUNCATE | AccessFS.IOCTL_DEV
_WRITE_FOLDER = (
    _WRITE_FILE
    | AccessFS.READ_DIR
    | AccessFS.REMOVE_DIR
    | AccessFS.REMOVE_FILE
    | AccessFS.MAKE_DIR
    | AccessFS.MAKE_REG
    | AccessFS.MAKE_SOCK
    | AccessFS.MAKE_FIFO
    | AccessFS.MAKE_SYM
    | AccessFS.REFER
)
_HANDLED = _WRITE_FOLDER | AccessFS.MAKE_CHAR | AccessFS.MAKE_BLOCK
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts")

Process = subprocess.Popen[bytes]


def confine(
    spawn: Callable[[], Process], named_rules: Mapping[str, PathRule], undo_log: str | None
) -> Process:
    rules = {Path(path): rule for path, rule in named_rules.items()}
    # Both kinds of confinement hold for one thread and what it starts, so the guardian itself stays free.
    with _ruleset(rules) as ruleset, ThreadPoolExecutor(1) as thread:
        child, listener = thread.submit(_start, spawn, ruleset).result()
    if listener:
        log = UndoLog(Path(undo_log)) if undo_log else None
        serve = supervisor.Supervisor(rules, log).serve
        threading.Thread(target=serve, args=(listener,), daemon=True).start()
    return child


def _start(spawn: Callable[[], Process], ruleset: Ruleset) -> tuple[Process, Listener | None]:
    ruleset.restrict()
    listener = supervisor.install_filter()
    return spawn(), listener


def _ruleset(rules: Rules) -> Ruleset:
    scopes = Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET
    ruleset = Ruleset(handled_fs=_HANDLED, handled_net=AccessNet.NONE, scoped=scopes)
    ruleset.allow_path("/", AccessFS.READ_DIR)
    hidden = [path for path, rule in rules.items() if rule == "hide"]
    unwritable = [path for path, rule in rules.items() if rule in ("read", "hide")]
    _grant(ruleset, Path("/"), _READ_FILE, hidden)
    for path, rule in rules.items():
        if rule == "write":
            _grant(ruleset, path, _WRITE_FOLDER, unwritable)
        if rule in ("read", "write") and rule_at(rules, path.parent) == "hide":
            _grant(ruleset, path, _READ_FILE, hidden)
    for device in _DEVICES:
        _grant(ruleset, Path("/dev", device), _WRITE_FOLDER, unwritable)
    return ruleset


def _grant(ruleset: Ruleset, path: Path, rights: AccessFS, exceptions: Collection[Path]) -> None:
    below = [exception for exception in exceptions if path in exception.parents]
    with suppress(OSError):  # the path is gone, or this user cannot open it anyway
        if not below:
            if not path.is_dir():
                rights &= _WRITE_FILE
            ruleset.allow_path(path, rights)
            return
        with os.scandir(path) as entries:
            children = [Path(entry.path) for entry in entries if not entry.is_symlink()]
        for child in children:
            if child not in below:
                _grant(ruleset, child, rights, below)
