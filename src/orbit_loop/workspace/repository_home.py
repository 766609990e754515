"""The folder in the user's state that has a repository's worktrees.

The repository holds the folder's name, so a repository that is moved keeps it, and a new clone at an old
path inherits nothing. The folder holds the repository's path, so a copy does not share it with the original.
"""

import fcntl
import os
from functools import lru_cache
from hashlib import sha256
from pathlib import Path

from orbit_loop.artifacts import files
from orbit_loop.journal.home import user_scratch, user_state
from orbit_loop.workspace.names import safe_name, slug
from orbit_loop.workspace.repository import Repository

_ID = "orbit/.id"
_OWNER = ".repository"


@lru_cache(maxsize=64)
def home_of(repository: Repository) -> Path:
    common = repository.common_dir
    (common / _ID).parent.mkdir(exist_ok=True)
    with (common / _ID).with_suffix(".lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        name = files.read(common / _ID) or _format_1_name(common)
        if not name or name != safe_name(name) or _belongs_to_another(name, common):
            name = f"{_project(common)}-{os.urandom(4).hex()}"
        home = _folder(name)
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        for path, text in ((common / _ID, name), (home / _OWNER, str(common))):
            if files.read(path) != text:
                files.replace(path, text)
    return home


def caches_of(repository: Repository) -> Path:
    return user_scratch() / home_of(repository).name


def results_of_checks(repository: Repository) -> Path:
    return home_of(repository) / ".results"


def _folder(name: str) -> Path:
    return user_state() / "loops" / name


def _project(common: Path) -> str:
    if common.name == ".git":
        return slug(common.parent.name)
    return slug(common.name)


def _format_1_name(common: Path) -> str:
    """Loops that were stored before repositories had an id are in a folder named for the path."""
    name = f"{_project(common)}-{sha256(os.fsencode(common)).hexdigest()[:8]}"
    if any(common.glob("orbit/*/journal.db")) and _folder(name).is_dir():
        return name
    return ""


def _belongs_to_another(name: str, common: Path) -> bool:
    owner = files.read(_folder(name) / _OWNER)
    return bool(owner) and files.read(Path(owner, _ID)) == name and not common.samefile(owner)
