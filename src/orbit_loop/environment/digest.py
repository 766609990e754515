"""What a command's result depends on besides the files of its commit, as far as Orbit can see it."""

import os
import re
import shutil
from collections.abc import Iterable, Mapping
from hashlib import file_digest
from pathlib import Path

from orbit_loop.core.text import digest
from orbit_loop.environment.venv import Python

# These differ between two shells or two loops of one user, and say nothing of the tools.
_VOLATILE = re.compile(
    r"_|PWD|OLDPWD|SHLVL|COLUMNS|LINES|COLORTERM|COLORFGBG|WINDOWID|WINDOW|STY|GPG_TTY|PS\d|INVOCATION_ID"
    r"|JOURNAL_STREAM|SYSTEMD_EXEC_PID|SECURITYSESSIONID|WSL_INTEROP|XDG_VTNR|XDG_CACHE_HOME|TERM|TMUX"
    r"|(TERM|TMUX|SSH|ITERM|KITTY|WEZTERM|ALACRITTY|KONSOLE|GNOME_TERMINAL|WT|VSCODE|XDG_SESSION)_.*"
)
# A link to one of these can stay as it is while the program is replaced.
_PROGRAMS = "node npm pnpm yarn bun deno python python3 uv poetry ruby php go cargo java cc".split()
# In the home folder, these choose a tool's version or change what it installs.
_USER_SETTINGS = (
    ".npmrc .yarnrc .yarnrc.yml .bunfig.toml .config/pnpm/rc .config/pip/pip.conf .config/uv/uv.toml"
    " .bundle/config .tool-versions .config/mise/config.toml .volta/tools/user/platform.json"
    " .nodenv/version .pyenv/version .rbenv/version .rustup/settings.toml"
).split()


def toolchain_digest(variables: Mapping[str, str], python: Python | None) -> str:
    """Cover the variables, the programs on PATH, their settings, and the packages of the user's Python."""
    lasting = sorted(item for item in variables.items() if not _VOLATILE.fullmatch(item[0]))
    folders = [folder for folder in os.get_exec_path(variables) if os.path.isabs(folder)]
    programs = [shutil.which(name, path=os.pathsep.join(folders)) for name in _PROGRAMS]
    paths = [*folders, *filter(None, programs), *(str(Path.home() / name) for name in _USER_SETTINGS)]
    if python:
        paths += [python.executable, *python.sites]
    return digest(lasting, python, _versions(paths))


def content_digest(path: Path) -> str:
    """Tell files apart as git does: by kind, content and the right to execute. A link is not followed."""
    try:
        if path.is_symlink():
            return f"link {path.readlink()}"
        if path.is_dir():
            return "folder"
        if not path.is_file():
            return "absent"
        with path.open("rb") as file:
            return f"{os.access(path, os.X_OK)} {file_digest(file, 'sha256').hexdigest()}"
    except OSError:
        return "unreadable"


def _versions(paths: Iterable[str]) -> list[tuple[str, int, int]]:
    """A folder's time changes whenever a program or a package is added to it, replaced or removed."""
    versions = []
    for path in filter(os.path.exists, paths):
        status = os.stat(path)
        versions.append((os.path.realpath(path), status.st_size, status.st_mtime_ns))
    return versions
