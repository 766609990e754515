"""What the built-in agent is told, and the journal that it keeps of its session.

Each record is on disk before the step that it announces, so a killed session resumes at that very call.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from orbit_loop.core.values import Fault
from orbit_loop.engines.stream import GrowingFile


class AgentInput(Struct):
    key: str
    model: str
    session: str  # the path of the journal
    root: str
    cwd: str
    system: str
    goal: str
    message: str
    allowance: float | None
    breakpoints: int
    task_budget: int | None
    tool_timeout: float
    shell_prefix: list[str]
    schema: dict[str, Any] | None  # with a schema, the agent gets only the tools that read


class Tagged(Struct, tag=True):
    pass


class Began(Tagged):
    assignment: AgentInput


class Reserved(Tagged):
    """A request is about to be sent. Until it is answered or declined, it counts at its worst."""

    key: str
    usd: float


class Answered(Tagged):
    key: str
    message: dict[str, Any]


class Declined(Tagged):
    """The service took no payment."""

    key: str


class ToolStarted(Tagged):
    key: str
    name: str
    detail: str


class ToolEnded(Tagged):
    key: str
    text: str
    failed: bool
    signature: str = ""  # equal for calls that repeat one another with nothing changed


class Told(Tagged):
    text: str


class Ended(Tagged):
    how: Literal["completed", "context_full", "capped", "failed"]
    text: str = ""
    fault: Fault | None = None
    needs: float = 0  # the dollars that the next request could have cost


SessionRecord = Began | Reserved | Answered | Declined | ToolStarted | ToolEnded | Told | Ended


def read_entries(path: Path) -> Iterator[SessionRecord]:
    decoder: msgspec.json.Decoder[SessionRecord] = msgspec.json.Decoder(SessionRecord)
    for line in GrowingFile(path).new_lines():
        with suppress(msgspec.DecodeError):  # a kill can tear a line
            yield decoder.decode(line)


def write_entry(path: Path, entry: SessionRecord) -> None:
    """Append the entry to the session's journal, then print it for Orbit."""
    line = msgspec.json.encode(entry) + b"\n"
    with path.open("ab") as journal:
        journal.write(b"\n" + line)
        journal.flush()
        os.fsync(journal.fileno())
    sys.stdout.buffer.write(line)
    sys.stdout.buffer.flush()
