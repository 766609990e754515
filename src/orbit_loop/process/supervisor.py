"""Enforce what Landlock cannot. A seccomp filter refers those system calls to a thread of the guardian.

The supervisor applies the rules for writing to socket connections, and to changes of a file's metadata.
It also records each change to the machine's temp space in an undo log, before the change is made.
"""

import errno
import os
import select
import stat
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from seccompy import Action, ArgCmp, CmpOp, Filter, FilterFlag, SeccompError, syscall_nr
from seccompy.notify import Listener, Notification, RespFlag

from orbit_loop.process import disk, temp_space
from orbit_loop.process.access import Rules, nearest_ruled, rule_at
from orbit_loop.process.temp_undo import UndoLog

# These system calls have the same number on every architecture.
_FCHMODAT2 = 452
_IO_URING_SETUP = 425
_OPENAT2 = 437
_SETXATTRAT = 463
_REMOVEXATTRAT = 466

_AT_FDCWD = -100
_AT_SYMLINK_NOFOLLOW = 0x100
_PATH_MAX = 4096
_WRITING_FLAGS = (os.O_CREAT, os.O_WRONLY, os.O_RDWR, os.O_TRUNC)
_SHARED = tuple(f"{folder}/" for folder in temp_space.SHARED_UNDER_LANDLOCK)

Effect = Literal["create", "write", "remove", "move", "metadata"]


class _File(NamedTuple):
    """What a system call does to one file, and which of its arguments name that file."""

    effect: Effect
    descriptor: int | None = None
    path: int | None = None
    flags: int | None = None
    follows_links: bool = True


_CALLS: dict[str | int, tuple[_File, ...]] = {
    "chmod": (_File("metadata", path=0),),
    "chown": (_File("metadata", path=0),),
    "fchmod": (_File("metadata", descriptor=0),),
    "fchown": (_File("metadata", descriptor=0),),
    "fchmodat": (_File("metadata", 0, 1),),
    _FCHMODAT2: (_File("metadata", 0, 1, flags=3),),
    "fchownat": (_File("metadata", 0, 1, flags=4),),
    "utimensat": (_File("metadata", 0, 1, flags=3),),
    "setxattr": (_File("metadata", path=0),),
    "lsetxattr": (_File("metadata", path=0, follows_links=False),),
    "fsetxattr": (_File("metadata", descriptor=0),),
    _SETXATTRAT: (_File("metadata", 0, 1, flags=2),),
    "removexattr": (_File("metadata", path=0),),
    "lremovexattr": (_File("metadata", path=0, follows_links=False),),
    "fremovexattr": (_File("metadata", descriptor=0),),
    _REMOVEXATTRAT: (_File("metadata", 0, 1, flags=2),),
    "open": (_File("write", path=0, flags=1),),
    "openat": (_File("write", 0, 1, flags=2),),
    "creat": (_File("write", path=0),),
    "truncate": (_File("write", path=0),),
    "mkdir": (_File("create", path=0),),
    "mkdirat": (_File("create", 0, 1),),
    "mknod": (_File("create", path=0),),
    "mknodat": (_File("create", 0, 1),),
    "symlink": (_File("create", path=1),),
    "symlinkat": (_File("create", 1, 2),),
    "link": (_File("write", path=0), _File("create", path=1)),
    "linkat": (_File("write", 0, 1), _File("create", 2, 3)),
    "unlink": (_File("remove", path=0),),
    "unlinkat": (_File("remove", 0, 1),),
    "rmdir": (_File("remove", path=0),),
    "rename": (_File("move", path=0), _File("remove", path=1)),
    "renameat": (_File("move", 0, 1), _File("remove", 2, 3)),
    "renameat2": (_File("move", 0, 1), _File("remove", 2, 3)),
}


@cache
def _calls_by_number() -> dict[int, tuple[_File, ...]]:
    calls = {}
    for name, files in _CALLS.items():
        with suppress(ValueError):  # Arm lacks the oldest system calls
            number = syscall_nr(name) if isinstance(name, str) else name
            calls[number] = files
    return calls


def install_filter() -> Listener | None:
    """Install the filter on this thread. Return None if that fails, which the probe then detects."""
    seccomp = Filter(default=Action.ALLOW, flags=FilterFlag.NEW_LISTENER | FilterFlag.WAIT_KILLABLE_RECV)
    seccomp.notify("connect")
    seccomp.notify("bind")
    for number, files in _calls_by_number().items():
        file = files[0]
        if file.effect == "write" and file.flags is not None:
            for flag in _WRITING_FLAGS:
                seccomp.notify(number, args=[ArgCmp(file.flags, CmpOp.MASKED_EQ, flag, mask=flag)])
        else:
            seccomp.notify(number)
    for unseen in (_IO_URING_SETUP, _OPENAT2):  # programs fall back without them
        seccomp.errno(unseen, errno.ENOSYS)
    try:
        return seccomp.load()
    except SeccompError:
        return None


class Supervisor:
    def __init__(self, rules: Rules, undo_log: UndoLog | None) -> None:
        self._rules = rules
        self._undo_log = undo_log

    def serve(self, listener: Listener) -> None:
        """Answer system calls until the last process under the filter is gone."""
        poller = select.poll()
        poller.register(listener.fileno(), select.POLLIN)
        with listener, ExitStack() as stack:
            if self._undo_log:
                stack.enter_context(self._undo_log.in_use())
            while poller.poll()[0][1] & select.POLLIN:
                with suppress(SeccompError):  # the caller was killed meanwhile
                    call = listener.recv()
                    error = self._error_for(call)
                    if error:
                        listener.respond(call.id, error=error)
                    else:
                        listener.respond(call.id, flags=RespFlag.CONTINUE)

    def _error_for(self, call: Notification) -> int:
        """Return the error number to answer with, or 0 to allow the call."""
        try:
            if call.nr == syscall_nr("connect"):
                self._connect(call)
            elif call.nr == syscall_nr("bind"):
                self._bind(call)
            else:
                self._change(call, _calls_by_number()[call.nr])
        except OSError as error:
            if error.errno == errno.EXDEV:
                return errno.EXDEV
            return errno.EACCES
        except (OverflowError, ValueError):
            return errno.EACCES
        return 0

    def _connect(self, call: Notification) -> None:
        name = _socket_name(call)
        if not name:
            return
        socket = Path(os.path.realpath(name))
        rule = rule_at(self._rules, socket)
        is_opened = rule == "write" and (socket in self._rules or socket.parent in self._rules)
        if rule in ("hide", "block") or (temp_space.is_privileged(socket) and not is_opened):
            raise PermissionError(name)

    def _bind(self, call: Notification) -> None:
        try:
            name = _socket_name(call)
        except OSError:
            return  # the caller's memory cannot be read, and Landlock still applies
        if name:
            self._record(os.path.realpath(name), "create")

    def _change(self, call: Notification, files: tuple[_File, ...]) -> None:
        effect = files[0].effect
        try:
            paths = [_path_of(call, file) for file in files]
        except OSError:  # the caller's memory cannot be read, or the descriptor is not open
            if effect == "metadata":
                raise
            return  # Landlock still applies to the other effects
        if effect == "metadata" and os.path.lexists(paths[0]) and not self._is_writable(paths[0]):
            raise PermissionError(paths[0])
        for path, file in zip(paths, files, strict=True):
            self._record(path, file.effect)
        if effect == "move" and disk.is_real_folder(Path(paths[0])):
            self._move_folder(Path(paths[0]), Path(paths[1]))

    def _move_folder(self, source: Path, target: Path) -> None:
        if not self._undo_log:
            return
        if self._undo_log.existed(source) or self._undo_log.existed(target):
            raise OSError(errno.EXDEV, "")  # so `mv` copies and removes, and each entry is recorded
        if target in self._undo_log:
            for entry in source.rglob("*"):
                self._undo_log.record(target / entry.relative_to(source))

    def _is_writable(self, path: str) -> bool:
        return rule_at(self._rules, Path(path)) == "write"

    def _record(self, name: str, effect: Effect) -> None:
        if not self._undo_log or not name.startswith(_SHARED):
            return
        path = Path(name)
        ruled = nearest_ruled(self._rules, path)
        if ruled not in temp_space.SHARED_UNDER_LANDLOCK:  # as in the worktree, or a --writable folder
            if rule_at(self._rules, path) == "block":
                raise PermissionError(name)
            return
        if path not in self._undo_log and _needs_record(path, effect):
            self._undo_log.record(path)


def _needs_record(path: Path, effect: Effect) -> bool:
    if not os.path.lexists(path):
        return path.parent.is_dir()
    mode = path.lstat().st_mode
    if effect == "create":
        return False  # the call will fail by itself
    if stat.S_ISDIR(mode):
        return effect != "write"  # O_TMPFILE names a folder, and leaves nothing in it
    if stat.S_ISSOCK(mode) and path in temp_space.listening():
        raise PermissionError(path)
    return stat.S_ISREG(mode) or effect != "write"  # writing to a pipe leaves it as it is


def _path_of(call: Notification, file: _File) -> str:
    """Return the path of the file, resolving each symlink that the call itself would follow."""
    descriptor = _AT_FDCWD
    name = b""
    if file.descriptor is not None:
        descriptor = int.from_bytes((call.args[file.descriptor] & 0xFFFFFFFF).to_bytes(4), signed=True)
    if file.path is not None and call.args[file.path]:
        name = _memory(call, call.args[file.path], _PATH_MAX).partition(b"\0")[0]
    path = _as_seen_here(call, descriptor, name)
    if file.effect == "metadata":
        follows = file.flags is None or not call.args[file.flags] & _AT_SYMLINK_NOFOLLOW
    else:
        follows = file.effect == "write"
    if (follows and file.follows_links) or not os.path.islink(path):
        return os.path.realpath(path)
    return os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))


def _socket_name(call: Notification) -> str:
    """Return the socket's path, or an empty string for another kind of address."""
    address = _memory(call, call.args[1], min(call.args[2] & 0xFFFFFFFF, 128))
    name = address[2:].partition(b"\0")[0]
    if address[:2] != b"\x01\0" or not name:  # 1 is AF_UNIX
        return ""
    return _as_seen_here(call, _AT_FDCWD, name)


def _as_seen_here(call: Notification, descriptor: int, name: bytes) -> str:
    process = f"/proc/{call.pid}"
    path = os.fsdecode(name)
    if not path.startswith("/"):
        if descriptor == _AT_FDCWD:
            start = os.readlink(f"{process}/cwd")
        else:
            start = os.readlink(f"{process}/fd/{descriptor}")
        return os.path.join(start, path)
    for own, theirs in (("/proc/self/", "/"), ("/proc/thread-self/", "/"), ("/dev/fd/", "/fd/")):
        if path.startswith(own):
            return process + theirs + path.removeprefix(own)
    return path


def _memory(call: Notification, address: int, size: int) -> bytes:
    descriptor = os.open(f"/proc/{call.pid}/mem", os.O_RDONLY)
    try:
        return os.pread(descriptor, size, address)
    finally:
        os.close(descriptor)
