"""Confinement by Landlock, which needs nothing installed. This runs in the guardian.

Landlock can only grant rights, each to a whole folder, so a rule with exceptions is granted entry by entry.
It does not govern connecting to a socket or changing a file's mode or times. A seccomp filter refers those
calls to a thread here, which holds them to the same rules.
"""

import errno
import os
import select
import subprocess
import threading
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from landlockpy import AccessFS, AccessNet, Ruleset, Scope
from seccompy import Action, Filter, FilterFlag, SeccompError, syscall_nr
from seccompy.notify import Listener, Notification, RespFlag

from orbit_loop.process import temp_space
from orbit_loop.process.access import Rule, Rules, rule_at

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
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm")

_IO_URING_SETUP = 425  # the same on every architecture
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW = -100, 0x100
_PATH_MAX = 4096


class _Arguments(NamedTuple):
    """Which arguments of a call name its file."""

    descriptor: int | None = None
    path: int | None = None
    flags: int | None = None


# Calls that change a file's mode, owner or times. Arm lacks the oldest.
_CHANGES_A_FILE: dict[str | int, _Arguments] = {
    "chmod": _Arguments(path=0),
    "chown": _Arguments(path=0),
    "fchmod": _Arguments(descriptor=0),
    "fchown": _Arguments(descriptor=0),
    "fchmodat": _Arguments(0, 1),
    452: _Arguments(0, 1, 3),  # fchmodat2
    "fchownat": _Arguments(0, 1, 4),
    "utimensat": _Arguments(0, 1, 3),
}

Child = subprocess.Popen[bytes]


def confine(spawn: Callable[[], Child], named_rules: Mapping[str, Rule]) -> Child:
    rules = {Path(path): rule for path, rule in named_rules.items()}
    # Both kinds of confinement hold for one thread and what it starts, so the guardian itself stays free.
    with _ruleset(rules) as ruleset, ThreadPoolExecutor(1) as thread:
        child, listener = thread.submit(_start, spawn, ruleset).result()
    if listener:
        threading.Thread(target=_supervise, args=(listener, rules), daemon=True).start()
    return child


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
    with suppress(OSError):  # gone, or closed to this user anyway
        if not below:
            ruleset.allow_path(path, rights if path.is_dir() else rights & _WRITE_FILE)
            return
        with os.scandir(path) as entries:
            children = [Path(entry.path) for entry in entries if not entry.is_symlink()]
        for child in children:
            if child not in below:
                _grant(ruleset, child, rights, below)


def _start(spawn: Callable[[], Child], ruleset: Ruleset) -> tuple[Child, Listener | None]:
    ruleset.restrict()
    listener = None
    with suppress(SeccompError):  # the probe then finds sockets open, and Orbit refuses if that matters
        listener = _filter().load()
    return spawn(), listener


@cache
def _file_calls() -> dict[int, _Arguments]:
    calls = {}
    for name, arguments in _CHANGES_A_FILE.items():
        with suppress(ValueError):
            calls[syscall_nr(name) if isinstance(name, str) else name] = arguments
    return calls


def _filter() -> Filter:
    calls = Filter(default=Action.ALLOW, flags=FilterFlag.NEW_LISTENER | FilterFlag.WAIT_KILLABLE_RECV)
    for call in (syscall_nr("connect"), *_file_calls()):
        calls.notify(call)
    calls.errno(_IO_URING_SETUP, errno.ENOSYS)  # it could connect unseen; programs fall back without it
    return calls


def _supervise(listener: Listener, rules: Rules) -> None:
    """Until the last process under the filter is gone."""
    poller = select.poll()
    poller.register(listener.fileno(), select.POLLIN)
    with listener:
        while poller.poll()[0][1] & select.POLLIN:
            with suppress(SeccompError):  # the caller was killed meanwhile
                call = listener.recv()
                if _is_allowed(call, rules):
                    listener.respond(call.id, flags=RespFlag.CONTINUE)
                else:
                    listener.respond(call.id, error=errno.EACCES)


def _is_allowed(call: Notification, rules: Rules) -> bool:
    try:
        if call.nr == syscall_nr("connect"):
            socket = _socket_path(call)
            return socket is None or _may_connect(socket, rules)
        file = _file_of(call)
    except (OSError, OverflowError, ValueError):
        return False
    return not os.path.lexists(file) or rule_at(rules, file) == "write" or file.is_relative_to("/dev/shm")


def _may_connect(socket: Path, rules: Rules) -> bool:
    rule = rule_at(rules, socket)
    is_opened = rule == "write" and any(path in rules for path in (socket, socket.parent))
    return rule in ("read", "write") and (is_opened or not temp_space.is_privileged(socket))


def _socket_path(call: Notification) -> Path | None:
    """None for an address that is no path."""
    address = _memory(call, call.args[1], min(call.args[2] & 0xFFFFFFFF, 128))
    name = address[2:].partition(b"\0")[0]
    is_unix = address[:2] == b"\x01\0"
    return Path(os.path.realpath(_as_seen_here(call, _AT_FDCWD, name))) if is_unix and name else None


def _file_of(call: Notification) -> Path:
    arguments = _file_calls()[call.nr]
    descriptor, name = _AT_FDCWD, b""
    if arguments.descriptor is not None:
        descriptor = int.from_bytes((call.args[arguments.descriptor] & 0xFFFFFFFF).to_bytes(4), signed=True)
    if arguments.path is not None and call.args[arguments.path]:
        name = _memory(call, call.args[arguments.path], _PATH_MAX).partition(b"\0")[0]
    path = _as_seen_here(call, descriptor, name)
    means_the_link = arguments.flags is not None and call.args[arguments.flags] & _AT_SYMLINK_NOFOLLOW
    if means_the_link and name and os.path.islink(path):
        return Path(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
    return Path(os.path.realpath(path))


def _as_seen_here(call: Notification, descriptor: int, name: bytes) -> str:
    process = f"/proc/{call.pid}"
    start = f"{process}/cwd" if descriptor == _AT_FDCWD else f"{process}/fd/{descriptor}"
    path = os.path.join(start, os.fsdecode(name))
    for own, theirs in (("/proc/self/", "/"), ("/proc/thread-self/", "/"), ("/dev/fd/", "/fd/")):
        if path.startswith(own):
            path = process + theirs + path.removeprefix(own)
    return path


def _memory(call: Notification, address: int, size: int) -> bytes:
    with open(f"/proc/{call.pid}/mem", "rb", buffering=0) as memory:
        return os.pread(memory.fileno(), size, address)
