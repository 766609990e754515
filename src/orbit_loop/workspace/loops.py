"""Find a loop from what the user typed, and say where its parts are kept."""

import os
import shlex
from hashlib import sha256
from pathlib import Path
from typing import Literal, NamedTuple

from orbit_loop.artifacts import files
from orbit_loop.core.errors import Refusal
from orbit_loop.core.state import State
from orbit_loop.journal.home import user_scratch, user_state
from orbit_loop.journal.store import Journal
from orbit_loop.workspace.names import safe_name, slug
from orbit_loop.workspace.repository import Repository
from orbit_loop.workspace.repository_home import home_of

LOOPS_FOLDER = ".orbit"

# Each has temp space and caches of its own.
Party = Literal["agent", "critic", "gate"]
PARTIES: tuple[Party, ...] = ("agent", "critic", "gate")


class Loop(NamedTuple):
    repository: Repository
    name: str
    folder: Path  # the contract's files
    goal_file: Path

    @property
    def records(self) -> Path:
        """The journal and the lock."""
        return self.repository.common_dir.joinpath("orbit", self.name)

    @property
    def journal_file(self) -> Path:
        return self.records / "journal.db"

    @property
    def home(self) -> Path:
        """Worktrees, environments, logs and files that were set aside."""
        return home_of(self.repository) / self.name

    @property
    def undo_log(self) -> Path:
        """Under Landlock, what its children have changed in /tmp. Other loops' logs lie beside it."""
        return user_state() / "tmp-undo" / sha256(os.fsencode(self.home)).hexdigest()[:16]

    @property
    def replaced_in_tmp(self) -> Path:
        """The files that undoing those changes displaced. The user may have written to them too."""
        return self.home / "replaced-in-tmp"

    def temp_folder(self, party: Party) -> Path:
        """Its name is short, because the path of a socket in it can have at most 104 bytes."""
        return user_scratch() / sha256(os.fsencode(self.home / party)).hexdigest()[:8]

    @property
    def goal_folder_in_tree(self) -> str:
        """Where the worktree has the files that lie beside goal.md."""
        relative = self.stored(self.goal_file.parent)
        if os.path.isabs(relative):
            return f"{LOOPS_FOLDER}/{self.name}"
        return relative

    @property
    def argument(self) -> str:
        """What to type for this loop."""
        known = (
            self.journal_file.exists()
            or self.goal_file == self.repository.root / LOOPS_FOLDER / self.name / files.GOAL
        )
        if known:
            return self.name
        return shlex.quote(os.path.relpath(self.goal_file))

    def stored(self, path: Path) -> str:
        root = self.repository.root
        if path.is_relative_to(root):
            return str(path.relative_to(root))
        return str(path)

    def make_folder(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        ignore = self.repository.root / LOOPS_FOLDER / ".gitignore"
        if self.folder.parent == ignore.parent and not ignore.exists():
            ignore.write_text("*\n")

    def open_journal(self) -> Journal:
        if not self.journal_file.exists():
            raise Refusal(f"{self.name} has not run yet.", f"Start it: orbit run {self.argument}")
        return Journal(self.journal_file)

    def state(self) -> State:
        """As it is now; empty if the loop has never run."""
        if not self.journal_file.exists():
            return State()
        with self.open_journal() as journal:
            return journal.state


def _goal_in(folder: Path) -> Path:
    usual = folder / files.GOAL
    if usual.exists():
        return usual
    return next(folder.glob("[gG][oO][aA][lL].[mM][dD]"), usual)


def named_loop(repository: Repository, name: str) -> Loop:
    # Kept beside the journal, so that a damaged journal does not hide its loop.
    location = files.read(repository.common_dir.joinpath("orbit", name, "location"))
    folder_path, _, goal_path = location.partition("\0")
    if goal_path:
        return Loop(repository, name, repository.root / folder_path, repository.root / goal_path)
    folder = repository.root / LOOPS_FOLDER / name
    return Loop(repository, name, folder, _goal_in(folder))


def remember_location(loop: Loop) -> None:
    files.replace(loop.records / "location", f"{loop.stored(loop.folder)}\0{loop.stored(loop.goal_file)}")


def _at(repository: Repository, path: Path) -> Loop:
    if path.name.lower() == files.GOAL:
        loop = Loop(repository, safe_name(path.parent.name), path.parent, path)
    elif path.is_file():
        name = safe_name(path.stem)
        loop = Loop(repository, name, repository.root / LOOPS_FOLDER / name, path)
    else:
        loop = Loop(repository, safe_name(path.name), path, _goal_in(path))
    other = named_loop(repository, loop.name)
    if other.journal_file.exists() and other.goal_file != loop.goal_file and other.goal_file.exists():
        raise Refusal(f"The name {loop.name} belongs to the loop of {other.goal_file}.", f"Rename {path}.")
    return loop


def all_loops(repository: Repository) -> list[Loop]:
    started = (repository.common_dir / "orbit").glob("*/journal.db")
    written = (repository.root / LOOPS_FOLDER).glob(f"*/{files.GOAL}")
    return [
        named_loop(repository, name) for name in sorted({path.parent.name for path in (*started, *written)})
    ]


def find_loop(argument: str | None, cwd: Path, *, statement: str = "", started: bool = False) -> Loop:
    """`argument` is a name, a folder or a goal file. Without one: a slug of the goal, or the obvious loop.

    With `started`, loops that have never run are passed over in that choice.
    """
    path = (cwd / (argument or "")).resolve()
    try:
        repository = Repository(cwd)
    except Refusal:
        if not argument or not path.exists():
            raise
        repository = Repository(path if path.is_dir() else path.parent)
    if not argument and statement:
        return named_loop(repository, slug(statement))
    if not argument:
        return _obvious(repository, path, started=started)
    holds_a_loop = path.is_dir() and (_goal_in(path).exists() or (path / files.STATE).exists())
    if (
        "/" in argument
        or argument == "."
        or holds_a_loop
        or (path.is_file() and path.suffix.lower() == ".md")
    ):
        return _at(repository, path)
    return named_loop(repository, safe_name(argument))


def _obvious(repository: Repository, cwd: Path, *, started: bool) -> Loop:
    if _goal_in(cwd).exists():
        here = _at(repository, cwd)
        others_have_run = any(loop.journal_file.exists() for loop in all_loops(repository))
        if not started or here.journal_file.exists() or not others_have_run:
            return here
    loops = all_loops(repository)
    if not loops:
        places = (repository.root, *repository.root.glob("loops/*/"))
        loops = [_at(repository, place) for place in places if _goal_in(place).exists()]
    if not loops:
        raise Refusal(
            "This repository has no loop yet.", 'Start one: orbit run -g "your goal" -c "your test command"'
        )
    if len(loops) > 1:
        states = {loop: loop.state() for loop in loops}
        if started:
            loops = [loop for loop in loops if states[loop].calls_started] or loops
        loops = [loop for loop in loops if not _is_over(states[loop])] or loops
    if len(loops) == 1:
        return loops[0]
    names = "\n".join(f"  {loop.argument}" for loop in loops)
    raise Refusal("There are several loops. Name one of them:", names)


def _is_over(state: State) -> bool:
    return state.is_merged or state.cleaned
