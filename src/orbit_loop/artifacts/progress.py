"""`progress.md`: an entry for each iteration. Entries that other runners wrote are read too."""

import re
from typing import NamedTuple

from orbit_loop.core.state import State
from orbit_loop.core.text import code, prose, usd, utc
from orbit_loop.core.values import CheckResult

HEADING = "# Progress\n"

_ENTRY = re.compile(r"#{1,4}\s*Iteration\s*#?(\d{1,7})\b(.*)|\|\s*(\d{1,7})\s*\|(.*)", re.IGNORECASE)
_STATUS = r"\b(DONE|CONTINUE|BLOCKED|FAILED|VERIFY_FAIL|READY)\b"
_DECISION = re.compile(rf"\W*(?:decision|status|NEXUS_LOOP_STATUS)\W+{_STATUS}", re.IGNORECASE)


class ProgressEntry(NamedTuple):
    number: int
    line: int
    status: str  # empty when the entry has none


def outcome(result: CheckResult) -> str:
    word = "PASS" if result.passed else "FAIL (timed out)" if result.exit_code is None else "FAIL"
    if not (counts := result.counts):
        return word
    extras = {"failed": counts.failed, "skipped": counts.skipped, "failed to load": counts.broken}
    return ", ".join(
        [word, f"{counts.ran} ran", *(f"{number} {name}" for name, number in extras.items() if number)]
    )


def entry(state: State) -> str:
    iteration = state.iteration
    changed = ", ".join(map(code, iteration.changed)) or "none"
    if more := iteration.changed_count - len(iteration.changed):
        changed += f" and {more} more"
    failing = [criterion.id for criterion in state.goal.criteria if state.result_of(criterion) == "FAIL"]
    remaining = ", ".join(failing) or (
        state.gate.finding.detail if state.gate.finding else "a claim of DONE, then the gate"
    )
    lines = [
        f"## Iteration {iteration.number} - {utc(state.at)}",
        "",
        f"- Changed files: {changed}",
        f"- Summary: {prose(iteration.report.summary) or f'none ({iteration.ending})'}",
        "- Verification:",
        *(f"  - {code(result.command)}: {outcome(result)}" for result in state.results or ()),
        f"- Remaining work: {'none' if state.done else prose(remaining)}",
        f"- Commit: {state.tip}",
        f"- Cost so far: {usd(state.spend.usd)}",
        f"- Decision: {'DONE' if state.done else 'CONTINUE'}",
    ]
    return "\n" + "\n".join(lines) + "\n"


def read_entries(text: str) -> list[ProgressEntry]:
    entries: list[ProgressEntry] = []
    inside = fenced = False
    for number, line in enumerate(map(str.strip, text.splitlines()), start=1):
        if line.startswith(("```", "~~~")):
            fenced = not fenced
        elif fenced:
            continue
        elif (match := _ENTRY.match(line)) and not (inside and match[3]):
            status = re.search(_STATUS, match[2] or match[4] or "")
            entries.append(ProgressEntry(int(match[1] or match[3]), number, status[1] if status else ""))
            inside = bool(match[1])
        elif re.match(r"#{1,2}\s", line):
            inside = False
        elif inside and (decision := _DECISION.match(line)):
            entries[-1] = entries[-1]._replace(status=decision[1].upper())
    return entries
