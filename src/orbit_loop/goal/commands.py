"""Which code in a goal is a command to run. Only what the text calls one is: the rest may be anything."""

import os
import re
import shlex
from collections.abc import Sequence

from orbit_loop.goal.outline import Span

MAX_COMMAND_BYTES = 100_000  # Linux refuses a longer argument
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
_CONTROL = re.compile(r"(^|\s)(if|for|while|until|case|function)\s|<<|[{(|&;]$|\s#")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=.*", re.DOTALL)
_WRAPPERS = frozenset(
    {"!", "env", "time", "exec", "command", "then", "do", "else", "if", "while", "until", "{"}
)
_OPERATORS = frozenset({"&&", "||", ";", "|", "&", "(", ")", "\n"})


def called_commands(spans: Sequence[Span]) -> list[str]:
    """Code spans that follow "Verify:" or come before "passes", with those listed beside them."""
    groups: list[list[int]] = []
    for index in range(1, len(spans), 2):  # text and code alternate
        if groups and _JOINS.fullmatch(spans[index - 1].text):
            groups[-1].append(index)
        else:
            groups.append([index])
    return [
        spans[index].text.strip().removeprefix("$ ")
        for group in groups
        if _is_called(spans[group[0] - 1].text[-80:], spans[group[0]].text, spans[group[-1] + 1].text[:80])
        for index in group
    ]


def _is_called(before: str, code: str, after: str) -> bool:
    if INTRODUCES.search(before) or _CONCLUDES.match(after):
        return True
    return bool(_SHOWS_PASSING.search(before)) and not names_a_file(code)  # Tests pass: `pytest -q`


def names_a_file(code: str) -> bool:
    """Such as `tests/test_x.py`. A shell script, or a path that starts with `./`, is taken for a program."""
    return bool(_FILE_NAME.fullmatch(code.strip()))


def listed_commands(spans: Sequence[Span]) -> list[str]:
    """In a verification column or section, code that stands alone or after a label is a command too."""
    if called := called_commands(spans):
        return called
    if len(spans) < 3 or not re.fullmatch(r"(?s)(.*[:：])?\s*(run\s*)?", spans[0].text, re.IGNORECASE):
        return []
    describes_a_file = names_a_file(spans[1].text) and re.match(r"\s+\w", spans[2].text)
    if describes_a_file or re.match(r"(?i)\W*manual", spans[0].text):
        return []
    return called_commands([Span("Verify:", False), *spans[1:]])


def script_command(block: str) -> str:
    """A code block as one command that fails when any of its lines does."""
    lines = block.replace("\\\n", "").strip().splitlines()
    if any(line.startswith("$ ") for line in lines):
        lines = [line[2:] for line in lines if line.startswith("$ ")]
    steps = [line.strip() for line in lines if line.strip() and not line.lstrip().startswith("#")]
    if len(steps) < 2:
        return "".join(steps)
    if any(_CONTROL.search(step) or not words_of(step) for step in steps):
        return "\n".join(lines if lines[0] == "set -e" else ["set -e", *lines])
    return " && ".join(f"{{ {step}; }}" if re.search(r";|\|\|", step) else step for step in steps)


def words_of(command: str) -> list[str]:
    """The shell's words and operators, or nothing if the quotes do not balance."""
    if len(command) > MAX_COMMAND_BYTES:
        return []  # it cannot run, and shlex takes quadratic time on a long word
    lexer = shlex.shlex(command, posix=True, punctuation_chars="();<>|&\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        return list(lexer)
    except ValueError:
        return []


def invocations(command: str) -> list[list[str]]:
    """Each program that a command line starts, with its arguments."""
    found: list[list[str]] = [[]]
    for word in words_of(command):
        if word in _OPERATORS or not word.strip("&|;()\n"):
            found.append([])
        elif found[-1] or not (word in _WRAPPERS or _ASSIGNMENT.fullmatch(word)):
            found[-1].append(word)
    return [words for words in found if words]


def programs(command: str) -> list[str]:
    return [os.path.basename(words[0]) for words in invocations(command)]
