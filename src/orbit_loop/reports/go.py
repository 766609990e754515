"""`go test`, from what it prints with `-v` or `-json`.

Go has no report file. `-json` cannot be asked for through GOFLAGS, where it would change `go list` and `go
env` too. Its events hold the text of `-v`, so one parser reads both.
"""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from orbit_loop.process import disk
from orbit_loop.reports.names import MESSAGE_LIMIT, one_run
from orbit_loop.reports.printed import ended_early, require_whole
from orbit_loop.reports.results import Outcome, ReportRequest, TestResult, UnreadableReport

# These two follow on the same line whatever a test printed without a newline.
_TURN = re.compile(r"=== (RUN  |CONT |NAME |PAUSE) (\S*)$")
_VERDICT = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$")
_PACKAGE_END = re.compile(r"(?m)^(ok  |FAIL|\?   )\t(\S+)([\t ].*)$")
_BUILD_ERROR = re.compile(r"(?m)^# (\S+).*\n(?:# \[.*\n)?((?:(?:\S+:\d+|\t|package ).*\n)++)")
_EVENT = re.compile(r'(?m)^\{"(?:Time|ImportPath|Action)":.*\n?')
_OUTCOMES: dict[str, Outcome] = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}


class _Event(msgspec.Struct, rename="pascal"):
    action: str
    package: str = ""
    test: str = ""
    output: str = ""


def ask(request: ReportRequest, variables: dict[str, str]) -> None:
    flags = variables.get("GOFLAGS") or _stored_flags(variables)
    variables["GOFLAGS"] = f"{flags} -v".strip()


def _stored_flags(variables: dict[str, str]) -> str:
    """Return the flags that `go env -w` saved, which the variable would hide."""
    home = variables.get("HOME", "")
    settings = variables.get("XDG_CONFIG_HOME") or f"{home}/.config"
    if sys.platform == "darwin":
        settings = f"{home}/Library/Application Support"
    file = Path(os.path.realpath(variables.get("GOENV") or f"{settings}/go/env"))
    saved = re.findall(r"(?m)^GOFLAGS=(.*)", os.fsdecode(disk.read_regular(file, 1 << 20)))
    return "".join(saved[-1:])


def read(request: ReportRequest, output: str) -> Iterable[TestResult]:
    if "=== RUN   " not in output and not _PACKAGE_END.search(output) and not _EVENT.search(output):
        return []
    texts = _texts(output)
    errors = dict(error for text in texts for error in _BUILD_ERROR.findall(text))
    sections = [section for text in texts for section in _sections(text)]
    if not sections:
        return []
    require_whole(output)
    found = []
    is_verbose = any("=== RUN   " in text for text in texts)
    for package, ending, text in sections:
        if "failed]" in ending:
            # The fault may be in a package that this one imports.
            message = errors.get(package) or errors.get(f"{package}_test") or next(iter(errors.values()), "")
            found += one_run(request, [TestResult(package, "", "broken", message or ending)])
        elif "[no test" in ending and "=== RUN   " not in text:
            found += one_run(request, [])
        elif is_verbose or (ending.startswith("FAIL") and "--- FAIL" not in text):
            found += one_run(request, _tests(package, ending, text))
        else:
            raise UnreadableReport("go test ran without -v.")
    return found


def _texts(output: str) -> list[str]:
    """Return the plain output, and that of each package that `-json` reported. Their events interleave."""
    pieces: dict[str, list[str]] = defaultdict(list)
    speakers: dict[str, str] = {}
    decoder = msgspec.json.Decoder(_Event)
    for line in _EVENT.finditer(output):
        try:
            event = decoder.decode(line[0])
        except (msgspec.DecodeError, RecursionError):
            continue  # another program's; if it was Go's, a test is left without its verdict
        if event.output:
            if speakers.get(event.package, "") != event.test:
                pieces[event.package].append(f"=== NAME  {event.test}\n")
            speakers[event.package] = event.test
            pieces[event.package].append(event.output)
    return [_EVENT.sub("", output), *map("".join, pieces.values())]


def _sections(text: str) -> Iterator[tuple[str, str, str]]:
    """Yield each package, the line that ends its output, and that output."""
    start = 0
    for end in _PACKAGE_END.finditer(text):
        yield end[2], end[0], text[start : end.start()]
        start = end.end()
    if "=== RUN   " in text[start:]:
        yield "go test", "", text[start:]


def _tests(package: str, ending: str, text: str) -> Iterator[TestResult]:
    outcomes: dict[str, Outcome | None] = {}
    said: dict[str, list[str]] = defaultdict(list)
    speaker = ""
    closing = ""  # the PASS or FAIL that a test binary prints last
    for line in text.split("\n"):
        # Only the end of a line can be a marker, and a search of all of a long one would be slow.
        turn = _TURN.search(line, max(line.rfind("=== "), 0))
        verdict = _VERDICT.search(line, max(line.rfind("--- "), 0))
        if turn and not line.startswith("    "):  # which is how a test logs the output of another run
            speaker = turn[2]
            if turn[1].startswith("RUN") and not speaker.startswith("Benchmark"):  # which gets no verdict
                outcomes.setdefault(speaker, None)
                closing = ""
        elif verdict and verdict[2] in outcomes:
            speaker = verdict[2]
            if outcomes[speaker] != "failed":  # -count runs a test again
                outcomes[speaker] = _OUTCOMES[verdict[1]]
        elif line in ("PASS", "FAIL"):
            speaker, closing = "", line
        else:
            said[speaker].append(line)
    for name, outcome in outcomes.items():
        if outcome == "failed" and closing == "PASS" and ending.startswith("ok"):
            continue  # a test ran this one, to see it fail
        if outcome == "failed":
            yield TestResult(package, name, outcome, _message(said[name]))
        elif outcome:
            yield TestResult(package, name, outcome)
    fails_by_itself = ending.startswith("FAIL") and "failed" not in outcomes.values()
    if None in outcomes.values() or (outcomes and not closing):
        yield ended_early(package, f"It was in {speaker or 'a test'}.\n{_message(said[speaker])[:900]}")
    elif fails_by_itself:  # in TestMain or in an init function
        yield TestResult(package, "", "broken", _message(said[""]) or ending)


def _message(lines: list[str]) -> str:
    return "\n".join(line.removeprefix("    ") for line in lines[:MESSAGE_LIMIT]).strip()
