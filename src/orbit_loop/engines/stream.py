"""Read JSON lines, from a pipe or from a file that is still growing."""

import json
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from orbit_loop.engines.base import CallRequest, Reader, Signal
from orbit_loop.process import disk
from orbit_loop.process.logs import Lines

Record = dict[str, Any]

UNKNOWN_FORM = "it reports its usage in a form that this Orbit does not know"

_SHOWN_ARGUMENTS = ("command", "cmd", "file_path", "filePath", "path", "pattern")


def record(line: bytes) -> Record:
    """Parse one line. Anything but a JSON object gives {}, since CLIs print warnings among events."""
    try:
        return msgspec.json.decode(line, type=Record)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return {}


def describe(arguments: Record, keys: Sequence[str] = _SHOWN_ARGUMENTS) -> str:
    """Return the argument of a tool call that tells a person what the call does."""
    for key in keys:
        if key in arguments:
            return str(arguments[key])
    return ""


def final_answer(result: Record, text: str) -> str:
    """Return the structured output of a result event as JSON, or `text` if it has none."""
    structured = result.get("structured_output")
    if structured is None:
        return text
    return json.dumps(structured)


class JsonReader(Reader):
    """A reader for an engine that prints one JSON event per line."""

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
        self._path = path
        self._offset = 0
        self._lines = Lines()

    def new_lines(self, *, to_the_end: bool = False) -> Iterator[bytes]:
        while chunk := disk.read_regular(self._path, 1 << 20, self._offset):
            self._offset += len(chunk)
            yield from self._lines.feed(chunk)
        if to_the_end:
            yield from self._lines.feed(b"\n")
