"""The record of one run, in the format that reports/hooks.py reads."""

from __future__ import annotations

import contextlib
import json
import os

ENDED_EARLY = "The test runner ended before it had run every test."

_SEVERITY = {"skipped": 0, "passed": 1, "failed": 2, "broken": 3}
_DETAILED_FAILURES = 1000  # the rest get a line each, so that the record stays small


class Record:
    def __init__(self, folder: str) -> None:
        self.keep_going = os.path.exists(os.path.join(folder, "keep-going"))
        self.tests: dict[tuple[str, str], tuple[str, str]] = {}
        self.failures = 0
        self._pid = os.getpid()
        self._path = os.path.join(folder, "records", f"python-{os.urandom(8).hex()}")
        self._write([("", "", "broken", ENDED_EARLY)])
        self._hidden = _hide_request(folder)

    @classmethod
    def begin(cls) -> Record | None:
        """Return None inside a test, where the request is hidden."""
        folder = os.environ.get("ORBIT_REPORTS")
        if not folder:
            return None
        return cls(folder)

    def add(self, file: str, name: str, outcome: str, message: str = "", frames: str = "") -> None:
        """A test has several parts, such as its set-up and its subtests. The worst of them counts."""
        earlier = self.tests.get((file, name))
        if earlier and _SEVERITY[earlier[0]] >= _SEVERITY[outcome]:
            return
        if outcome in ("failed", "broken"):
            self.failures += 1
            message = f"{message[:4000].rstrip()}\n{frames[-2000:]}"
            if self.failures > _DETAILED_FAILURES:
                message = message[:200].partition("\n")[0]
            message = _encodable(message)
        self.tests[file, name] = (outcome, message)

    def finish(self) -> None:
        self._write(
            [(_encodable(file), _encodable(name), *rest) for (file, name), rest in self.tests.items()]
        )
        os.environ.update(self._hidden)

    def discard(self) -> None:
        with contextlib.suppress(OSError):
            os.remove(self._path)
        os.environ.update(self._hidden)

    def _write(self, tests: list[tuple[str, ...]]) -> None:
        if os.getpid() != self._pid:  # a test has forked
            return
        with contextlib.suppress(OSError), open(self._path, "a", encoding="ascii") as file:
            file.write(json.dumps(tests) + "\n")


def _hide_request(folder: str) -> dict[str, str]:
    """Give the tests the environment that the user gave them, so that a runner they start does not report."""
    hidden = {"ORBIT_REPORTS": os.environ.pop("ORBIT_REPORTS")}
    for name in ("PATH", "PYTHONPATH"):
        entries = os.environ.get(name, "").split(os.pathsep)
        kept = [entry for entry in entries if not entry.startswith(folder + os.sep)]
        if kept != entries:
            hidden[name] = os.environ.pop(name)
            if kept:
                os.environ[name] = os.pathsep.join(kept)
    return hidden


def _encodable(text: str) -> str:
    """JSON has no place for half of a surrogate pair."""
    return text.encode("utf-8", "replace").decode("utf-8")
