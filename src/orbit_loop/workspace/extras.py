"""What a worktree needs beyond its commit: ignored files that the user named."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pathspec import GitIgnoreSpec

from orbit_loop.artifacts import files
from orbit_loop.workspace.build_artifacts import CACHES, INSTALLS
from orbit_loop.workspace.git import GitError
from orbit_loop.workspace.loops import LOOPS_FOLDER, Loop
from orbit_loop.workspace.repository import Repository

INCLUDE_FILE = ".worktreeinclude"

_MISSING = re.compile(
    r"(?i)no such file|ENOENT|not ?found|cannot (open|find)|can't open|does not exist|missing"
)


def _include_patterns(repository: Repository) -> list[str]:
    return [line.strip() for line in files.read(repository.root / INCLUDE_FILE).splitlines()]


def ignored_includes(repository: Repository) -> dict[str, Path]:
    """Map worktree path to source for each file that `.worktreeinclude` names and git ignores."""
    lines = _include_patterns(repository)
    patterns = [f"--exclude={line}" for line in lines if line and not line.startswith("#")]
    if not patterns:
        return {}
    matching = repository.git.start("ls-files", "-z", "--others", "--ignored", *patterns).fields()
    paths = []
    with suppress(GitError):  # check-ignore fails when it ignores none of them
        paths = repository.git.start("check-ignore", "-z", "--stdin").fields("\0".join(matching))
    return {path: repository.root / path for path in paths if not path.endswith("/")}


def included_files(loop: Loop) -> dict[str, Path]:
    """Return the ignored includes, and the files beside a goal.md that no commit can hold."""
    repository = loop.repository
    included = ignored_includes(repository)
    inner = loop.goal_folder_in_tree
    folder = loop.goal_file.parent
    if inner.startswith(f"{LOOPS_FOLDER}/") or repository.git.attempt("check-ignore", f"{inner}/verify.sh"):
        included |= {f"{inner}/{path.relative_to(folder)}": path for path in files_beside_goal(loop)}
    return included


def files_beside_goal(loop: Loop) -> list[Path]:
    """Return the user's own files in the goal's folder, such as verify.sh."""
    folder = loop.goal_file.parent
    is_own_folder = folder == loop.folder and folder != loop.repository.root
    pattern = "**/*" if is_own_folder else "verify.sh"
    found = []
    for path in folder.glob(pattern):
        is_hidden = path.relative_to(folder).parts[0].startswith(".")
        if path.is_file() and path.name not in files.ALL and not is_hidden:
            found.append(path)
    return found


def left_behind(repository: Repository, worktree: Path) -> list[str]:
    """Return the ignored files that the worktree lacks and `.worktreeinclude` does not mention."""
    patterns = [line.lstrip("!") for line in _include_patterns(repository)]
    mentioned = GitIgnoreSpec.from_lines([*patterns, *CACHES, *INSTALLS, "*.pyc"])
    listing = repository.git.start(
        "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
    )
    return [
        path.rstrip("/")
        for path in listing.fields()
        if not mentioned.match_file(path)
        and not os.path.lexists(worktree / path)
        and not path.startswith(LOOPS_FOLDER)
    ]


def needed_by(candidates: list[str], root: Path, command: str, output: str) -> Iterator[str]:
    """Yield each of the files left behind that a failed check seems to have needed."""
    errors = "\n".join(line for line in output.splitlines() if _MISSING.search(line))
    for path in candidates:
        name = os.path.basename(path)
        is_folder = (root / path).is_dir()
        ending = "/" if is_folder else r"(?![\w-]|\.\w)"
        mention = re.compile(rf"(?<![\w.-]){re.escape(name)}{ending}")
        if mention.search(errors) or (not is_folder and mention.search(command)):
            yield path
        elif name.endswith((".py", ".so")):  # such as the _version.py or the extension that a build makes
            module = re.escape(name.partition(".")[0])
            if re.search(rf"(No module named|cannot import name) '([\w.]+\.)?{module}'", output):
                yield path
        elif name.startswith(".env") and not is_folder:
            variables = re.findall(r"(?m)^(?:export )?([A-Z][A-Z0-9_]{3,})=", files.read(root / path))
            if any(re.search(rf"\b{variable}\b", output) for variable in variables):
                yield path
