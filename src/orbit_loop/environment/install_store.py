"""The last few installs of one gate folder, kept where no child can write.

Each has a `pristine` copy of what the set-up made. The files that the checks ran on are moved to `used`
afterwards, and the next run gets them back once all that changed has been replaced from the copy. That
costs one look at each file. Only the install that was used last keeps its `used` files.
"""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from orbit_loop.artifacts import files
from orbit_loop.environment import file_copies
from orbit_loop.environment.file_copies import Entries, Entry
from orbit_loop.environment.install_inputs import Inputs, Lookups
from orbit_loop.process import disk

KEPT = 3
_RECORD = "record.json"  # it is written last and removed first, so an install that has one is whole


class StoredInstall:
    """`outputs` are the files and folders that the set-up made, relative to the folder of the run."""

    def __init__(self, folder: Path, inputs: Inputs, outputs: Sequence[str]) -> None:
        self.folder, self.inputs, self.outputs = folder, inputs, outputs
        self._pristine = folder / "pristine"
        self._used = folder / "used"
        self._entries = folder / "entries.json"

    def save(self, run: Path) -> bool:
        """Take the outputs out of `run` and copy them. Return whether the copy is whole."""
        try:
            self.take_back(run)
            entries = file_copies.describe(self._used)
            size = sum(entry.size for entry in entries.values())
            if shutil.disk_usage(self.folder).free < size + disk.MIN_FREE_BYTES:
                return False
            file_copies.restore(self._pristine, self._used, entries)
            self._write_entries(entries)
            files.replace(self.folder / _RECORD, json.dumps([self.inputs, self.outputs]))
        except OSError:  # the disk is full, or there is a socket or an unreadable file
            return False
        return True

    def repair(self) -> bool:
        """Make the used files pristine again. Return False if the store is too damaged for that."""
        try:
            stored = json.loads(files.read(self._entries))
            entries = {name: Entry(*fields) for name, fields in stored.items()}
            self._write_entries(file_copies.restore(self._used, self._pristine, entries))
        except (OSError, ValueError):
            return False
        os.utime(self.folder / _RECORD)
        return True

    def hand_out(self, run: Path) -> None:
        for number, name in enumerate(self.outputs):
            used = self._used / str(number)
            if os.path.lexists(used):
                disk.remove(run / name)
                shutil.move(used, run / name)
        file_copies.next_tick(run)

    def take_back(self, run: Path) -> None:
        self._used.mkdir(parents=True, exist_ok=True)
        for number, name in enumerate(self.outputs):
            path = disk.inside(run, name)
            if path and os.path.lexists(path):
                path.rename(self._used / str(number))

    def _write_entries(self, entries: Entries) -> None:
        files.replace(self._entries, json.dumps(entries))


class InstallStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def with_key(self, key: str) -> Iterator[StoredInstall]:
        for folder in self._newest_first():
            if folder.name.startswith(key):
                with suppress(ValueError, TypeError):  # a power cut or another version of Orbit wrote it
                    (contents, lookups, names), outputs = json.loads(files.read(folder / _RECORD))
                    yield StoredInstall(folder, Inputs(contents, Lookups(*lookups), names), outputs)

    def new(self, key: str, inputs: Inputs, outputs: Sequence[str]) -> StoredInstall:
        return StoredInstall(self._folder / f"{key}-{os.urandom(4).hex()}", inputs, outputs)

    def discard(self, folder: Path) -> None:
        (folder / _RECORD).unlink(missing_ok=True)
        disk.remove(folder)

    def trim(self) -> None:
        kept = self._newest_first()[:KEPT]
        for folder in self._folder.glob("*"):
            if folder not in kept:
                self.discard(folder)
        for folder in kept[1:]:
            disk.remove(folder / "used")

    def _newest_first(self) -> list[Path]:
        records = sorted(self._folder.glob(f"*/{_RECORD}"), key=os.path.getmtime, reverse=True)
        return [record.parent for record in records]
