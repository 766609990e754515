"""Write a goal.md. What the user typed is quoted, so none of it is read back as a criterion or a setting."""

import re
from collections.abc import Mapping, Sequence

from orbit_loop.core.text import code, fenced, one_line, plain, prose

DEFAULT_LIMITS = {"USD_PER_RUN_CAP": "10", "LOOP_TIMEOUT": "8h"}
_LONGEST_DESCRIPTION = 10_000


def render_goal(
    statement: str,
    criteria: Sequence[tuple[str, str]],
    settings: Mapping[str, str],
    *,
    why: str = "",
    out_of_scope: Sequence[str] = (),
) -> str:
    """`criteria` are pairs of a description and a command. Either may be empty."""
    sections = {
        "# Goal": "\n".join(f"> {line}".rstrip() for line in plain(statement).strip().split("\n")),
        "## Why": f"> {one_line(why, 2000)}" if why else "",
        "## Acceptance criteria": "\n".join(_criterion(n, *pair) for n, pair in enumerate(criteria, start=1)),
        "## Out of scope": "\n".join(f"- {prose(item)}" for item in out_of_scope),
        "## Limits": "\n".join(f"- {code(f'{name}={value}')}" for name, value in settings.items()),
    }
    return "\n".join(f"{heading}\n\n{body}\n" for heading, body in sections.items() if body)


def _criterion(number: int, description: str, command: str) -> str:
    command = command.strip()
    description = prose(description, _LONGEST_DESCRIPTION)
    if not command:
        return f"- AC{number}: {description}"
    if "\n" in command:
        block = re.sub("(?m)^(?=.)", "  ", fenced(command, "sh"))
        return f"- AC{number}: {description or 'This script passes.'} Verify:\n\n{block}"
    if description:
        return f"- AC{number}: {description}\n  - Verify: {code(command)}"
    return f"- AC{number}: {code(command)} passes."
