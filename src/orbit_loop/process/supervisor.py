"""What Landlock leaves open. A seccomp filter refers those calls to a thread of the guardian.

It holds connecting to a socket, and changing a file's mode, owner or times, to the same rules as writing. It
also records what the child creates in the machine's temp space, which Landlock cannot make private.
"""

import errno
import os
import select
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from seccompy import Action, ArgCmp, CmpOp, Filter, FilterFlag, SeccompError, syscall_nr
from seccompy.notify import Listener, Notification, RespFlag

from orbit_loop.process import temp_space
from orbit_loop.process.access import Rules, rule_at

_FCHMODAT2, _IO_URING_SETUP = 452, 425  # the same on every architecture
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW = -100, 0x100
_PATH_MAX = 4096
_SHARED = tuple(f"{folder}/" for folder in temp_space.SHARED_UNDER_LANDLOCK)


class _Call(NamedTuple):
    """Which arguments of a system call name its file."""

    descriptor: int | None = None
    path: int | None = None
    flags: int | None = None
    creates: bool = False


_CALLS: dict[str | int, _Call] = {
    "chmod": _Call(path=0),
    "chown": _Call(path=0),
    "fchmod": _Call(descriptor=0),
    "fchown": _Call(descriptor=0),
    "fchmodat": _Call(0, 1),
    _FCHMODAT2: _Call(0, 1, flags=3),
    "fchownat": _Call(0, 1, flags=4),
    "utimensat": _Call(0, 1, flags=3),
    "open": _Call(path=0, flags=1, creates=True),
    "openat": _Call(0, 1, flags=2, creates=True),
    "creat": _Call(path=0, creates=True),
    "mkdir": _Call(path=0, creates=True),
    "mkdirat": _Call(0, 1, creates=True),
    "mknodat": _Call(0, 1, creates=True),
    "link": _Call(path=1, creates=True),
    "linkat": _Call(2, 3, creates=True),
    "symlink": _Call(path=1, creates=True),
    "symlinkat": _Call(1, 2, creates=True),
    "rename": _Call(path=1, creates=True),
    "renameat": _Call(2, 3, creates=True),
    "renameat2": _Call(2, 3, creates=True),
}


@cache
def _calls_by_number() -> dict[int, _Call]:
    calls = {}
    for name, call in _CALLS.items():
        with suppress(ValueError):  # Arm lacks the oldest
            calls[syscall_nr(name) if isinstance(name, str) else name] = call
    return calls


def install_filter() -> Listener | None:
    """On this thread. None if there can be no such filter, which the probe then finds out."""
    calls = Filter(default=Action.ALLOW, flags=FilterFlag.NEW_LISTENER | FilterFlag.WAIT_KILLABLE_RECV)
    calls.notify("connect")
    for number, call in _calls_by_number().items():
        if call.creates and call.flags is not None:
            calls.notify(number, args=[ArgCmp(call.flags, CmpOp.MASKED_EQ, os.O_CREAT, mask=os.O_CREAT)])
        else:
            calls.notify(number)
    calls.errno(_IO_URING_SETUP, errno.ENOSYS)  # it could connect unseen; programs fall back without it
    try:
        return calls.load()
    except SeccompError:
        return None


class Supervisor:
    def __init__(self, rules: Rules, temp_record: str | None) -> None:
        self._rules, self._temp_record = rules, temp_record
        self._created: set[Path] = set()

    def serve(self, listener: Listener) -> None:
        """Until the last process under the filter is gone."""
        poller = select.poll()
        poller.register(listener.fileno(), select.POLLIN)
        with listener:
            while poller.poll()[0][1] & select.POLLIN:
                with suppress(SeccompError):  # the caller was killed meanwhile
                    request = listener.recv()
                    if self._allows(request):
                        listener.respond(request.id, flags=RespFlag.CONTINUE)
                    else:
                        listener.respond(request.id, error=errno.EACCES)

    def _allows(self, request: Notification) -> bool:
        call = _calls_by_number().get(request.nr)
        try:
            if not call:
                return self._may_connect(request)
            if not call.creates:
                return self._may_change(request, call)
            self._note_creation(_file_of(request, call))
        except (OSError, OverflowError, ValueError):  # its memory cannot be read
            return bool(call and call.creates)  # Landlock rules on those
        return True

    def _may_connect(self, request: Notification) -> bool:
        address = _memory(request, request.args[1], min(request.args[2] & 0xFFFFFFFF, 128))
        name = address[2:].partition(b"\0")[0]
        if address[:2] != b"\x01\0" or not name:  # not AF_UNIX, or an address that is no path
            return True
        socket = Path(os.path.realpath(_as_seen_here(request, _AT_FDCWD, name)))
        rule = rule_at(self._rules, socket)
        is_opened = rule == "write" and (socket in self._rules or socket.parent in self._rules)
        return rule in ("read", "write") and (is_opened or not temp_space.is_privileged(socket))

    def _may_change(self, request: Notification, call: _Call) -> bool:
        path = _file_of(request, call)
        means_the_link = call.flags is not None and request.args[call.flags] & _AT_SYMLINK_NOFOLLOW
        if means_the_link and os.path.islink(path):
            file = Path(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
        else:
            file = Path(os.path.realpath(path))
        return not os.path.lexists(file) or rule_at(self._rules, file) == "write"

    def _note_creation(self, name: str) -> None:
        if not self._temp_record or not name.startswith(_SHARED) or os.path.lexists(name):
            return
        path = Path(os.path.normpath(name))
        ruling = next((parent for parent in path.parents if parent in self._rules), None)
        is_shared = ruling in temp_space.SHARED_UNDER_LANDLOCK  # not in the worktree or a --writable folder
        if is_shared and path.parent.is_dir() and self._created.isdisjoint((path, *path.parents)):
            self._created.add(path)
            with open(self._temp_record, "ab") as record:
                record.write(os.fsencode(path) + b"\0")


def _file_of(request: Notification, call: _Call) -> str:
    descriptor, name = _AT_FDCWD, b""
    if call.descriptor is not None:
        descriptor = int.from_bytes((request.args[call.descriptor] & 0xFFFFFFFF).to_bytes(4), signed=True)
    if call.path is not None and request.args[call.path]:
        name = _memory(request, request.args[call.path], _PATH_MAX).partition(b"\0")[0]
    return _as_seen_here(request, descriptor, name)


def _as_seen_here(request: Notification, descriptor: int, name: bytes) -> str:
    process, path = f"/proc/{request.pid}", os.fsdecode(name)
    if not path.startswith("/"):
        start = os.readlink(f"{process}/cwd" if descriptor == _AT_FDCWD else f"{process}/fd/{descriptor}")
        return os.path.join(start, path)
    for own, theirs in (("/proc/self/", "/"), ("/proc/thread-self/", "/"), ("/dev/fd/", "/fd/")):
        if path.startswith(own):
            return process + theirs + path.removeprefix(own)
    return path


def _memory(request: Notification, address: int, size: int) -> bytes:
    descriptor = os.open(f"/proc/{request.pid}/mem", os.O_RDONLY)
    try:
        return os.pread(descriptor, size, address)
    finally:
        os.close(descriptor)
