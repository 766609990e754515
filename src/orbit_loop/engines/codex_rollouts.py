"""Codex writes one rollout file per thread, with a record per request. Each subagent is its own thread."""

import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

from orbit_loop.core.events import Spent
from orbit_loop.core.values import Tokens
from orbit_loop.engines.base import is_session_id
from orbit_loop.engines.prices import priced
from orbit_loop.engines.stream import GrowingFile, Record, record
from orbit_loop.process import disk

DEFAULT_MODEL = "gpt-6.3-astra"

_SESSION = re.compile(rb'"session_id": ?"([\w-]+)"')
_HEAD_BYTES = 1 << 16  # the first record names the session


def codex_home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def _day_folders() -> list[Path]:
    """Return the folders of rollouts, newest first, since that is where a running thread is."""
    sessions = codex_home() / "sessions"
    days = []
    for folder in (sessions / "orbit", sessions):  # confined sessions are in the first
        days += sorted(folder.glob("[0-9]*/*/*"), reverse=True)
    return days


def find_rollout(thread: str) -> Path | None:
    if not is_session_id(thread):
        return None
    for day in _day_folders():
        for path in day.glob(f"rollout-*-{thread}.jsonl"):
            return path
    return None


def spent(request_id: str, model: str, usage: Record, tier: str = "") -> Spent:
    cache_read = usage.get("cached_input_tokens", 0)
    cache_write = usage.get("cache_write_input_tokens", 0)
    uncached = max(usage.get("input_tokens", 0) - cache_read - cache_write, 0)
    tokens = Tokens(uncached, cache_read, cache_write, usage.get("output_tokens", 0))
    return priced(request_id, model, tokens, like=DEFAULT_MODEL, tier=tier)


class Rollout:
    """What one thread's file has said so far."""

    def __init__(self, path: Path, tier: str = "") -> None:
        self._file = GrowingFile(path)
        self.tier = tier  # the service tier, on which the price depends
        self.requests = 0
        self.awaiting_model = True  # so a request may have been paid for and not recorded
        self.resets_at = 0.0
        self.error_class = ""

    def meter(self) -> Iterator[Spent]:
        for entry in map(record, self._file.new_lines()):
            payload = entry.get("payload") or {}
            kind = str(payload.get("type"))
            if entry.get("type") == "token_usage_record":
                self.requests += 1
                self.awaiting_model = False
                yield spent(payload["response_id"], payload.get("model", ""), payload["usage"], self.tier)
            elif kind == "thread_settings_applied":
                self.tier = payload["thread_settings"].get("service_tier") or ""
            elif kind == "task_started" or kind.endswith("_call_output"):
                self.awaiting_model = True
            elif kind == "token_count":
                limits = payload.get("rate_limits") or {}
                windows = [limits.get(name) or {} for name in ("primary", "secondary")]
                used_up = [window for window in windows if window.get("used_percent", 0) >= 100]
                self.resets_at = max((window.get("resets_at") or 0 for window in used_up), default=0)
            elif kind == "task_complete":
                self.error_class = str((payload.get("error") or {}).get("codex_error_info"))


class Session:
    """A root thread and its subagents at every depth, whose files all carry the root's id."""

    def __init__(self, thread: str, path: Path) -> None:
        self.root = Rollout(path)
        self.subagents: list[Rollout] = []
        self._id = thread.encode()
        self._seen = {path}
        self._sessions = path.parents[3]
        self._days = {
            day for day in _day_folders() if day >= path.parent and day.parents[2] == self._sessions
        }

    def meter(self) -> Iterator[Spent]:
        yield from self.root.meter()
        self._find_subagents()
        for rollout in self.subagents:
            yield from rollout.meter()

    def _find_subagents(self) -> None:
        self._days.add(self._sessions / time.strftime("%Y/%m/%d"))  # a call can run past midnight
        paths = {path for day in self._days for path in day.glob("rollout-*.jsonl")}
        for path in paths - self._seen:
            head = disk.read_regular(path, _HEAD_BYTES)
            session = _SESSION.search(head)
            if session or b"\n" in head:  # otherwise its first record is still being written
                self._seen.add(path)
            if session and session[1] == self._id:
                self.subagents.append(Rollout(path, self.root.tier))
