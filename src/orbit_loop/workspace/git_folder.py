"""A git directory that only borrows the repository's objects, so nothing done in it reaches the user's."""

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from orbit_loop.process import disk
from orbit_loop.workspace.git import Git
from orbit_loop.workspace.repository import Repository


def borrowing_files(
    repository: Repository, settings: Iterable[tuple[str, str]], *refs: str
) -> dict[str, str]:
    """Return the files of such a git directory by name, except HEAD and the index.

    `refs` are patterns of the refs to copy. Without any, all refs are copied.
    """
    common = repository.common_dir
    object_format = dict(repository.config).get("extensions.objectformat", "sha1")
    own = [("core.repositoryformatversion", "1"), ("extensions.objectformat", object_format)]
    contents = {
        "config": "".join(_config_entry(name, value) for name, value in (*settings, *own)),
        "objects/info/alternates": f"{common / 'objects'}\n",
    }
    listing = repository.git("for-each-ref", "--format=%(objectname) %(refname)", *refs)
    if listing:
        contents["packed-refs"] = listing + "\n"
    for name in ("shallow", "info/attributes", "info/exclude"):
        if (common / name).is_file():
            contents[name] = os.fsdecode((common / name).read_bytes())
    return contents


def write_git_folder(path: Path, contents: Mapping[str, str]) -> None:
    disk.remove(path)
    (path / "refs").mkdir(parents=True)
    for name, text in contents.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(os.fsencode(text))


def with_objects_of(git: Git, git_dir: Path) -> Git:
    """Return a git that can read the objects of `git_dir` without using that folder's config."""
    return git.using(
        GIT_ALTERNATE_OBJECT_DIRECTORIES=json.dumps(str(git_dir / "objects"), ensure_ascii=False)
    )


def signature_of(path: Path) -> set[tuple[str, int, int]]:
    """Return a value that changes with any file of a git directory.

    The index is left out, because `git status` rewrites it.
    """
    signature = set()
    folders = [str(path)]
    while folders and not path.is_symlink():
        with suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                status = entry.stat(follow_symlinks=False)
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                elif entry.name == "index":
                    continue
                signature.add((entry.path, status.st_ino, status.st_ctime_ns))
    return signature


def _config_entry(name: str, value: str) -> str:
    section, _, rest = name.partition(".")
    subsection, _, key = rest.rpartition(".")
    header = section
    if subsection:
        header += f" {_quoted(subsection)}"
    return f"[{header}]\n{key} = {_quoted(value)}\n"


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
