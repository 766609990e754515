"""Decide whether a file may be committed."""

import os
import re
from contextlib import suppress
from pathlib import Path

from orbit_loop.artifacts.files import RUN_LOG_SUFFIX
from orbit_loop.core.text import some
from orbit_loop.process import disk, secrets
from orbit_loop.workspace.git import Git, GitError

MAX_FILE_BYTES = 100 << 20  # what GitHub accepts

_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\n)+[\w+/:-]{6}")
_FORBIDDEN_NAME = re.compile(r"(?i)(^|/)(\.git[. ]*|git~1)(/|$)")


def reason_to_exclude(git: Git, path: str) -> str:
    """Return why the file may not be committed, or an empty string if it may.

    A file that already held a key or was already large, as a test fixture may be, can stay so.
    """
    if path.endswith("/"):
        return "it is a git repository of its own"
    if _FORBIDDEN_NAME.search(path):
        return "git forbids its name"
    if path.endswith(RUN_LOG_SUFFIX):
        return "it is the run log of a Charter, which Orbit writes"
    file = git.cwd / path
    if file.is_symlink():
        return _reason_in_content(git, path, os.readlink(file))
    if not os.access(file, os.R_OK):
        return "it cannot be read"
    if file.stat().st_size > MAX_FILE_BYTES and not _may_be_large(git, path):
        return f"it is over {MAX_FILE_BYTES >> 20} MB"
    return _reason_in_content(git, path, _text_of(file))


def _text_of(file: Path) -> str:
    return os.fsdecode(disk.read_regular(file, MAX_FILE_BYTES))


def _reason_in_content(git: Git, path: str, text: str) -> str:
    found = secrets.known().find_in_output(f"{path}\n{text}")
    has_key = _PRIVATE_KEY.search(secrets.without_padding(text))
    if not found and not has_key:
        return ""
    before = ""
    with suppress(GitError):  # a new file
        before = path + secrets.without_padding(git("cat-file", "--filters", f":0:{path}"))
    names = sorted({name for value, name in found.items() if value not in before})
    if names:
        return f"it holds a secret, the value of {some(names)}"
    if has_key and not _PRIVATE_KEY.search(before):
        return "it holds a private key"
    return ""


def _may_be_large(git: Git, path: str) -> bool:
    size_before = int(git.attempt("cat-file", "-s", f":0:{path}") or 0)
    return size_before > MAX_FILE_BYTES or git("check-attr", "filter", "--", path).endswith(": lfs")
