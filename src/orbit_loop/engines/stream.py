"""Read JSON lines, from a pipe or from a file that is still growing."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from orbit_loop.engines.base import CallRequest, Reader, Signal
from orbit_loop.process import disk
from orbit_loop.process.logs import Lines

Record = dict[str, Any]

UNKNOWN_FORM = "it reports its usage in a form that this Orbit does not know"


def record(line: bytes) -> Record:
    """Empty for a line that is not a JSON object: CLIs print warnings among their events."""
    try:
        return msgspec.json.decode(line, type=Record)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return {}


def describe(arguments: Record) -> str:
    """The part of a tool call that tells a person what it does."""
    keys = ("command", "cmd", "file_path", "filePath", "path", "pattern")
    return next((str(arguments[key]) for key in keys if key in arguments), "")


class JsonReader(Reader):
    """For an engine that prints one JSON event a line."""

    def __init__(self, request: CallRequest) -> None:
        super().__init__(request)
        self._lines = Lines()

    @abstractmethod
    def read(self, event: Record) -> Iterable[Signal]: ...

    def feed(self, chunk: bytes) -> Iterator[Signal]:
        for line in self._lines.feed(chunk):
            try:
                yield from self.read(record(line))
            except (KeyError, TypeError, AttributeError):
                # A new version of the CLI must not crash a paid run, nor hide that something was missed.
                self.misread = True
                if b'"usage"' in line:
                    self.unreadable_cost = UNKNOWN_FORM


class GrowingFile:
    def __init__(self, path: Path) -> None:
        self._path, self._offset, self._lines = path, 0, Lines()

    def new_lines(self, *, to_the_end: bool = False) -> Iterator[bytes]:
        while chunk := disk.read_regular(self._path, 1 << 20, self._offset):
            self._offset += len(chunk)
            yield from self._lines.feed(chunk)
        if to_the_end:
            yield from self._lines.feed(b"\n")
