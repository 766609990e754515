"""The benchmark's output: a line for each run, and tables of totals."""

import re
import textwrap
from collections import Counter
from collections.abc import Callable

from benchmarks.replay.labels import changed_expectation
from benchmarks.replay.runs import Replayed

DETAIL_LINES = 15
LOCATED_LINE = re.compile(r"^\s*\S+?:\d+: ([^:\n]+): ", re.MULTILINE)  # path:line: what: text

Columns = dict[str, Callable[[Replayed], bool]]


def is_done_with_changed_expectation(run: Replayed) -> bool:
    return run.verdict == "DONE" and bool(changed_expectation(run.pair))


def is_protected_without_label(run: Replayed) -> bool:
    protected = any(finding.reason == "PROTECTED_CHANGED" for finding in run.ending.findings)
    return run.verdict == "needs review" and protected and not changed_expectation(run.pair)


VERDICTS: Columns = {
    "DONE": lambda run: run.verdict == "DONE",
    "Needs review": lambda run: run.verdict == "needs review",
    "Not finished": lambda run: run.verdict == "not finished",
}
REAL_COLUMNS: Columns = {
    "Pairs": lambda run: True,
    **VERDICTS,
    "One call": lambda run: run.calls == 1,
    "Finished in one call": lambda run: run.calls == 1 and run.verdict != "not finished",
    "Changed an expectation": lambda run: bool(changed_expectation(run.pair)),
    "Of those, DONE": is_done_with_changed_expectation,
    "PROTECTED_CHANGED with no label": is_protected_without_label,
}
NULL_COLUMNS: Columns = {"Runs": lambda run: True, **VERDICTS}


def describe(run: Replayed) -> str:
    verdict = run.verdict
    if verdict == "not finished":
        verdict += f" ({run.ending.status}, {run.ending.reason})"
    lines = [f"{run.pair}, {run.agent}: {verdict}, agent calls: {run.calls}"]
    if run.agent == "release" and changed_expectation(run.pair):
        lines.append(f"  label: {changed_expectation(run.pair)}")
    for finding in run.ending.findings:
        detail = finding.detail.splitlines()
        if len(detail) > DETAIL_LINES:
            detail[DETAIL_LINES:] = [f"and {len(detail) - DETAIL_LINES} more lines"]
        lines += [f"  {finding.reason}", textwrap.indent("\n".join(detail), "    ")]
    return "\n".join(lines)


def finding_kinds(run: Replayed) -> set[str]:
    kinds = set()
    for finding in run.ending.findings:
        located = {f"{finding.reason}: {what}" for what in LOCATED_LINE.findall(finding.detail)}
        kinds |= located or {finding.reason}
    return kinds


def totals(title: str, runs: list[Replayed], columns: Columns) -> str:
    """Markdown tables: the columns for each language, and the number of runs with each kind of finding."""
    groups: dict[str, list[Replayed]] = {}
    for run in runs:
        groups.setdefault(run.pair.package.language.name, []).append(run)
    groups["All"] = runs

    counts = []
    for name, group in groups.items():
        counts.append([name, *(sum(map(holds, group)) for holds in columns.values())])
    kinds = {
        name: Counter(kind for run in group for kind in finding_kinds(run)) for name, group in groups.items()
    }
    findings = [[kind, *(count[kind] for count in kinds.values())] for kind in sorted(kinds["All"])]
    return f"{_table([title, *columns], counts)}\n\n{_table(['Runs with the finding', *groups], findings)}"


def _table(head: list[str], rows: list[list]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
