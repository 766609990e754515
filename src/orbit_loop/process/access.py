"""What a confined child may touch, as one rule for each path. Every sandbox enforces these same rules."""

import os
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

# "hide" is for files that may not be read, "block" for sockets that may not be reached.
PathRule = Literal["write", "read", "hide", "block"]
Rules = dict[Path, PathRule]

_CREDENTIALS = (
    ".ssh .gnupg .aws .azure .kube .docker .password-store .git-credentials .pypirc .config/gh .config/gcloud"
    " .config/op .local/share/keyrings .cargo/credentials.toml .claude .claude.json .codex .gemini"
    " .local/share/opencode .mozilla .config/google-chrome .config/chromium"
).split()
_ENGINE_HOMES = ("CLAUDE_CONFIG_DIR", "CODEX_HOME")
# Through these sockets a child could have a command run outside the sandbox.
_SYSTEM_SOCKETS = (
    "/run/docker.sock /var/run/docker.sock /run/docker /run/containerd /run/podman /run/libvirt /run/dbus"
    " /run/systemd/private /run/snapd.socket /run/screen /run/WSL /mnt/wsl/docker-desktop /var/lib/incus"
    " /var/snap/lxd/common/lxd/unix.socket /tmp/.X11-unix /tmp/.ICE-unix"
).split()
_HOME_SOCKETS = (".colima", ".lima", ".orbstack/run", ".rd/docker.sock", ".1password")
_SOCKET_VARIABLES = (
    "SSH_AUTH_SOCK DOCKER_HOST CONTAINER_HOST XDG_RUNTIME_DIR DBUS_SESSION_BUS_ADDRESS TMUX WSL_INTEROP NVIM"
    " VSCODE_IPC_HOOK_CLI VSCODE_GIT_IPC_HANDLE"
).split()


class Access(NamedTuple):
    """What one kind of child may touch. The rule for the longer path wins."""

    writable: tuple[Path, ...] = ()
    read_only: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()
    temp: Path | None = None  # the child's own temp folder
    undo_log: Path | None = None  # under Landlock, the folder that records its changes to the machine's /tmp
    commands: tuple[str, ...] = ()  # what it may run; a file in /tmp that a command names stays visible
    login_files: tuple[Path, ...] = ()  # on macOS, what an engine writes to renew a login in the Keychain
    offline: bool = False  # loopback only
    nests: bool = False  # the child makes a sandbox of its own inside this one

    def plus(self, other: "Access") -> "Access":
        return self._replace(
            writable=self.writable + other.writable,
            read_only=self.read_only + other.read_only,
            hidden=self.hidden + other.hidden,
            temp=other.temp or self.temp,
            commands=self.commands + other.commands,
            login_files=self.login_files + other.login_files,
        )


def rules_for(access: Access) -> Rules:
    """Return the rules, with shorter paths first. A path with no rule is read-only.

    Each call checks which paths exist, since a socket can come or go during a run.
    """
    existing = tuple((path, rule) for path, rule in _wanted(access) if os.access(path, os.F_OK))
    return _resolved(existing)


@lru_cache(maxsize=16)
def _wanted(access: Access) -> list[tuple[str, PathRule]]:
    home = Path.home()
    hidden = list(access.hidden)
    hidden += [Path(os.environ[name]) for name in _ENGINE_HOMES if os.environ.get(name)]
    hidden += [home / name for name in _CREDENTIALS]
    writable = list(access.writable)
    if access.temp:
        writable.append(access.temp)
    groups: tuple[tuple[PathRule, Iterable[Path]], ...] = (
        ("block", _privileged_sockets()),
        ("hide", hidden),
        ("read", (home, *access.read_only)),
        ("write", writable),
    )
    return [(str(path), rule) for rule, paths in groups for path in paths]


@lru_cache(maxsize=16)
def _resolved(entries: tuple[tuple[str, PathRule], ...]) -> Rules:
    rules = {Path(path).resolve(): rule for path, rule in entries}
    return dict(sorted(rules.items(), key=lambda entry: len(entry[0].parts)))


def nearest_ruled(rules: Mapping[Path, PathRule], path: Path) -> Path | None:
    """Return the path itself or the nearest folder above it that has a rule."""
    for candidate in (path, *path.parents):
        if candidate in rules:
            return candidate
    return None


def rule_at(rules: Mapping[Path, PathRule], path: Path) -> PathRule:
    ruled = nearest_ruled(rules, path)
    if ruled is None:
        return "read"
    return rules[ruled]


def _privileged_sockets() -> list[Path]:
    user = os.getuid()
    paths = [*_SYSTEM_SOCKETS, f"/run/user/{user}", f"/tmp/tmux-{user}", f"/tmp/emacs{user}"]
    for name in _SOCKET_VARIABLES:
        address = os.environ.get(name, "").removeprefix("unix://").removeprefix("unix:path=")
        paths.append(address.partition(",")[0])
    sockets = [Path(path) for path in paths if os.path.isabs(path)]
    return sockets + [Path.home() / name for name in _HOME_SOCKETS]
