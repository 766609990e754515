"""Record a run of unittest. Every runner built on it, such as Django's, calls a suite with a result."""

from __future__ import annotations

import contextlib
import os
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

from .failures import describe, drop_own_frame
from .record import ENDED_EARLY, Record

_OUTCOMES = {
    "addSuccess": "passed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
    "addSubTest": "failed",
}


def install(unittest: Any) -> None:
    _record_loading(unittest.TestProgram)
    _record_running(unittest.BaseTestSuite)


def _record_loading(program_class: Any) -> None:
    create_tests = program_class.createTests

    def create_and_record(*args: Any, **kwargs: Any) -> None:
        record = Record.begin()
        try:
            create_tests(*args, **kwargs)
        except BaseException as error:
            if record:
                record.add("", "", "broken", *describe(error))
                record.finish()
            drop_own_frame(error)
            raise
        if record:
            record.discard()

    program_class.createTests = create_and_record


def _record_running(suite_class: Any) -> None:
    call = suite_class.__call__

    def call_and_record(suite: Any, *args: Any, **kwargs: Any) -> Any:
        listener = _listen(suite, args)
        is_complete = False
        try:
            returned = call(suite, *args, **kwargs)
            is_complete = True
            return returned
        except BaseException as error:
            drop_own_frame(error)
            raise
        finally:
            if listener:
                listener.finish(is_complete)

    suite_class.__call__ = call_and_record


def _listen(suite: Any, args: tuple[Any, ...]) -> _Listener | None:
    record = Record.begin()  # only the outermost suite gets one
    if not record:
        return None
    try:
        return _Listener(record, suite, args[0])
    except Exception:
        record.discard()
        return None


class _Listener:
    def __init__(self, record: Record, suite: Any, result: Any) -> None:
        self._record, self._result = record, result
        # A failed setUpClass or setUpModule names its class or module, and none of the tests that it stops.
        self._members: dict[str, list[tuple[str, str]]] = {}
        for test in _tests_in(suite):
            kind, identity = type(test), _identify(test)
            self._members.setdefault(kind.__module__, []).append(identity)
            self._members.setdefault(f"{kind.__module__}.{kind.__qualname__}", []).append(identity)
        for method in _OUTCOMES:
            if hasattr(result, method):
                setattr(result, method, self._noting(method, getattr(result, method)))
        if record.keep_going:
            result.failfast = False

    def _noting(self, method: str, original: Callable[..., Any]) -> Callable[..., Any]:
        def note_and_call(test: Any, *args: Any, **kwargs: Any) -> Any:
            with contextlib.suppress(Exception):
                self._note(method, test, (*args, *kwargs.values()))
            return original(test, *args, **kwargs)

        return note_and_call

    def _note(self, method: str, test: Any, args: tuple[Any, ...]) -> None:
        outcome, message, frames = _OUTCOMES[method], "", ""
        if method == "addSubTest" and args[-1] is None:
            return
        if method == "addUnexpectedSuccess":
            message = "The test passed, but it is marked as an expected failure."
        elif outcome == "failed":
            message, frames = describe(args[-1][1])
        if method == "addSubTest":
            message += f"in {args[0]}"

        kind = type(test).__name__
        if kind == "_FailedTest":
            self._note_unloadable(test._testMethodName, message)
        elif kind == "ModuleSkipped":
            self._record.add(_module_file(test._testMethodName), "", "skipped")
        elif kind == "_ErrorHolder":
            owner = test.id().partition("(")[2].rstrip(")")
            for file, name in self._members.get(owner, [(owner, test.id())]):
                self._record.add(file, name, outcome, message, frames)
        else:
            self._record.add(*_identify(getattr(test, "test_case", test)), outcome, message, frames)

    def _note_unloadable(self, module: str, text: str) -> None:
        """unittest keeps only the text of the traceback, and sometimes only the last part of the name."""
        places = re.findall(r'File "([^"<]+)", line (\d+)', text)
        places = [(file, line) for file, line in places if "/unittest/" not in file]
        error = text.strip().rpartition("\n")[2]
        if not places and re.search("No module named|has no attribute", error):
            return  # the command names a test that does not exist
        stem = "/" + module.replace(".", "/")
        files = [file for file, _ in places if file.endswith((f"{stem}.py", f"{stem}/__init__.py"))]
        frames = "\n".join(f"{file}:{line}" for file, line in places)
        self._record.add(next(iter(files), module), "", "broken", error, frames)

    def finish(self, is_complete: bool) -> None:
        for method in _OUTCOMES:
            vars(self._result).pop(method, None)
        was_stopped = getattr(self._result, "shouldStop", False) and not self._record.failures
        if was_stopped or not is_complete:
            self._record.add("", "", "broken", ENDED_EARLY)
        self._record.finish()


def _tests_in(suite: Any) -> Iterator[Any]:
    """Read the suite's own lists, since iterating over a lazy suite would use it up."""
    for member in getattr(suite, "subsuites", suite._tests):
        if hasattr(member, "_tests"):
            yield from _tests_in(member)
        elif member is not None:
            yield member


def _identify(test: Any) -> tuple[str, str]:
    kind = type(test)
    if hasattr(test, "_dt_test"):  # a doctest
        return os.path.abspath(test._dt_test.filename), test.id()
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    prefix = f"{kind.__module__}.{kind.__qualname__}."
    if not file or kind.__module__.startswith("unittest."):
        return "", test.id()
    return os.path.abspath(file), test.id().replace(prefix, f"{kind.__qualname__}::", 1)


def _module_file(module: str) -> str:
    for folder in sys.path:
        path = os.path.abspath(os.path.join(folder, *module.split(".")) + ".py")
        if os.path.isfile(path):
            return path
    return module
