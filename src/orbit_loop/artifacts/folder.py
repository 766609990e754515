"""Keep a loop folder's files in step with its journal."""

from collections.abc import Iterable
from pathlib import Path

import msgspec

from orbit_loop.artifacts import cost_file, files, progress, state_env
from orbit_loop.artifacts.done import render_done
from orbit_loop.artifacts.narration import narrate
from orbit_loop.config.settings import Settings
from orbit_loop.core import events as ev
from orbit_loop.core.reasons import Status
from orbit_loop.core.state import State
from orbit_loop.core.text import utc

_CHANGES_STATUS = (
    ev.RunStarted
    | ev.EffectDone
    | ev.IterationClosed
    | ev.Done
    | ev.Stopped
    | ev.Approved
    | ev.Steered
    | ev.Merged
    | ev.TipMoved
)


class LoopFolder:
    def __init__(self, path: Path, settings: Settings) -> None:
        self.path = path
        self._settings = settings
        self._existing_keys = state_env.read(path / files.STATE)  # keys of other runners are kept
        self._cost = 0.0
        self._cost_size = -1

    def cost(self) -> float:
        """Return the sum of `.cost-usd`, which others may append to."""
        path = self.path / files.COST
        size = path.stat().st_size if path.exists() else 0
        if size != self._cost_size:
            self._cost = cost_file.total(path)
            self._cost_size = size
        return self._cost

    def project(self, event: ev.Event, state: State) -> None:
        if isinstance(event, ev.Heartbeat):
            return
        if not self.path.is_dir():
            self.path.mkdir(parents=True)  # `git clean` can delete it during a run
        stamp = utc(event.at)
        lines = narrate(event, state)
        if lines:
            files.append(
                self.path / files.LOG, "".join(f"[{stamp}] {line.text}\n" for line in lines), rotate=True
            )
        if self._settings.structured_log:
            record = {
                "time": stamp,
                "loop": state.name,
                "iteration": state.iteration.number,
                **msgspec.to_builtins(event),
            }
            files.append(
                self.path / files.STRUCTURED_LOG, msgspec.json.encode(record).decode() + "\n", rotate=True
            )
        if isinstance(event, ev.Spent):
            self._write_cost(state)
        if ev.ends_iteration(event):
            self._write_progress(progress.entry(state))
        is_first_call = isinstance(event, ev.CallStarted) and state.calls_started == 1
        if is_first_call or isinstance(event, _CHANGES_STATUS):
            self.write_status(state)

    def write_status(self, state: State) -> None:
        done = self.path / files.DONE
        if state.done:
            files.replace(done, render_done(state, cost_tracking=self._settings.cost_tracking))
        elif done.exists():
            done.replace(self.path / f"{files.DONE}.old")  # it is no evidence for this commit
        review = self.path / files.REVIEW
        if state.status is Status.NEEDS_REVIEW:
            files.replace(review, render_done(state, cost_tracking=self._settings.cost_tracking))
        elif files.read(review).startswith(f"# Needs review: {state.name}\n"):  # or it is the user's own
            review.unlink()
        state_env.write(self.path / files.STATE, self._existing_keys | state_env.fields(state))

    def repair(
        self, state: State, history: Iterable[tuple[ev.Event, State]], *, thorough: bool = False
    ) -> None:
        """Write what a crash kept from being written, or what was deleted."""
        self._write_cost(state)
        for name in (files.COST, files.LOG):
            (self.path / name).touch()
        written = progress.read_entries(files.read(self.path / files.PROGRESS))
        have = {(entry.number, entry.status == "DONE") for entry in written}
        last = state.iteration.last_closed
        if not (self.path / files.PROGRESS).exists():
            self._write_progress("")
        if thorough or (last > state.loop.prior_iterations and (last, bool(state.done)) not in have):
            for event, then in history:
                if ev.ends_iteration(event) and (then.iteration.number, bool(then.done)) not in have:
                    self._write_progress(progress.entry(then))
        self.write_status(state)

    def _write_cost(self, state: State) -> None:
        missing = round(state.spend.usd - self.cost(), 9)
        if missing > 0:
            path = self.path / files.COST
            cost_file.append(path, missing)
            self._cost = state.spend.usd
            self._cost_size = path.stat().st_size

    def _write_progress(self, entry: str) -> None:
        path = self.path / files.PROGRESS
        if not path.exists():
            entry = progress.HEADING + entry
        files.append(path, entry)
