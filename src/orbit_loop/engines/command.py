"""Any shell command as the agent or the critic."""

import os
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from orbit_loop.artifacts import cost_file
from orbit_loop.core.errors import Refusal
from orbit_loop.core.events import Spent
from orbit_loop.core.report import split_footer
from orbit_loop.engines.base import CallRequest, Engine, Launch, Outcome, Probe, Reader, Signal, crash
from orbit_loop.engines.claude import Claude
from orbit_loop.engines.codex import Codex
from orbit_loop.engines.home import Home
from orbit_loop.engines.stream import GrowingFile
from orbit_loop.goal.shell import invocations
from orbit_loop.process import disk

_COST_FILE = "cost"
_MESSAGE_BYTES = 32 << 10
_COMPARED_BYTES = 4096
_MAX_SUSPECT_POLLS = 20  # a poll comes every 10 ms
_INTERPRETER = re.compile(r"(ba|z|da)?sh|python[\d.]*|node|ruby|perl")


class CommandEngine(Engine):
    name = "command"
    program = "sh"
    install = ""
    metering = "live, if the command writes to $ORBIT_COST_FILE"
    calls_a_service = False

    def __init__(self, command: str, checkout: Path) -> None:
        super().__init__()
        self.command = command
        self._checkout = checkout

    @property
    def label(self) -> str:
        return self.command

    @property
    def service(self) -> str:
        return f"command {sha256(os.fsencode(self.command)).hexdigest()[:8]}"

    @cached_property
    def scripts(self) -> list[str]:
        """The files that the command runs."""
        scripts = []
        for words in invocations(self.command):
            program = words[0]
            if len(words) > 1 and _INTERPRETER.fullmatch(os.path.basename(program)):
                program = words[1]
            program = os.path.expanduser(program)
            if os.path.isfile(self._checkout / program):
                scripts.append(program)
        return scripts

    @cached_property
    def _text(self) -> bytes:
        """The command, followed by the content of its scripts."""
        parts = [os.fsencode(self.command)]
        for script in self.scripts:
            parts.append(disk.read_regular((self._checkout / script).resolve(), 1 << 20))
        return b"\n".join(parts)

    @cached_property
    def _wrapped(self) -> list[Engine]:
        """The agent CLIs that the command starts, which need their own state."""
        engines: list[Engine] = []
        for engine in (Claude, Codex):
            is_named = re.search(rf"(?<![\w./-]){engine.program} ".encode(), self._text)
            if is_named and engine.is_installed():
                engines.append(engine())
        return engines

    def probe(self) -> Probe:
        for script in self.scripts:
            if os.path.normpath(script).startswith("../"):
                fix = f"Name it by its whole path: {(self._checkout / script).resolve()}"
                raise Refusal(f"The command runs in a copy of the repository, where {script} is not.", fix)
        return Probe(meters=b"ORBIT_COST_FILE" in self._text)

    def homes(self) -> tuple[Home, ...]:
        return tuple(home for engine in self._wrapped for home in engine.homes())

    def confined_environment(self, folder: Path) -> Mapping[str, str]:
        variables: dict[str, str] = {}
        for engine in self._wrapped:
            variables.update(engine.confined_environment(folder))
        return variables

    def keychain_files(self) -> tuple[Path, ...]:
        return tuple(path for engine in self._wrapped for path in engine.keychain_files())

    def settings_paths(self) -> tuple[Path, ...]:
        paths = [Path(script) for script in self.scripts if os.path.isabs(script)]
        for engine in self._wrapped:
            paths += engine.settings_paths()
        return tuple(paths)

    def launch(self, request: CallRequest) -> Launch:
        env = {
            "ORBIT_ITERATION": str(request.iteration),
            "ORBIT_PROMPT_FILE": str(request.folder / "stdin"),
            "ORBIT_IDEMPOTENCY_KEY": request.key,
            "ORBIT_COST_FILE": str(request.folder / _COST_FILE),
        }
        return Launch(["sh", "-c", self.command], request.root, request.full_prompt, env)

    def reader(self, request: CallRequest) -> Reader:
        return _CommandReader(request)


class _CommandReader(Reader):
    grace = 10  # longer than others: a footer is only a hint that a script has finished

    def __init__(self, request: CallRequest) -> None:
        super().__init__(request)
        self._end = b""
        self._costs = GrowingFile(request.folder / _COST_FILE)
        self._amounts = 0
        # The cost file as it was when it last grew.
        self._start = b""
        self._size = 0
        self._modified_at = 0
        self._suspect_polls = 0

    def feed(self, chunk: bytes) -> Iterable[Signal]:
        self._end = (self._end + chunk)[-_MESSAGE_BYTES:]
        self.has_result = b"NEXUS_LOOP_" in self._end[-1000:] and len(split_footer(self._message)[1]) > 1
        return ()

    def poll(self, *, to_the_end: bool = False) -> Iterable[Signal]:
        if self._was_overwritten(is_final=to_the_end):
            self.unreadable_cost = "$ORBIT_COST_FILE was overwritten. Append each amount to it, with >>"
            return
        for line in filter(bytes.strip, self._costs.new_lines(to_the_end=to_the_end)):
            text = line.decode(errors="replace").strip()
            usd = cost_file.amount(text)
            if usd is None:
                self.unreadable_cost = f"“{text[:80]}” in $ORBIT_COST_FILE is not an amount such as 0.25"
            else:
                self._amounts += 1
                yield Spent(f"{self.task.folder.name}/{self._amounts}", usd)

    def _was_overwritten(self, *, is_final: bool) -> bool:
        """Whether the cost file no longer starts as it did, or was written without growing."""
        path = self.task.folder / _COST_FILE
        try:
            status = path.lstat()
        except OSError:
            return bool(self._start)
        start = disk.read_regular(path, _COMPARED_BYTES)
        if not start.startswith(self._start):
            return True
        if status.st_size > self._size or not self._size:
            self._start = start
            self._size = status.st_size
            self._modified_at = status.st_mtime_ns
            self._suspect_polls = 0
        elif status.st_mtime_ns != self._modified_at:
            self._suspect_polls += 1  # an append sets the time a moment before the size
        if is_final:
            return self._suspect_polls > 0
        return self._suspect_polls > _MAX_SUSPECT_POLLS

    def finish(self) -> Iterable[Signal]:
        return self.poll(to_the_end=True)

    def outcome(self, exit_code: int | None, errors: str) -> Outcome:
        metered = self._amounts > 0 and (exit_code is not None or self.has_result)
        fault = None
        if exit_code and "ORBIT_BLOCKED" not in split_footer(self._message)[1]:
            fault = crash(exit_code, errors or self._message)
        return Outcome(self._message, fault, metered=metered)

    @property
    def _message(self) -> str:
        return self._end.decode(errors="replace")
