"""A child's output on disk and in memory, both bounded however much it prints."""

from collections.abc import Iterator
from pathlib import Path

from orbit_loop.process.secrets import mask

LOG_LIMIT = 4 << 20
LINE_LIMIT = 8 << 20
CUT_SHORT = "[earlier output may be missing]\n"


def _older(path: Path) -> Path:
    return path.with_name(path.name + ".1")


class Log:
    """Keeps the last `LOG_LIMIT` to twice that many bytes. Unbuffered, so that a kill loses none."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._size = 0
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = path.open("wb", buffering=0)

    def __enter__(self) -> "Log":
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()
        if self._size:
            seal(self._path)

    def write(self, chunk: bytes) -> None:
        if self._size >= LOG_LIMIT:
            self._file.close()
            self._path.replace(_older(self._path))
            self._file = self._path.open("wb", buffering=0)
            self._size = 0
        self._size += self._file.write(chunk)


def seal(path: Path) -> None:
    """Join a finished log's two parts, and mask its secrets."""
    if not path.exists():
        return
    stored = path.read_bytes()
    output = stored
    if _older(path).exists():
        output = CUT_SHORT.encode() + _older(path).read_bytes() + stored
    sealed = mask(output.decode(errors="surrogateescape")).encode(errors="surrogateescape")
    if sealed != stored:
        _older(path).write_bytes(sealed)
        _older(path).replace(path)


def read_log(path: Path) -> str:
    if not path.exists():
        return ""
    return path.read_text(errors="replace")


class Lines:
    """Cuts chunks into lines. Of a line over `LINE_LIMIT`, only the end is kept."""

    def __init__(self) -> None:
        self._partial = bytearray()

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        *ended, rest = chunk.split(b"\n")
        if ended:
            ended[0] = bytes(self._partial) + ended[0]
            self._partial.clear()
        if len(self._partial) > LINE_LIMIT:
            self._partial.clear()
        self._partial += rest
        return filter(None, ended)
