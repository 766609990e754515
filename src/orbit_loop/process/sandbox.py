"""Confine a child's writes, and hide credentials from it: bubblewrap on Linux, sandbox-exec on macOS."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

# Caches only: folders such as ~/.cargo/bin hold programs that the user runs unconfined.
_CACHES = (
    ".cache .npm .pnpm-store .local/share/pnpm/store .yarn/berry .bun/install/cache .node-gyp .cargo/registry"
    " .cargo/git .cargo/.package-cache .cargo/.package-cache-mutate .cargo/.global-cache go/pkg"
    " .m2/repository .gradle/caches .gradle/daemon .gradle/native .gradle/wrapper"
    " .ivy2/cache .nuget/packages .bundle/cache .local/share/uv/python Library/Caches"
).split()
# A first install needs its cache to exist, since the home folder is read-only.
_CACHE_OF = {
    "npm": ".npm",
    "cargo": ".cargo/registry",
    "go": "go/pkg",
    "mvn": ".m2/repository",
    "sh": ".cache",
}
_CACHE_VARIABLES = "XDG_CACHE_HOME PIP_CACHE_DIR UV_CACHE_DIR npm_config_cache GOCACHE GOMODCACHE".split()
_CREDENTIALS = (
    ".ssh .gnupg .aws .azure .kube .docker .password-store .git-credentials .pypirc .config/gh .config/gcloud"
    " .config/op .local/share/keyrings .cargo/credentials.toml .claude .claude.json .codex .gemini"
    " .local/share/opencode .mozilla .config/google-chrome .config/chromium"
).split()


class Access(NamedTuple):
    """What one kind of child may touch. The rule for the longer path wins."""

    writable: tuple[Path, ...] = ()
    read_only: tuple[Path, ...] = ()
    offline: bool = False  # loopback only
    nests: bool = False  # the child makes a sandbox of its own inside this one

    def plus(self, other: "Access") -> "Access":
        return self._replace(
            writable=self.writable + other.writable, read_only=self.read_only + other.read_only
        )


class Sandbox(NamedTuple):
    tool: str = ""  # empty when nothing is confined
    problem: str = ""

    def prefix(self, access: Access) -> list[str]:
        """The words to put before a command."""
        if not self.tool:
            return []
        rules = sorted(_rules(access).items(), key=lambda rule: len(rule[0].parts))
        return (_bubblewrap if self.tool == "bubblewrap" else _seatbelt)(rules, access)


def find_sandbox() -> Sandbox:
    """Try the real thing: it may be installed and still be forbidden, as in many containers."""
    sandbox = Sandbox("sandbox-exec" if sys.platform == "darwin" else "bubblewrap")
    argv = [*sandbox.prefix(Access()), "true"]
    if not shutil.which(argv[0]):
        return Sandbox(
            problem=f"{sandbox.tool} is not installed (Debian and Ubuntu: sudo apt install bubblewrap)"
        )
    probe = subprocess.run(argv, capture_output=True, text=True, stdin=subprocess.DEVNULL, check=False)
    if probe.returncode:
        return Sandbox(problem=f"{sandbox.tool} fails here ({probe.stderr.strip()}); allow user namespaces")
    return sandbox


def _existing(paths: Iterable[Path]) -> list[Path]:
    return [path.resolve() for path in paths if os.path.exists(path)]


def _rules(access: Access) -> dict[Path, str]:
    home = Path.home()
    for program, cache in _CACHE_OF.items():
        if shutil.which(program) and os.access(home, os.W_OK):
            (home / cache).mkdir(parents=True, exist_ok=True)
    scratch = [
        Path(tempfile.gettempdir()),
        Path("/tmp"),
        Path("/var/tmp"),
        *(home / name for name in _CACHES),
    ]
    scratch += [Path(os.environ[name]) for name in _CACHE_VARIABLES if os.environ.get(name)]
    # Through these sockets a child could have a command run outside the sandbox.
    doors = [
        Path("/var/run/docker.sock"),
        Path("/run/systemd/private"),
        Path("/run/dbus"),
        Path(f"/run/user/{os.getuid()}"),
    ]
    doors += [Path(f"/tmp/tmux-{os.getuid()}"), Path(os.environ.get("SSH_AUTH_SOCK") or "/nonexistent")]

    rules = dict.fromkeys(_existing(scratch), "write")
    rules |= dict.fromkeys(_existing([*doors, *(home / name for name in _CREDENTIALS)]), "hide")
    rules |= dict.fromkeys(_existing([home, *access.read_only]), "read")
    rules |= dict.fromkeys(_existing(access.writable), "write")
    return rules


def _bubblewrap(rules: Sequence[tuple[Path, str]], access: Access) -> list[str]:
    argv = [
        "bwrap",
        "--die-with-parent",
        "--unshare-pid",
        "--cap-drop",
        "ALL",
        *(["--unshare-net"] if access.offline else []),
    ]
    if access.nests and os.geteuid() == 0:
        # Root needs this to map itself into an inner namespace. Here it holds in a namespace of its own only.
        argv += ["--unshare-user", "--cap-add", "CAP_SETFCAP"]
    argv += ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    mounted: dict[Path, str] = {Path("/"): "read"}
    for path, rule in rules:
        above = next(parent for parent in path.parents if parent in mounted) if path.parents else path
        if mounted[above] == rule:
            continue
        if mounted[above] == "write":
            # A folder above a guarded one could be renamed, taking it along. A mount point cannot.
            for parent in reversed(path.parents[: len(path.parts) - len(above.parts) - 1]):
                argv += ["--bind", str(parent), str(parent)]
                mounted[parent] = "write"
        if rule == "hide":
            argv += ["--tmpfs", str(path)] if path.is_dir() else ["--ro-bind", os.devnull, str(path)]
        else:
            argv += ["--bind" if rule == "write" else "--ro-bind", str(path), str(path)]
        mounted[path] = rule
    return [*argv, "--"]


def _seatbelt(rules: Sequence[tuple[Path, str]], access: Access) -> list[str]:
    forms = {
        "write": "(allow file-read* file-write* {0})",
        "read": "(allow file-read* {0})(deny file-write* {0})",
        "hide": "(deny file-read* file-write* {0})",
    }
    profile = ['(version 1)(allow default)(deny file-write*)(allow file-write* (subpath "/dev"))']
    profile += [
        forms[rule].format(f"(subpath {json.dumps(str(path), ensure_ascii=False)})") for path, rule in rules
    ]
    if access.offline:
        profile.append(
            '(deny network-outbound (remote ip))(allow network-outbound (remote ip "localhost:*"))'
        )
    return ["sandbox-exec", "-p", "".join(profile)]
