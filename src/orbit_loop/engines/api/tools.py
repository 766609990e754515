"""The built-in agent's tools. Every result starts with SUCCESS or FAILED."""

import os
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, ClassVar

import msgspec
from msgspec import Meta, Struct

from orbit_loop.core.text import plain
from orbit_loop.engines.api.records import AgentInput
from orbit_loop.process.logs import Log, read_log

INLINE_LIMIT = 1000
RANGE_LIMIT = 100_000  # characters in one read

LineNumber = Annotated[int, Meta(ge=1)]


class ToolFailed(Exception):
    pass


class Bench:
    """Where the tools work."""

    def __init__(self, assignment: AgentInput) -> None:
        self._assignment = assignment
        self.outputs = Path(assignment.session).with_name("outputs")
        self.outputs.mkdir(exist_ok=True)

    def path(self, name: str) -> Path:
        return Path(self._assignment.cwd, name).resolve()

    def replace(self, name: str, text: str) -> None:
        path = self.path(name)
        if not any(
            path.is_relative_to(Path(root).resolve())
            for root in (self._assignment.root, tempfile.gettempdir())
        ):
            raise ToolFailed(f"{name} is outside the repository and the temp folder.")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())

    def run(self, argv: Sequence[str]) -> tuple[int | None, str]:
        """The exit code, None after a timeout, and the output or an excerpt of it."""
        log = self.outputs / str(len(os.listdir(self.outputs)) + 1)
        deadline = time.monotonic() + self._assignment.tool_timeout
        environment = {name: value for name, value in os.environ.items() if not name.startswith("ANTHROPIC_")}
        process = subprocess.Popen(
            [*self._assignment.shell_prefix, *argv],
            cwd=self._assignment.cwd,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        assert process.stdout
        with process, Log(log) as stored:
            # Not until the pipe closes: a server that the command left running may hold it open.
            while not (timed_out := time.monotonic() > deadline):
                has_exited = process.poll() is not None
                ready = select.select([process.stdout], [], [], 0 if has_exited else 0.05)[0]
                if ready and (chunk := os.read(process.stdout.fileno(), 1 << 16)):
                    stored.write(chunk)
                elif has_exited:
                    break
                elif ready:
                    time.sleep(0.002)
            if timed_out:
                os.killpg(process.pid, signal.SIGKILL)
        return None if timed_out else process.returncode, _excerpt(plain(read_log(log)), log.name)

    def fingerprint(self) -> str:
        """Changes when a file of the repository does."""
        root = self._assignment.root
        listing = subprocess.run(
            ["git", "ls-files", "-zmo", "--exclude-standard"], cwd=root, capture_output=True
        ).stdout
        paths = [Path(root, os.fsdecode(name)) for name in listing.split(b"\0") if name]
        return sha256(
            listing + repr([path.lstat().st_mtime_ns for path in paths if os.path.lexists(path)]).encode()
        ).hexdigest()


def _excerpt(output: str, name: str) -> str:
    if len(output) <= INLINE_LIMIT:
        return output
    pointer = f"[{len(output.splitlines())} lines in all. For the rest, call fetch with output={name}.]"
    return f"{output[:200]}\n…\n{output[-650:]}\n{pointer}"


def _lines(path: Path, start: int, count: int) -> str:
    """All of the range that was asked for, or a note of exactly where it stops."""
    if not path.is_file():
        raise ToolFailed(f"There is no file {path}.")
    shown: list[str] = []
    size = 0
    with path.open(errors="replace", newline="") as file:
        for number, line in enumerate(islice(file, start - 1, None), start):
            if number == start + count or (shown and size + len(line) > RANGE_LIMIT):
                return "".join(shown) + f"[More follows from line {number}.]"
            shown.append(f"{number}\t{line[:RANGE_LIMIT]}")
            size += len(line)
    return "".join(shown) + "[End of file.]"


class Tool(Struct, forbid_unknown_fields=True):
    changes_things: ClassVar[bool] = False

    def use(self, bench: Bench) -> str:
        raise NotImplementedError


class Shell(Tool):
    """Run a command with sh. Each call starts in the working folder, and has no stdin."""

    changes_things = True
    command: str

    def use(self, bench: Bench) -> str:
        code, output = bench.run(["sh", "-c", self.command])
        if code != 0:
            raise ToolFailed(
                f"{'It timed out and was killed' if code is None else f'Exit code {code}'}.\n{output}"
            )
        return output


class Read(Tool):
    """Read lines of a text file. Each comes after its number and a tab."""

    path: str
    start: LineNumber = 1
    count: LineNumber = 2000

    def use(self, bench: Bench) -> str:
        return _lines(bench.path(self.path), self.start, self.count)


class Edit(Tool):
    """Replace text in a file. `old` must occur exactly once, unless `every` is true."""

    changes_things = True
    path: str
    old: Annotated[str, Meta(min_length=1)]
    new: str
    every: bool = False

    def use(self, bench: Bench) -> str:
        text, old, new = bench.path(self.path).read_bytes().decode(), self.old, self.new
        if "\r\n" in text and "\r" not in old:
            old, new = old.replace("\n", "\r\n"), new.replace("\n", "\r\n")
        if (found := text.count(old)) != 1 and not (found and self.every):
            raise ToolFailed(
                f"`old` occurs {found} times, so nothing changed. Read the file, "
                "and quote a unique part of it."
            )
        bench.replace(self.path, text.replace(old, new))
        return f"Replaced {found}."


class Write(Tool):
    """Create a file, or replace all of it."""

    changes_things = True
    path: str
    content: str

    def use(self, bench: Bench) -> str:
        bench.replace(self.path, self.content)
        return "Written."


class Search(Tool):
    """Find lines in the repository by extended regular expression. With no pattern, list its files."""

    pattern: str = ""
    glob: str = "."

    def use(self, bench: Bench) -> str:
        query = (
            ["grep", "--untracked", "-InE", "-e", self.pattern]
            if self.pattern
            else ["ls-files", "-co", "--exclude-standard"]
        )
        code, output = bench.run(["git", *query, "--", self.glob])
        if code not in (0, 1):
            raise ToolFailed(output)
        return output or "Nothing matches."


class Fetch(Tool):
    """Read lines of a long output that was stored."""

    output: int
    start: LineNumber = 1
    count: LineNumber = 200

    def use(self, bench: Bench) -> str:
        return _lines(bench.outputs / str(self.output), self.start, self.count)


def tools_for(*, read_only: bool) -> dict[str, type[Tool]]:
    every = (Shell, Read, Edit, Write, Search, Fetch)
    return {tool.__name__.lower(): tool for tool in every if not (read_only and tool.changes_things)}


def declaration(name: str, tool: type[Tool]) -> dict[str, Any]:
    schema = msgspec.json.schema(tool)["$defs"][tool.__name__]
    del schema["title"]
    return {"name": name, "description": schema.pop("description"), "input_schema": schema}
