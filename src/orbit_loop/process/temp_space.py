"""The machine's own temp folders, which tools name whatever TMPDIR says."""

import os
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

# On macOS, Java and the system's own tools ask the system for the user's temp folder.
_NAMES = ["/tmp", "/var/tmp"]
if sys.platform == "darwin":
    _NAMES.append(tempfile.gettempdir())
FOLDERS = tuple(dict.fromkeys(Path(name).resolve() for name in _NAMES if os.path.isdir(name)))

# Landlock opens only these. The children's own temp folders are in /var/tmp.
SHARED_UNDER_LANDLOCK = (Path("/tmp").resolve(), Path("/dev/shm"))

_NAMED = re.compile(r"(?<![\w.~/])(?:/var)?/tmp/[^\s/:;,'\"()<>|&]+")
# Programs that would run a command for whoever connects.
_PRIVILEGED = re.compile(
    r"/(tmux-|ssh-|vscode-|nvim|emacs|kitty|zellij|screens?/|\.X11|\.ICE|dbus-|gpg-|podman)"
)


def is_privileged(socket: Path) -> bool:
    return entry_above(socket) is not None and bool(_PRIVILEGED.search(str(socket)))


@lru_cache(maxsize=256)
def entry_above(path: Path) -> Path | None:
    """Return the entry of a temp folder that is, or holds, this path."""
    for candidate in (path, *path.parents):
        if candidate.parent in FOLDERS:
            return candidate
    return None


def named_in(texts: Iterable[str]) -> set[Path]:
    names = {name for text in texts if "/tmp/" in text for name in _NAMED.findall(text)}
    return {Path(name) for name in names if os.path.exists(name)}


def sockets() -> set[Path]:
    """Return the sockets in temp space that a child may use, such as a local database's."""
    candidates = {*listening(), *_special_files()}
    return {path for path in candidates if _is_socket(path) and not is_privileged(path)}


def listening() -> Iterator[Path]:
    """Yield the sockets in temp space that are in use in this network namespace."""
    prefixes = tuple(f"{folder}/" for folder in FOLDERS)
    with suppress(OSError):
        for line in os.fsdecode(Path("/proc/net/unix").read_bytes()).splitlines():
            address = line.split(maxsplit=7)[-1]
            if address.startswith(prefixes):
                yield Path(address)


def _special_files() -> Iterator[Path]:
    for folder in FOLDERS:
        with os.scandir(folder) as entries:
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False) and not entry.is_file(follow_symlinks=False):
                    yield Path(entry.path)


def _is_socket(path: Path) -> bool:
    with suppress(OSError):
        return path.is_socket() and not path.is_symlink()
    return False
