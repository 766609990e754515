"""The names of the contract's files, and the two safe ways to write one."""

import os
from pathlib import Path

CONTRACT_VERSION = "1.2.0"

GOAL = "goal.md"
PROGRESS = "progress.md"
DONE = "done.md"
REVIEW = "needs-review.md"  # in place of done.md, which other programs take for DONE
STATE = "state.env"
LOG = "runner.log"
STRUCTURED_LOG = "runner.jsonl"
COST = ".cost-usd"
RUN_LOG_SUFFIX = ".run.log.md"  # of the file beside a Charter
ALL = (
    GOAL,
    PROGRESS,
    DONE,
    REVIEW,
    STATE,
    LOG,
    STRUCTURED_LOG,
    COST,
    f"{LOG}.1",
    f"{STRUCTURED_LOG}.1",
    f"{DONE}.old",
)

ROTATE_AT = 10 << 20


def replace(path: Path, text: str, *, mode: int | None = None) -> None:
    """Write a file atomically: a crash leaves the old file or the new one, never half of one."""
    temporary = path.with_name(f".{path.name}.tmp")
    if mode:
        temporary.touch(mode)
    temporary.write_text(text, encoding="utf-8", errors="replace")
    temporary.replace(path)


def append(path: Path, text: str, *, rotate: bool = False) -> None:
    with path.open("ab+") as file:
        size = file.tell()
        if size and os.pread(file.fileno(), 1, size - 1) != b"\n":
            text = "\n" + text
        file.write(text.encode(errors="replace"))
    if rotate and size > ROTATE_AT:
        path.replace(path.with_name(f"{path.name}.1"))


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""
