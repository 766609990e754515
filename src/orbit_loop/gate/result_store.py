"""What the checks found, on disk for all of a repository's loops: lists of tests, and results to share.

It is a cache. Whatever is missing from it is found again by running the check.
"""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
from operator import attrgetter
from pathlib import Path

import msgspec
from msgspec.structs import replace

from orbit_loop.core.values import CheckResult
from orbit_loop.gate.runs import CheckRun
from orbit_loop.reports.results import TestResult

SHARED_SECONDS = 12 * 3600  # a check can also depend on what Orbit cannot see, such as a server
FILES_KEPT = 300

_lists = msgspec.json.Decoder(list[TestResult])


class ResultStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def keep_tests(self, run: CheckRun) -> CheckRun:
        """Store the list of tests, and give the result its key."""
        if run.tests is None:
            return run
        outcomes = sorted(map(attrgetter("suite", "name", "outcome"), run.tests))
        content = msgspec.json.encode(outcomes)
        key = sha256(content).hexdigest()[:24]
        self._write(key, content)
        return run._replace(result=replace(run.result, tests=key))

    def tests(self, key: str) -> list[TestResult] | None:
        path = self._folder / key
        with suppress(OSError, msgspec.DecodeError):
            tests = _lists.decode(path.read_bytes())
            os.utime(path)  # it is in use, so it goes last
            return tests
        return None

    def share(self, key: str, result: CheckResult) -> None:
        """Only a pass is shared. A failure may be one that the user is about to mend on the machine."""
        if result.passed:
            self._write(key, msgspec.json.encode(replace(result, log="", ignored=0, shared=True)))

    def shared(self, keys: Iterable[str]) -> CheckRun | None:
        """The result under the first of the keys that has one."""
        for key in keys:
            path = self._folder / key
            with suppress(OSError, msgspec.DecodeError):
                result = msgspec.json.decode(path.read_bytes(), type=CheckResult)
                tests = self.tests(result.tests)
                is_whole = tests is not None or not result.tests
                if is_whole and 0 <= time.time() - path.stat().st_mtime < SHARED_SECONDS:
                    return CheckRun(result, tests)
        return None

    def prune(self) -> None:
        with suppress(OSError):  # another loop is at it too
            paths = sorted(self._folder.iterdir(), key=os.path.getmtime)
            for path in paths[:-FILES_KEPT]:
                path.unlink()

    def _write(self, name: str, content: bytes) -> None:
        draft = self._folder / f"{name}.{os.getpid()}"
        with suppress(FileNotFoundError):  # `orbit clean` has just emptied the store
            self._folder.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(content)
            draft.replace(self._folder / name)
