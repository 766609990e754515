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


class ToolContext:
    """The files and processes that the tools work on."""

    def __init__(self, assignment: AgentInput) -> None:
        self._assignment = assignment
        self.outputs = Path(assignment.session).with_name("outputs")
        self.outputs.mkdir(exist_ok=True)

    def path(self, name: str) -> Path:
        return Path(self._assignment.cwd, name).resolve()

    def replace(self, name: str, text: str) -> None:
        path = self.path(name)
        roots = (self._assignment.root, tempfile.gettempdir())
        if not any(path.is_relative_to(Path(root).resolve()) for root in roots):
            raise ToolFailed(f"{name} is outside the repository and the temp folder.")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())

    def run(self, argv: Sequence[str]) -> tuple[int | None, str]:
        """Run a command. Return its exit code, or None after a timeout, and an excerpt of its output."""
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
        with process, Log(log) as stored:
            has_finished = _copy_output(process, stored, deadline)
            if not has_finished:
                os.killpg(process.pid, signal.SIGKILL)
        output = _excerpt(plain(read_log(log)), log.name)
        if not has_finished:
            return None, output
        return process.returncode, output

    def fingerprint(self) -> str:
        """Return a hash that changes when a file of the repository does."""
        root = self._assignment.root
        listing = subprocess.run(
            ["git", "ls-files", "-zmo", "--exclude-standard"], cwd=root, capture_output=True
        ).stdout
        paths = [Path(root, os.fsdecode(name)) for name in listing.split(b"\0") if name]
        times = [path.lstat().st_mtime_ns for path in paths if os.path.lexists(path)]
        return sha256(listing + repr(times).encode()).hexdigest()


def _copy_output(process: subprocess.Popen[bytes], log: Log, deadline: float) -> bool:
    """Log the output until the process exits. Return False if the deadline comes first.

    This does not wait for the pipe to close: a server that the command left running may hold it open.
    """
    assert process.stdout
    while time.monotonic() <= deadline:
        has_exited = process.poll() is not None
        timeout = 0 if has_exited else 0.05
        ready, _, _ = select.select([process.stdout], [], [], timeout)
        chunk = b""
        if ready:
            chunk = os.read(process.stdout.fileno(), 1 << 16)
        if chunk:
            log.write(chunk)
        elif has_exited:
            return True
        elif ready:  # the process closed its output, and still runs
            time.sleep(0.002)
    return False


def _excerpt(output: str, name: str) -> str:
    if len(output) <= INLINE_LIMIT:
        return output
    pointer = f"[{len(output.splitlines())} lines in all. For the rest, call fetch with output={name}.]"
    return f"{output[:200]}\n…\n{output[-650:]}\n{pointer}"


def _lines(path: Path, start: int, count: int) -> str:
    """Return the numbered lines of a range, with a note of where they stop."""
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

    def use(self, context: ToolContext) -> str:
        raise NotImplementedError


class ShellTool(Tool):
    """Run a command with sh. Each call starts in the working folder, and has no stdin."""

    changes_things = True
    command: str

    def use(self, context: ToolContext) -> str:
        code, output = context.run(["sh", "-c", self.command])
        if code is None:
            raise ToolFailed(f"It timed out and was killed.\n{output}")
        if code != 0:
            raise ToolFailed(f"Exit code {code}.\n{output}")
        return output


class ReadTool(Tool):
    """Read lines of a text file. Each comes after its number and a tab."""

    path: str
    start: LineNumber = 1
    count: LineNumber = 2000

    def use(self, context: ToolContext) -> str:
        return _lines(context.path(self.path), self.start, self.count)


class EditTool(Tool):
    """Replace text in a file. `old` must occur exactly once, unless `every` is true."""

    changes_things = True
    path: str
    old: Annotated[str, Meta(min_length=1)]
    new: str
    every: bool = False

    def use(self, context: ToolContext) -> str:
        text = context.path(self.path).read_bytes().decode()
        old = self.old
        new = self.new
        if "\r\n" in text and "\r" not in old:
            old = old.replace("\n", "\r\n")
            new = new.replace("\n", "\r\n")
        found = text.count(old)
        if found == 0 or (found > 1 and not self.every):
            raise ToolFailed(
                f"`old` occurs {found} times, so nothing changed. Read the file, "
                "and quote a unique part of it."
            )
        context.replace(self.path, text.replace(old, new))
        return f"Replaced {found}."


class WriteTool(Tool):
    """Create a file, or replace all of it."""

    changes_things = True
    path: str
    content: str

    def use(self, context: ToolContext) -> str:
        context.replace(self.path, self.content)
        return "Written."


class SearchTool(Tool):
    """Find lines in the repository by extended regular expression. With no pattern, list its files."""

    pattern: str = ""
    glob: str = "."

    def use(self, context: ToolContext) -> str:
        if self.pattern:
            query = ["grep", "--untracked", "-InE", "-e", self.pattern]
        else:
            query = ["ls-files", "-co", "--exclude-standard"]
        code, output = context.run(["git", *query, "--", self.glob])
        if code not in (0, 1):
            raise ToolFailed(output)
        return output or "Nothing matches."


class FetchTool(Tool):
    """Read lines of a long output that was stored."""

    output: int
    start: LineNumber = 1
    count: LineNumber = 200

    def use(self, context: ToolContext) -> str:
        return _lines(context.outputs / str(self.output), self.start, self.count)


# The keys are the names that the model sees.
_TOOLS: dict[str, type[Tool]] = {
    "shell": ShellTool,
    "read": ReadTool,
    "edit": EditTool,
    "write": WriteTool,
    "search": SearchTool,
    "fetch": FetchTool,
}


def tools_for(*, read_only: bool) -> dict[str, type[Tool]]:
    return {name: tool for name, tool in _TOOLS.items() if not (read_only and tool.changes_things)}


def declaration(name: str, tool: type[Tool]) -> dict[str, Any]:
    schema = msgspec.json.schema(tool)["$defs"][tool.__name__]
    del schema["title"]
    return {"name": name, "description": schema.pop("description"), "input_schema": schema}
