"""`progress.md`: an entry for each iteration. Entries that other runners wrote are read too."""

import re
from typing import NamedTuple

from orbit_loop.core.state import State
from orbit_loop.core.text import code, prose, usd, utc
from orbit_loop.core.values import CheckResult

HEADING = "# Progress\n"

_ENTRY_HEADING = re.compile(r"#{1,4}\s*Iteration\s*#?(\d{1,7})\b(.*)", re.IGNORECASE)
_ENTRY_ROW = re.compile(r"\|\s*(\d{1,7})\s*\|(.*)")
_STATUS = r"\b(DONE|CONTINUE|BLOCKED|FAILED|VERIFY_FAIL|READY)\b"
_DECISION = re.compile(rf"\W*(?:decision|status|NEXUS_LOOP_STATUS)\W+{_STATUS}", re.IGNORECASE)


class ProgressEntry(NamedTuple):
    number: int
    line: int
    status: str  # empty when the entry has none


def outcome(result: CheckResult) -> str:
    if result.passed:
        text = "PASS"
    elif result.exit_code is None:
        text = "FAIL (timed out)"
    else:
        text = "FAIL"
    counts = result.counts
    if not counts:
        return text
    text += f", {counts.ran} ran"
    if result.ignored:
        return f"{text}, {result.ignored} that failed at the start ignored"
    extras = {"failed": counts.failed, "skipped": counts.skipped, "failed to load": counts.broken}
    for name, number in extras.items():
        if number:
            text += f", {number} {name}"
    return text


def entry(state: State) -> str:
    iteration = state.iteration
    changed = ", ".join(map(code, iteration.changed)) or "none"
    more = iteration.changed_count - len(iteration.changed)
    if more:
        changed += f" and {more} more"
    summary = prose(iteration.report.summary) or f"none ({iteration.ending})"
    results = [f"  - {code(result.command)}: {outcome(result)}" for result in state.results or ()]
    decision = "CONTINUE"
    if state.done:
        decision = "DONE"
    elif state.is_finished:
        decision = "BLOCKED (needs review)"
    lines = [
        f"## Iteration {iteration.number} - {utc(state.at)}",
        "",
        f"- Changed files: {changed}",
        f"- Summary: {summary}",
        "- Verification:",
        *results,
        f"- Remaining work: {prose(_remaining_work(state))}",
        f"- Commit: {state.tip}",
        f"- Cost so far: {usd(state.spend.usd)}",
        f"- Decision: {decision}",
    ]
    return "\n" + "\n".join(lines) + "\n"


def _remaining_work(state: State) -> str:
    if state.done:
        return "none"
    failing = [criterion.id for criterion in state.goal.criteria if state.result_of(criterion) == "FAIL"]
    if failing:
        return ", ".join(failing)
    if state.gate.finding:
        return state.gate.finding.detail
    return "a claim of DONE, then the gate"


def read_entries(text: str) -> list[ProgressEntry]:
    """Read the entries, each of which is a section with a heading or a row of a table."""
    entries: list[ProgressEntry] = []
    in_section = False
    in_fence = False
    for number, line in enumerate(map(str.strip, text.splitlines()), start=1):
        if line.startswith(("```", "~~~")):
            in_fence = not in_fence
            continue
        if in_fence:
            continue
        heading = _ENTRY_HEADING.match(line)
        row = _ENTRY_ROW.match(line)
        decision = _DECISION.match(line)
        if heading:
            entries.append(_read_entry(heading, number))
            in_section = True
        elif row and not in_section:
            entries.append(_read_entry(row, number))
        elif re.match(r"#{1,2}\s", line):
            in_section = False
        elif decision and in_section:
            entries[-1] = entries[-1]._replace(status=decision[1].upper())
    return entries


def _read_entry(match: re.Match[str], line: int) -> ProgressEntry:
    iteration, rest = match.groups()
    status = re.search(_STATUS, rest)
    return ProgressEntry(int(iteration), line, status[1] if status else "")
