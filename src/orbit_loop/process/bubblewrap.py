"""Confinement by bubblewrap: the machine read-only, with the child's own temp folder in place of /tmp."""

import os
from functools import lru_cache
from pathlib import Path

from orbit_loop.process import disk, temp_space
from orbit_loop.process.access import Access, PathRule, Rules
from orbit_loop.process.guardian import Command

_COPIED_BYTES = 1 << 20


def prefix(command: Command, access: Access, rules: Rules) -> list[str]:
    """Return the arguments to put before the command."""
    argv = ["bwrap", "--die-with-parent", "--unshare-pid", "--cap-drop", "ALL"]
    if access.offline:
        argv.append("--unshare-net")
    if access.nests and os.geteuid() == 0:
        # Root needs this capability to map itself into an inner namespace. It applies only inside this one.
        argv += ["--unshare-user", "--cap-add", "CAP_SETFCAP"]
    argv += ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    visible: frozenset[Path] = frozenset()
    if access.temp:
        visible = _visible_in_temp_space(access.temp, command, access, rules)
        for path in visible:
            _clear_mount_point(access.temp, path)
    return [*argv, *_mounts(tuple(rules.items()), access.temp, visible), "--"]


@lru_cache(maxsize=16)
def _mounts(
    rules: tuple[tuple[Path, PathRule], ...], temp: Path | None, visible: frozenset[Path]
) -> list[str]:
    argv: list[str] = []
    mounted: Rules = {Path("/"): "read"}
    if temp:
        for folder in temp_space.FOLDERS:
            argv += ["--bind", str(temp), str(folder)]
            mounted[folder] = "hide"
    for path in visible:
        argv += ["--ro-bind-try", str(path), str(path)]
        mounted[path] = "read"
    for path, rule in rules:
        above = next(parent for parent in (path, *path.parents) if parent in mounted)
        is_concealed = rule in ("hide", "block")
        if mounted[above] == rule or (is_concealed and mounted[above] in ("hide", "block")):
            continue
        if mounted[above] == "write" and above != path:
            # A folder above a guarded one could be renamed, taking it along. A mount point cannot.
            folders_between = path.parents[: len(path.parts) - len(above.parts) - 1]
            for parent in reversed(folders_between):
                argv += ["--bind", str(parent), str(parent)]
                mounted[parent] = "write"
        if rule == "write":
            argv += ["--bind", str(path), str(path)]
        elif rule == "read":
            argv += ["--ro-bind", str(path), str(path)]
        elif path.is_dir():
            argv += ["--tmpfs", str(path)]
        else:
            argv += ["--ro-bind", os.devnull, str(path)]
        mounted[path] = rule
    return argv


def _visible_in_temp_space(temp: Path, command: Command, access: Access, rules: Rules) -> frozenset[Path]:
    """Of the real temp space, the child sees sockets, and what its rules, commands or variables name."""
    ruled = (temp_space.entry_above(path) for path, rule in rules.items() if rule in ("read", "write"))
    entries = set(filter(None, ruled))
    for named in temp_space.named_in([*command.argv, *command.env.values(), *access.commands]) - entries:
        if named.is_file() and named.stat().st_size <= _COPIED_BYTES and os.access(named, os.R_OK):
            disk.copy_in(named.resolve(), temp, named.name)  # the command may mean to write it
        elif not temp_space.is_privileged(named):
            entries.add(named)
    if access.offline:
        return frozenset(entries)
    sockets = {path for path in temp_space.sockets() if temp_space.entry_above(path) not in entries}
    return frozenset(entries | sockets)


def _clear_mount_point(temp: Path, path: Path) -> None:
    """bubblewrap makes the mount point, and would follow a link that an earlier child left there."""
    entry = temp_space.entry_above(path) or path
    real = entry.parent
    place = temp
    for name in path.relative_to(entry.parent).parts:
        real = real / name
        place = place / name
        if place.is_symlink() or place.is_dir() != real.is_dir():
            disk.remove(place)
            return
