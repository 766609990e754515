"""The Charter's run log. Its lines follow from the journal, so a crash can neither lose nor double one."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from orbit_loop.artifacts import files
from orbit_loop.core import events as ev
from orbit_loop.core.reasons import Reason, Status
from orbit_loop.core.state import State
from orbit_loop.core.text import count, prose, usd, utc
from orbit_loop.recipes.enact.charter import Package
from orbit_loop.workspace.loops import Loop

_LINE = re.compile(r"(?m)^- \[([^\]\n]*)\] (PKG_\w+) pkg=(\S+) status=(\w+)(?: — (.*))?")


class RunLogEntry(NamedTuple):
    time: str
    event: str
    status: str
    note: str  # as Markdown


class RunLog:
    def __init__(self, package: Package) -> None:
        self._path = package.run_log
        self._id = package.id

    def ending(self) -> RunLogEntry | None:
        """Return the package's latest PKG_DONE, whoever wrote it."""
        return next((entry for entry in reversed(self._entries()) if entry.event == "PKG_DONE"), None)

    def catch_up(self, loop: Loop) -> None:
        if not loop.journal_file.exists():
            return
        # Without the note, whose wording may differ between versions of Orbit.
        written = Counter(entry[:3] for entry in self._entries())
        with loop.open_journal() as journal:
            for entry in _entries_of(journal.replay()):
                written[entry[:3]] -= 1
                if written[entry[:3]] < 0:
                    self._append(entry)

    def skip(self, reason: str, now: float) -> RunLogEntry:
        entry = _entry(now, "PKG_DONE", "SKIPPED", reason)
        self._append(entry)
        return entry

    def _entries(self) -> list[RunLogEntry]:
        return [
            RunLogEntry(time, event, status, note)
            for time, event, package, status, note in _LINE.findall(files.read(self._path))
            if package.upper() == self._id
        ]

    def _append(self, entry: RunLogEntry) -> None:
        line = f"- [{entry.time}] {entry.event} pkg={self._id} status={entry.status} — {entry.note}\n"
        files.append(self._path, line)


def _entry(at: float, event: str, status: str, note: str) -> RunLogEntry:
    return RunLogEntry(utc(at), event, status, prose(note))


def _entries_of(history: Iterable[tuple[ev.Event, State]]) -> Iterator[RunLogEntry]:
    run: ev.RunStarted | None = None
    retry_reason = ""  # why the next call is a retry
    is_partial = False  # PARTIAL is logged once, until another call is made
    for event, state in history:
        match event:
            case ev.RunStarted():
                if not run:
                    note = f"on {event.premises.engine}, as loop {state.name}"
                    yield _entry(event.at, "PKG_START", "RUNNING", note)
                if event.fallback and not (run and run.fallback):
                    yield _entry(event.at, "PKG_RECOVER", "FALLBACK", event.fallback)
                    retry_reason = ""
                run = event
            case ev.CallEnded():
                if event.fault:
                    retry_reason = event.fault.message
                elif event.ending == "interrupted":
                    retry_reason = "it was interrupted"
                else:
                    retry_reason = ""
            case ev.CallStarted():
                if retry_reason:
                    note = f"the {event.role}, in iteration {event.iteration}: {retry_reason}"
                    yield _entry(event.at, "PKG_RECOVER", "RETRY", note)
                retry_reason = ""
                is_partial = False
            case ev.Done():
                yield _entry(event.at, "PKG_DONE", "SUCCESS", _result(state))
            case ev.Stopped(reason=reason) if _is_at_a_limit(state) and not is_partial:
                yield _entry(event.at, "PKG_DONE", "PARTIAL", f"{reason}; {_result(state)}")
                is_partial = True


def _is_at_a_limit(state: State) -> bool:
    return (
        state.status is Status.STOPPED and state.stop is not None and state.stop.reason is not Reason.STOPPED
    )


def _result(state: State) -> str:
    used = f"{count(state.iteration.number, 'iteration')}, {usd(state.spend.usd)}"
    return f"{state.branch} at {state.tip[:7]}, {used}"
