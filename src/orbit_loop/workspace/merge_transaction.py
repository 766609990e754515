"""Change the user's files, index and HEAD together, or not at all.

All that takes disk space is done first, off to the side, and a record says what will be swapped. The swaps
are renames, which can be undone on a full disk. Moving HEAD is the point of no return; when there is no
commit, swapping the index is. Whoever finds a record left behind completes or undoes the merge.
"""

import errno
import fcntl
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import msgspec

from orbit_loop.core.text import some
from orbit_loop.process import disk
from orbit_loop.workspace.git import GitError
from orbit_loop.workspace.loops import LOOPS_FOLDER
from orbit_loop.workspace.merge import Merge, MergeFailed, Trees
from orbit_loop.workspace.repository import GITLINK, Repository
from orbit_loop.workspace.tree import Tree

_LOCK_OWNER = "orbit-merge"
_NEARLY_FULL = 1 << 20  # bytes


class MergeRecord(msgspec.Struct):
    loop: str
    tip: str
    branch: str  # empty on a detached HEAD
    head: str
    commit: str  # empty when there is nothing to commit
    before: Trees
    after: Trees
    paths: list[bytes]  # the deleted paths, then the written ones
    signatures: list[str]  # for each path, that of its new file; empty for a deleted path
    new_folders: list[bytes]
    index_digest: str

    @property
    def backup(self) -> str:
        return f"refs/orbit/{self.loop}/before-merge/{self.before.files[:12]}"


class _Swap(NamedTuple):
    file: Path  # in the user's checkout
    old: Path  # where its old version is kept
    new: Path  # where its new version waits
    signature: str  # of the new version; empty if the file is deleted


class Transaction:
    """`on_landed` records the merge. After a kill it may be called a second time."""

    def __init__(self, repository: Repository, on_landed: Callable[[MergeRecord], None]) -> None:
        self._repository = repository
        self._on_landed = on_landed
        self._root = repository.root
        self._index = repository.git_dir / "index"
        self._folder = repository.merge_folder
        self._begun = self._folder / "begun"
        self._landed = self._folder / "landed"
        self._old_index = self._folder / "index.old"
        self._new_index = self._folder / "index.new"
        # A rename cannot cross from one disk to another.
        self._files = self._folder / ".files"
        if repository.git_dir.stat().st_dev != self._root.stat().st_dev:
            self._files = self._root / LOOPS_FOLDER / ".files"

    def apply(self, loop: str, tip: str, merge: Merge, commit: str) -> None:
        with self._locked():
            self._recover()
            try:
                record = self._prepare(loop, tip, merge, commit)
                self._swap_files(record)
                self._swap_index()
                self._move_head(record)
            except (OSError, GitError) as error:
                self._recover_after(error)
            finally:
                self._recover()

    def recover(self) -> str:
        """Complete or undo an interrupted merge, if there is one. Return a message that says which."""
        with self._locked():
            return self._recover()

    def _recover_after(self, error: OSError | GitError) -> None:
        if self._begun.exists() and self._is_committed(self._read(self._begun)):
            return
        if isinstance(error, GitError):
            cause = error.errors
        else:
            cause = f"{error.strerror}: {self._failed_path(error)}"
        if shutil.disk_usage(self._root).free < _NEARLY_FULL:  # git does not always report a full disk
            raise MergeFailed(f"The disk is full. {cause}", "Make room, and merge again.") from error
        raise MergeFailed(f"The merge could not be written. {cause}") from error

    def _failed_path(self, error: OSError) -> str:
        """Return the path to name in the error: one of the user's, and never a staging file."""
        for name in (error.filename, error.filename2):
            if name and not str(name).startswith(str(self._files)):
                return str(name)
        return str(self._root)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self._folder.parent.mkdir(exist_ok=True)
        descriptor = os.open(self._folder.parent, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            os.set_inheritable(descriptor, True)  # so a recovery waits for the git of a killed merge
            yield
            fcntl.flock(descriptor, fcntl.LOCK_UN)
        finally:
            os.close(descriptor)

    def _prepare(self, loop: str, tip: str, merge: Merge, commit: str) -> MergeRecord:
        repository = self._repository
        if repository.commit_at("HEAD") != merge.head:
            raise _busy()
        self._folder.mkdir()
        (self._files / "old").mkdir(parents=True)
        (self._files / "new").mkdir()
        changes = repository.changes(merge.before.files, merge.after.files)
        written = [change.path for change in changes if change.new and change.new.mode != GITLINK]
        deleted = [
            change.path for change in changes if change.old and change.old.mode != GITLINK and not change.new
        ]
        staging = Tree(repository, self._files / "new", self._folder / "index.staging")
        staging.git("read-tree", merge.after.files)
        staging.restore(written)

        if self._index.exists():
            shutil.copy2(self._index, self._old_index)
            shutil.copy2(self._old_index, self._new_index)
        git = repository.git.using(GIT_INDEX_FILE=self._new_index)
        git("read-tree", "-m", "-i", merge.before.staged, merge.after.staged)
        folders = {str(parent) for path in written for parent in Path(path).parents}
        record = MergeRecord(
            loop,
            tip,
            repository.current_branch(),
            merge.head,
            commit,
            merge.before,
            merge.after,
            paths=[os.fsencode(path) for path in (*deleted, *written)],
            signatures=["" for _ in deleted] + [_signature(staging.path / path) for path in written],
            new_folders=[os.fsencode(name) for name in sorted(folders) if not (self._root / name).is_dir()],
            index_digest=_digest(self._new_index),
        )
        staged = repository.commit(merge.before.staged, merge.head, "The index before a merge")
        backup = repository.commit(merge.before.files, staged, "The files before a merge")
        disk.write_durably(self._begun, msgspec.json.encode(record))
        repository.set_ref(record.backup, backup)
        return record

    def _swaps(self, record: MergeRecord) -> list[_Swap]:
        swaps = []
        for number, (name, signature) in enumerate(zip(record.paths, record.signatures, strict=True)):
            path = os.fsdecode(name)
            old = self._files / "old" / str(number)
            new = self._files / "new" / path
            swaps.append(_Swap(self._root / path, old, new, signature))
        return swaps

    def _swap_files(self, record: MergeRecord) -> None:
        for file, old, new, signature in self._swaps(record):
            if disk.is_file_or_link(file):
                file.rename(old)
            if signature:
                _make_room(file)
                new.rename(file)

    def _swap_index(self) -> None:
        with self._index_locked():
            if _digest(self._index) != _digest(self._old_index):
                raise _busy()
            self._new_index.rename(self._index)

    def _move_head(self, record: MergeRecord) -> None:
        if record.commit:
            git = self._repository.git.using(**self._repository.identity)
            git("update-ref", "-m", f"orbit merge {record.loop}", "HEAD", record.commit, record.head)

    @contextmanager
    def _index_locked(self) -> Iterator[None]:
        """Hold git's index lock. It is a symlink, which takes no disk space and shows who owns it."""
        lock = self._index.with_name("index.lock")
        try:
            lock.symlink_to(_LOCK_OWNER)
        except FileExistsError as error:
            raise _busy() from error
        try:
            yield
        finally:
            lock.unlink()

    def _recover(self) -> str:
        lock = self._index.with_name("index.lock")
        outcome = ""
        if lock.is_symlink() and os.readlink(lock) == _LOCK_OWNER:
            lock.unlink()
        if self._begun.exists() and self._is_committed(self._read(self._begun)):
            self._begun.rename(self._landed)
        if self._begun.exists():
            outcome = self._undo(self._read(self._begun))
            self._begun.unlink()
        if self._landed.exists():
            outcome = self._complete(self._read(self._landed))
        disk.remove(self._files)
        disk.remove(self._folder)
        return outcome

    def _read(self, path: Path) -> MergeRecord:
        return msgspec.json.decode(path.read_bytes(), type=MergeRecord)

    def _is_committed(self, record: MergeRecord) -> bool:
        if not record.commit:
            return not self._new_index.exists()
        target = f"refs/heads/{record.branch}" if record.branch else "HEAD"
        return self._repository.is_ancestor(record.commit, target)

    def _complete(self, record: MergeRecord) -> str:
        disk.remove(self._files)  # first, since the journal may need the space
        for path, signature in zip(record.paths, record.signatures, strict=True):
            if not signature:
                disk.remove_empty_parents(self._root, os.fsdecode(path))
        self._on_landed(record)
        self._repository.git("update-ref", "-d", record.backup)
        return f"The merge of {record.loop} was interrupted, and is now complete."

    def _undo(self, record: MergeRecord) -> str:
        repository = self._repository
        head = repository.commit_at("HEAD")
        committed: set[Path] = set()  # by the user, since the merge was interrupted
        if head != record.head:
            changes = repository.changes(record.before.commit, repository.tree_of(head))
            committed = {self._root / change.path for change in changes}
        self._restore_index(record, head)
        kept = []
        for file, old, new, signature in reversed(self._swaps(record)):
            is_placed = bool(signature) and not os.path.lexists(new)
            if is_placed and file not in committed and _signature(file) == signature:
                file.rename(new)
            elif is_placed:
                if file in committed or not self._take_back_change(record, file, old):
                    kept.append(str(file.relative_to(self._root)))
                continue
            if os.path.lexists(old) and not _put_back(old, file):
                kept.append(str(file.relative_to(self._root)))
        for folder in reversed(record.new_folders):
            with suppress(OSError):
                (self._root / os.fsdecode(folder)).rmdir()
        outcome = f"The merge of {record.loop} was interrupted, and has been undone."
        if kept:
            return (
                f"{outcome} That leaves out {some(kept)}, which you have changed since. "
                f"Your files from before the merge are in {record.backup}."
            )
        repository.git("update-ref", "-d", record.backup)
        return outcome

    def _restore_index(self, record: MergeRecord, head: str) -> None:
        if self._new_index.exists() or head != record.head:
            return
        if _digest(self._index) != record.index_digest:  # git has written it since, if only for `git status`
            self._repository.git.attempt("read-tree", "-m", "-i", record.after.staged, record.before.staged)
            return
        with self._index_locked():
            if self._old_index.exists():
                self._old_index.rename(self._index)
            else:
                self._index.unlink()

    def _take_back_change(self, record: MergeRecord, file: Path, old: Path) -> bool:
        """Remove the merge's change from a file that the user has edited since. False if the two overlap."""
        if not all(path.is_file() and not path.is_symlink() for path in (file, old)):
            return False
        git = self._repository.git
        merged = self._folder / "merged"
        try:
            name = f"{record.after.files}:{file.relative_to(self._root)}"
            merged.write_bytes(git.start("cat-file", "--filters", name).output())
            merged.write_bytes(git.start("merge-file", "--stdout", str(file), str(merged), str(old)).output())
        except GitError:
            return False
        shutil.copymode(old, merged)
        shutil.move(merged, file)
        return True


def _busy() -> MergeFailed:
    return MergeFailed("Something else is using git in this checkout.", "Wait for it to finish.")


def _make_room(file: Path) -> None:
    """Make the file's parent folders, and remove any tree of empty folders that is in its place."""
    if disk.is_real_folder(file):
        for folder, _, _ in os.walk(file, topdown=False):
            os.rmdir(folder)
    file.parent.mkdir(parents=True, exist_ok=True)


def _put_back(old: Path, file: Path) -> bool:
    """Restore the old file. Return False if the user has since put something there."""
    try:
        _make_room(file)
    except OSError as error:
        if error.errno not in (errno.ENOTEMPTY, errno.EEXIST, errno.ENOTDIR):
            raise
        return False
    if os.path.lexists(file):
        return False
    old.rename(file)
    return True


def _signature(file: Path) -> str:
    """Return a value that changes when the file is edited, but not when it is renamed."""
    if not os.path.lexists(file):
        return "missing"
    status = file.lstat()
    return f"{status.st_ino} {status.st_mode} {status.st_size} {status.st_mtime_ns}"


def _digest(file: Path) -> str:
    return sha256(disk.read_regular(file)).hexdigest()
