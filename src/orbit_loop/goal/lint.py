"""Find what is wrong with a goal. `orbit run` refuses errors, and `orbit check --strict` refuses more."""

import re
from collections.abc import Iterator
from pathlib import Path

from orbit_loop.config.settings import Settings
from orbit_loop.core.text import code
from orbit_loop.goal import shell
from orbit_loop.goal.checks import VERIFY_SCRIPT, Checks
from orbit_loop.goal.commands import names_a_file
from orbit_loop.goal.reader import Goal, Remark
from orbit_loop.goal.setting_lines import setting_line

_VAGUE = re.compile(
    r"\b(clean(er)?|better|nicer?|good|improved?|elegant|readable|maintainable|robust|intuitive|user-friendly"
    r"|fast(er)?|simpler|properly|appropriate(ly)?|reasonabl[ey]|high.quality|polished|works well)\b",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(
    r"(?<!\$)\{\{\s*[A-Z_]+\s*\}\}|\bTBD\b|^\W*(\w+:\s*)?TODO\b|<(?:your|describe|insert|fill) [^>\n]{0,80}>"
)
_CLAIM_OF_OUTPUT = re.compile(r"`([^`]+)` (?:prints|outputs|shows|is empty|returns nothing)\b", re.IGNORECASE)
_ALWAYS_SUCCEEDS = frozenset({"tail", "head", "tee", "cat", "sort", "wc", "true", ":", "echo"})


def lint(goal: Goal, checks: Checks, settings: Settings, folder: Path) -> list[Remark]:
    remarks = [
        *goal.remarks,
        *_lint_contract(goal, checks, settings),
        *_lint_criteria(goal, checks),
        *_lint_lines(goal, checks),
    ]
    lines = {command: entry.line for entry in goal.entries for command in entry.commands} | goal.general
    for command, line in lines.items():
        remarks += _lint_command(command, line)
    for command, line in goal.misplaced.items():
        if command not in lines:
            message = f"{code(command)} is not run. To run it, list it under “## Acceptance criteria”."
            remarks.append(Remark(line, "warning", message))
    if any(VERIFY_SCRIPT in command for command in checks.commands) and (folder / VERIFY_SCRIPT).is_file():
        remarks += _lint_script((folder / VERIFY_SCRIPT).read_bytes())
    if settings.isolated:
        remarks += _lint_checkout_paths(lines, folder)
    return sorted(remarks)


def _lint_lines(goal: Goal, checks: Checks) -> Iterator[Remark]:
    commands = set(checks.commands)
    for number, text in enumerate(goal.source.split("\n"), start=1):
        placeholder = _PLACEHOLDER.search(text[:2000])
        if placeholder:
            yield Remark(number, "strict", f"A placeholder is left: {placeholder[0].strip()}")
        claim = _CLAIM_OF_OUTPUT.search(text[:2000])
        if claim and claim[1] in commands:
            message = "is judged by its exit status alone. To judge its output, pipe it into grep."
            yield Remark(number, "warning", f"{code(claim[1])} {message}")
        if number in goal.setting_lines:
            continue
        line = setting_line(text)
        if line and line.attribute and " " not in line.written:  # as in a code block or front matter
            yield Remark(number, "warning", f"{line.name} is not read here. Put it under “## Limits”.")


def _lint_script(script: bytes) -> Iterator[Remark]:
    if b"\r\n" in script:
        yield Remark(1, "error", "verify.sh has CRLF line ends, which sh cannot run. Save it with LF.")
    if any(_starts_a_loop(line) for line in script.decode(errors="replace").splitlines()):
        yield Remark(1, "error", "verify.sh starts a loop of its own. Let it only test the work.")


def _lint_checkout_paths(lines: dict[str, int], folder: Path) -> Iterator[Remark]:
    checkout = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)
    if not checkout:
        return
    mention = re.compile(rf"(?<![\w./-]){re.escape(str(checkout))}(?![\w.-])")
    for command, line in lines.items():
        if mention.search(command):
            message = "names your checkout, which has none of the agent's work. Use a relative path."
            yield Remark(line, "warning", f"{code(command)} {message}")


def _lint_contract(goal: Goal, checks: Checks, settings: Settings) -> Iterator[Remark]:
    if not checks.commands:
        yield Remark(
            1,
            "error",
            "No command verifies this goal."
            " Under “## Acceptance criteria”, add a line such as: - `pytest -q` passes.",
        )
    if settings.budget is None and settings.timeout is None:
        yield Remark(
            1,
            "error",
            "No limit on money or time. Add a line USD_PER_RUN_CAP=5, or pass --budget or --timeout.",
        )
    if _PLACEHOLDER.fullmatch(goal.statement) or any(map(_PLACEHOLDER.fullmatch, checks.commands)):
        yield Remark(1, "error", "The goal or its check is still a placeholder. Write your own in its place.")
    if not goal.source.strip():
        yield Remark(1, "error", "The goal is empty. Write what the agent is to do.")
    elif not goal.statement:
        yield Remark(1, "strict", "No goal statement. Add a section “## Goal”.")
    if "why" not in goal.prose:
        yield Remark(1, "strict", "No reason is given. Add a section “## Why”.")
    if "out_of_scope" not in goal.prose:
        yield Remark(1, "strict", "Nothing is ruled out. Add a section “## Out of scope”.")
    if not 3 <= len(goal.entries) <= 6:
        line = goal.entries[0].line if goal.entries else 1
        yield Remark(
            line, "strict", f"The contract asks for 3 to 6 criteria; this goal has {len(goal.entries)}."
        )


def _lint_criteria(goal: Goal, checks: Checks) -> Iterator[Remark]:
    for entry, criterion in zip(goal.entries, checks.criteria, strict=False):
        if entry.commands:
            continue
        vague = _VAGUE.search(entry.text)
        if vague and not re.search(r"\d|`", entry.text):
            yield Remark(
                entry.line,
                "strict",
                f"{entry.id} is not measurable (“{vague[0]}”). Say what a command would show.",
            )
        else:
            judges = [code(command) for command in criterion.commands[:3]]
            cover = " and ".join([*judges, "the critic"])
            yield Remark(
                entry.line, "strict", f"{entry.id} has no command of its own, so it is left to {cover}."
            )


def _lint_command(command: str, line: int) -> Iterator[Remark]:
    if len(command.encode(errors="replace")) > shell.MAX_COMMAND_BYTES:
        yield Remark(line, "error", "This command is over 100 KB. Put it in a script.")
    elif _starts_a_loop(command):
        yield Remark(line, "error", f"{code(command)} starts a loop of its own. A check only tests the work.")
    elif not command.strip() or ("\n" not in command and shell.has_unclosed_quote(command)):
        yield Remark(line, "error", f"{code(command)} is empty or has an unclosed quote.")
    elif names_a_file(command):
        yield Remark(line, "warning", f"{code(command)} is run as a program. If it is none, name its runner.")
    elif shell.separators(command) & {"|", "||", ";"}:
        programs = shell.programs(command)
        if programs and programs[-1] in _ALWAYS_SUCCEEDS:
            message = f"ends in `{programs[-1]}`, which hides a failure before it."
            yield Remark(line, "warning", f"{code(command)} {message}")


def _starts_a_loop(command: str) -> bool:
    for words in shell.invocations(command):
        names = [word.rpartition("/")[2] for word in words[:3]]
        if "run-loop.sh" in names[:1] or (names[0] in ("sh", "bash") and names[1:2] == ["run-loop.sh"]):
            return True
        if names[0] == "orbit" and names[1:2] in (["run"], ["ralph"], ["apex"], ["summit"], ["enact"]):
            return True
    return False
