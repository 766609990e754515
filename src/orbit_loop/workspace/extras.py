"""What a worktree needs beyond its commit: ignored files that the user named, and submodules."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from pathspec import GitIgnoreSpec

from orbit_loop.contract import files
from orbit_loop.process import disk
from orbit_loop.workspace.loops import LOOPS_FOLDER, Loop
from orbit_loop.workspace.repository import GITLINK, Repository
from orbit_loop.workspace.tree import CACHES

INCLUDE_FILE = ".worktreeinclude"

_MISSING = re.compile(
    r"(?i)no such file|ENOENT|not ?found|cannot (open|find)|can't open|does not exist|missing"
)


def _include_patterns(repository: Repository) -> list[str]:
    return [line.strip() for line in files.read(repository.root / INCLUDE_FILE).splitlines()]


def included_files(loop: Loop) -> dict[str, Path]:
    """Worktree path to source: the files of `.worktreeinclude`, and those beside an uncommittable goal.md."""
    repository = loop.repository
    paths = []
    if patterns := [
        f"--exclude={pattern}" for pattern in _include_patterns(repository) if pattern[:1] not in "#"
    ]:
        paths = repository.git.start("ls-files", "-z", "--others", "--ignored", *patterns).fields()
        ignored = repository.git.start("check-ignore", "-z", "--stdin").process.communicate(
            os.fsencode("\0".join(paths))
        )
        paths = os.fsdecode(ignored[0]).split("\0")[:-1]
    included = {path: repository.root / path for path in paths if not path.endswith("/")}
    inner, folder = loop.goal_folder_in_tree, loop.goal_file.parent
    if inner.startswith(f"{LOOPS_FOLDER}/") or repository.git.attempt("check-ignore", f"{inner}/verify.sh"):
        beside = folder.rglob("*") if folder == loop.folder else folder.glob("verify.sh")
        included |= {
            f"{inner}/{path.relative_to(folder)}": path
            for path in beside
            if path.is_file()
            and path.name not in files.ALL
            and not path.relative_to(folder).parts[0].startswith(".")
        }
    return included


def left_behind(repository: Repository, worktree: Path) -> list[str]:
    """Ignored files of the checkout that the worktree lacks, and that `.worktreeinclude` says nothing of."""
    mentioned = GitIgnoreSpec.from_lines(
        [*(line.lstrip("!") for line in _include_patterns(repository)), *CACHES]
    )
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
    """Those of the files left behind that a failed check seems to have missed."""
    complaints = "\n".join(line for line in output.splitlines() if _MISSING.search(line))
    for path in candidates:
        name = os.path.basename(path)
        is_folder = (root / path).is_dir()
        mention = re.compile(rf"(?<![\w.-]){re.escape(name)}" + ("/" if is_folder else r"(?![\w-]|\.\w)"))
        if mention.search(complaints) or (not is_folder and mention.search(command)):
            yield path
        elif name.endswith((".py", ".so")):  # such as the _version.py or the extension that a build makes
            module = re.escape(name.partition(".")[0])
            if re.search(rf"(No module named|cannot import name) '([\w.]+\.)?{module}'", output):
                yield path
        elif name.startswith(".env") and not is_folder:
            variables = re.findall(r"(?m)^(?:export )?([A-Z][A-Z0-9_]{3,})=", files.read(root / path))
            if any(re.search(rf"\b{variable}\b", output) for variable in variables):
                yield path


def fill_submodules(repository: Repository, commit: str, target: Path) -> list[str]:
    """Write each submodule's files from the user's copy. Returns those that the user has not fetched."""
    if not (target / ".gitmodules").exists():
        return []
    unavailable = []
    for path, blob in repository.files(commit).items():
        if blob.mode != GITLINK or not (folder := disk.inside(target, path)):
            continue
        module = Repository(repository.root / path) if (repository.root / path / ".git").exists() else None
        if not module or not module.commit_at(blob.id):
            unavailable.append(path)
            continue
        disk.remove(folder)
        folder.mkdir(parents=True)
        with module.scratch_index() as git:
            git.using(GIT_DIR=module.git_dir, GIT_WORK_TREE=folder)("read-tree", "--reset", "-u", blob.id)
        unavailable += [f"{path}/{inner}" for inner in fill_submodules(module, blob.id, folder)]
    return unavailable
