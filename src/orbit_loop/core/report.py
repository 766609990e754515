"""Read the agent's final message. Only its last lines count, so an echoed prompt or goal claims nothing."""

import re

from orbit_loop.core.text import one_line, plain, tail
from orbit_loop.core.values import Report

NOTES_LIMIT = 2000
PROMISE = "<promise>COMPLETE</promise>"  # Ralph's way to say DONE

_FOOTER_LINE = re.compile(
    r"[*`_]*(NEXUS_LOOP_STATUS|NEXUS_LOOP_SUMMARY|ORBIT_BLOCKED|ORBIT_REVIEW)[*`_]*:[*`_]*\s*(.*)"
)
# A small model fills in every line of the footer, the optional ones too.
_NOTHING = re.compile(r"(?i)\W*(none|no|n/?a|nothing|null|false|not needed)\W*|<.*>")
_PADDING = re.compile(r"(```\w*|---+)?")


def split_footer(message: str) -> tuple[str, dict[str, str]]:
    lines = plain(message).splitlines()
    footer: dict[str, str] = {}
    while lines:
        line = lines[-1].strip()
        match = _FOOTER_LINE.fullmatch(line)
        if match:
            name, value = match.groups()
            if name in footer:
                break
            footer[name] = value.strip("* ")
        elif line.strip("*`") == PROMISE:
            footer[PROMISE] = ""
        elif not _PADDING.fullmatch(line):
            break
        lines.pop()
    return "\n".join(lines).strip(), footer


def read_report(message: str) -> Report:
    body, footer = split_footer(message)
    if "NEXUS_LOOP_STATUS" in footer:
        done = footer["NEXUS_LOOP_STATUS"].strip("`_") == "DONE"
    else:
        done = PROMISE in footer
    return Report(
        done=done,
        summary=one_line(footer.get("NEXUS_LOOP_SUMMARY") or body.rpartition("\n")[2]),
        blocked=_request(footer, "ORBIT_BLOCKED"),
        notes=tail(body, NOTES_LIMIT),
        review=_request(footer, "ORBIT_REVIEW"),
    )


def _request(footer: dict[str, str], name: str) -> str:
    if name not in footer or _NOTHING.fullmatch(footer[name]):
        return ""
    return one_line(footer[name], 1000) or "(no reason given)"
