"""Record a run of pytest. The plugin is registered directly, so no option or variable can turn it off."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Callable
from typing import Any

from .failures import describe, drop_own_frame
from .record import ENDED_EARLY, Record


def install(config_module: Any) -> None:
    prepare = config_module._prepareconfig

    def prepare_and_record(*args: Any, **kwargs: Any) -> Any:
        record = Record.begin()
        try:
            config = prepare(*args, **kwargs)
        except BaseException as error:
            if record:
                _record_failed_start(record, error)
            drop_own_frame(error)
            raise
        if record:
            _attach(record, config)
        return config

    config_module._prepareconfig = prepare_and_record


def _record_failed_start(record: Record, error: BaseException) -> None:
    conftest = ""
    if type(error).__name__ == "ConftestImportFailure":
        conftest = str(getattr(error, "path", ""))
        error = error.__cause__ or error
    record.add(conftest, "", "broken", *describe(error))
    record.finish()


def _attach(record: Record, config: Any) -> None:
    try:
        if any(getattr(config.option, name, False) for name in ("help", "version", "markers")):
            record.discard()
            return
        plugin = _Plugin(record, config)
        config.pluginmanager.register(plugin, "orbit-reports")
        config.add_cleanup(plugin.finish)
        if record.keep_going:
            _keep_going(config)
    except Exception:
        record.discard()


def _keep_going(config: Any) -> None:
    config.option.maxfail = 0
    config.option.continue_on_collection_errors = True
    # The workers of xdist parse the command line again.
    with contextlib.suppress(AttributeError):
        given = config.invocation_params
        if "--" not in given.args:
            args = (*given.args, "--maxfail=0", "--continue-on-collection-errors")
            config.invocation_params = type(given)(args=args, plugins=given.plugins, dir=given.dir)


class _Plugin:
    """Under xdist, the controller gets every worker's reports, so the workers need no plugin."""

    def __init__(self, record: Record, config: Any) -> None:
        self._record = record
        self._root = str(getattr(config, "rootpath", None) or config.rootdir)
        self._cwd = os.getcwd()
        self._files: dict[tuple[str, str], str] = {}
        self._started = 0
        self._is_complete = False
        self._was_stopped = False
        self._is_reliable = True

    def _file(self, nodeid: str, location: Any) -> str:
        key = (nodeid.partition("::")[0], location[0])
        if key not in self._files:
            path = os.path.join(self._root, key[0])
            if not os.path.isfile(path):  # the id of a test outside pytest's rootdir does not give its file
                path = os.path.join(self._root, key[1])
            self._files[key] = os.path.normpath(path)
        return self._files[key]

    def _safely(self, action: Callable[..., object], *args: Any) -> None:
        """An exception in a plugin would end the user's run."""
        try:
            action(*args)
        except Exception:
            self._is_reliable = False

    def pytest_runtest_logstart(self, nodeid: str, location: Any) -> None:
        self._safely(self._file, nodeid, location)  # before a fixture can replace `os.path.isfile`

    def pytest_collectreport(self, report: Any) -> None:
        self._safely(self._add_collector, report)

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._safely(self._add_test, report)

    def _add_collector(self, report: Any) -> None:
        if report.passed:
            return
        file = self._file(report.nodeid, report.location)
        if report.failed:
            self._record.add(file, "", "broken", *_describe_report(report, self._cwd))
        else:
            self._record.add(file, report.nodeid.partition("::")[2], "skipped")

    def _add_test(self, report: Any) -> None:
        outcome = report.outcome
        if report.when == "setup":
            self._started += 1
        if outcome == "passed" and report.when != "call":
            return
        file = self._file(report.nodeid, report.location)
        name = report.nodeid.partition("::")[2] or os.path.basename(file)
        if outcome == "failed":
            self._record.add(file, name, "failed", *_describe_report(report, self._cwd))
        elif outcome == "rerun":
            self._record.tests.pop((file, name), None)
        elif outcome in ("passed", "skipped") and not hasattr(report, "context"):  # only subtests have one
            self._record.add(file, name, outcome)

    def pytest_internalerror(self, excinfo: Any) -> None:
        self._record.add("", "", "broken", *describe(excinfo.value))

    def pytest_keyboard_interrupt(self, excinfo: Any) -> None:
        self._was_stopped = excinfo.typename != "Interrupted"  # which is how -x and collection errors stop

    def pytest_sessionfinish(self, session: Any) -> None:
        ran_all = self._started >= session.testscollected or session.config.option.collectonly
        self._is_complete = not self._was_stopped and bool(ran_all or self._record.failures)

    def finish(self) -> None:
        if not self._is_reliable:
            self._record.discard()
            return
        if not self._is_complete:
            self._record.add("", "", "broken", ENDED_EARLY)
        self._record.finish()


def _describe_report(report: Any, cwd: str) -> tuple[str, str]:
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash is None or report.when == "collect":
        return _describe_text(str(report.longrepr))
    message = crash.message
    if message.startswith("assert "):
        message = f"AssertionError: {message}"
    frames = []
    for entry in getattr(getattr(report.longrepr, "reprtraceback", None), "reprentries", []):
        place = getattr(entry, "reprfileloc", None)
        if place:
            frames.append(f"{os.path.join(cwd, place.path)}:{place.lineno}")
    return message, "\n".join(frames or [f"{crash.path}:{crash.lineno}"])


def _describe_text(text: str) -> tuple[str, str]:
    errors = re.findall(r"(?m)^E {1,7}(.*)", text)
    if not errors:
        return text, ""
    if errors[0].startswith('File "'):
        errors.insert(0, errors.pop())  # Python names a syntax error last
    frames = re.findall(r"(?m)^[^\s<]\S*:\d+(?:: in .*)?$", text)
    own = [frame for frame in frames if not re.search("/(?:_pytest|importlib)/", frame)]
    return "\n".join(errors), "\n".join(own)
