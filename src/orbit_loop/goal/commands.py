"""Find the commands in a goal. Code is a command only where the text calls it one."""

import re
from collections.abc import Sequence

from orbit_loop.goal import shell
from orbit_loop.goal.outline import Span

SHELL_LANGUAGES = ("", "sh", "bash", "shell", "zsh", "console", "shell-session", "text")

INTRODUCES = re.compile(
    r"(?:(?:^|[\n.;(—–-])\s*(?:check|command|cmd|test|run|oracle)s?(?: command)?\s*[:：]"
    r"|\b(?:verify|verification|validate|validation)(?: (?:commands?|cmd|with|by|via))?\s*[:：]"
    r"|\b(?:verify|verified|check|checked|validated?) (?:with|by|via|using)(?: running)?"
    r"|(?:検証|验证|驗證|검증)\s*[:：])\s*(?:run\s*)?\Z",
    re.IGNORECASE,
)
_CONCLUDES = re.compile(
    r"\s*(?:(?:must|should|still|all|both|now|also) )*"
    r"(?:pass(?:es)?|succeeds?|(?:is|are|stays?) green|(?:→|->) ?exit 0"
    r"|exits? (?:with )?(?:(?:code|status) )?(?:0|zero|successfully))"
    r"(?:\s*(?:$|[\n.,;:()—–。-])|\s+(?:and|with|without|on|in|for|under|at|again|cleanly|all)\b)",
    re.IGNORECASE,
)
_SHOWS_PASSING = re.compile(r"\b(?:pass(?:es)?|succeeds?)\s*[:：(]\s*\Z", re.IGNORECASE)
_FILE_NAME = re.compile(r"(?!\./)[\w./-]{1,300}(?:/|\.(?!sh\b)[A-Za-z]{1,4})(?:::\S+)?")
_JOINS = re.compile(r"\s*(?:,|;|,? ?and(?: then)?|,? ?then|&&)\s*", re.IGNORECASE)
# It errs towards a script. A block's command is part of a stored goal's digest, so this rule must not change.
_CONTROL_FLOW = re.compile(r"(^|\s)(if|for|while|until|case|function)\s|<<|[{(|&;]$|\s#")


def called_commands(spans: Sequence[Span]) -> list[str]:
    """Return the code spans that follow "Verify:" or come before "passes", and those listed beside them."""
    groups: list[list[int]] = []
    for index in range(1, len(spans), 2):  # text and code alternate
        if groups and _JOINS.fullmatch(spans[index - 1].text):
            groups[-1].append(index)
        else:
            groups.append([index])
    commands = []
    for group in groups:
        before = spans[group[0] - 1].text[-80:]
        after = spans[group[-1] + 1].text[:80]
        if _is_called(before, spans[group[0]].text, after):
            commands += [spans[index].text.strip().removeprefix("$ ") for index in group]
    return commands


def _is_called(before: str, code: str, after: str) -> bool:
    if INTRODUCES.search(before) or _CONCLUDES.match(after):
        return True
    return bool(_SHOWS_PASSING.search(before)) and not names_a_file(code)  # Tests pass: `pytest -q`


def names_a_file(code: str) -> bool:
    """Whether `code` is a path such as `tests/test_x.py`. A `.sh` file or a `./` path is a program."""
    return bool(_FILE_NAME.fullmatch(code.strip()))


def listed_commands(spans: Sequence[Span]) -> list[str]:
    """In a verification column or section, code that stands alone or after a label is a command too."""
    called = called_commands(spans)
    if called:
        return called
    if len(spans) < 3 or not re.fullmatch(r"(?s)(.*[:：])?\s*(run\s*)?", spans[0].text, re.IGNORECASE):
        return []
    describes_a_file = names_a_file(spans[1].text) and re.match(r"\s+\w", spans[2].text)
    if describes_a_file or re.match(r"(?i)\W*manual", spans[0].text):
        return []
    return called_commands([Span("Verify:", False), *spans[1:]])


def script_command(block: str) -> str:
    """Turn a code block into one command that fails when any of its lines does."""
    lines = block.replace("\\\n", "").strip().splitlines()
    if any(line.startswith("$ ") for line in lines):
        lines = [line[2:] for line in lines if line.startswith("$ ")]
    steps = [line.strip() for line in lines if line.strip() and not line.lstrip().startswith("#")]
    if len(steps) < 2:
        return "".join(steps)
    if not any(_CONTROL_FLOW.search(step) or shell.has_unclosed_quote(step) for step in steps):
        return " && ".join(_grouped(step) for step in steps)
    if lines[0] != "set -e":
        lines.insert(0, "set -e")
    return "\n".join(lines)


def _grouped(step: str) -> str:
    """Add braces where a `;` or `||` would hide the failure of an earlier step."""
    if ";" in step or "||" in step:
        return f"{{ {step}; }}"
    return step
