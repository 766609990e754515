"""Read goal.md, in the shapes that people write it."""

import re
import shlex
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Literal, NamedTuple

from orbit_loop.contract.commands import (
    INTRODUCES,
    SHELL_LANGUAGES,
    called_commands,
    listed_commands,
    script_command,
)
from orbit_loop.contract.outline import MAX_NESTING, Block, Span, TooDeep, outline, written
from orbit_loop.contract.resolve import ATTRIBUTE_OF, Assignment, unknown_setting
from orbit_loop.contract.settings import DECLARED
from orbit_loop.contract.values import words
from orbit_loop.core.errors import Refusal

MAX_BYTES = 1 << 20

# The first that matches a heading wins.
_SECTIONS = {
    "out_of_scope": r"non.?goals?|out.of.scope|not in scope|対象外|范围外",
    "prerequisites": r"^prerequisites?",
    "criteria": r"acceptance|criteri|definition of done|done when|^requirements|^acs?$|基準|条件|标准|kriterien|critères",
    "verify": r"^(verif|validat|checks?$|test commands?|commands?$|how to (verify|test|check))|検証|验证",
    "limits": r"terminat|^(hard |run |loop )?(limits?|budget|caps?|settings|bounds)\b",
    "why": r"^why|motivation|rationale|^background|^context|理由|背景",
    "goal": r"^(loop )?(goal|objective|purpose|mission|task)( statement)?$|^目[的標标]$",
}
_VERIFY_COLUMN = re.compile(r"verif|validat|command|check|oracle|^tests?$|検証|验证", re.IGNORECASE)
_ID = re.compile(
    r"([A-Za-z]{1,4}[-_]?\d{1,4}[a-z]?)(?:\s*[:：.)—–-]\s*|\s+(?=\())|(AC[- ]?\d+)\s+", re.IGNORECASE
)
_SETTING = re.compile(r"(?:export\s+)?([A-Za-z][A-Za-z0-9_]*)(\s*=\s*|\s*:\s+)(.*)", re.DOTALL)
_UNIT = re.compile(r"\s*(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|days?)\b", re.IGNORECASE)
_FOOTER = re.compile(r"(NEXUS_LOOP_\w+|ORBIT_BLOCKED)\b")


class Remark(NamedTuple):
    """`strict` ones are warnings, except to `orbit check --strict`."""

    line: int
    severity: Literal["error", "strict", "warning"]
    message: str


@dataclass
class Entry:
    """A criterion as it is written."""

    line: int
    id: str
    text: str
    commands: list[str] = field(default_factory=list)


@dataclass
class Goal:
    source: str
    title: str = ""
    prose: dict[str, list[str]] = field(default_factory=dict)  # by section
    entries: list[Entry] = field(default_factory=list)
    general: dict[str, int] = field(default_factory=dict)  # commands of no one criterion, with their lines
    settings: list[Assignment] = field(default_factory=list)
    setting_lines: set[int] = field(default_factory=set)
    remarks: list[Remark] = field(default_factory=list)

    @property
    def statement(self) -> str:
        return "\n\n".join(self.prose.get("goal") or self.prose.get("", [])[:1]) or self.title

    @property
    def brief(self) -> str:
        """The goal without its settings: what the agent and the critic are shown."""
        lines = enumerate(self.source.split("\n"), start=1)
        kept = "\n".join(line for number, line in lines if number not in self.setting_lines).strip()
        return re.sub(r"\n#+ [^\n]*\Z", "", kept).strip()


def load_goal(path: Path) -> Goal:
    if path.stat().st_size > MAX_BYTES:
        raise Refusal(
            f"{path} is over 1 MB.", "Keep the goal short, and put long material in files that it names."
        )
    try:
        return read_goal(path.read_text(encoding="utf-8-sig"), path.name)
    except UnicodeDecodeError as error:
        raise Refusal(f"{path} is not UTF-8 (byte {error.start}).", "Save it as UTF-8.") from error


def read_goal(markdown: str, file_name: str = "goal.md") -> Goal:
    reader = _Reader(Goal(markdown), file_name)
    try:
        for block in outline(markdown):
            reader.read(block)
    except TooDeep as error:
        reader.remark(
            error.args[0], "error", f"Lists and quotes nest over {MAX_NESTING // 2} deep. Flatten them."
        )
    return reader.goal


class _Reader:
    def __init__(self, goal: Goal, file_name: str) -> None:
        self.goal = goal
        self.file_name = file_name
        self.headings: list[tuple[int, str]] = []  # level and section, outermost first
        self.entry: Entry | None = None
        self.entry_level = 0  # of the heading that began the entry, if one did
        self.expects_command = False
        self.columns: list[str] = []

    @property
    def section(self) -> str:
        return self.headings[-1][1] if self.headings else ""

    def remark(self, line: int, severity: Literal["error", "strict", "warning"], message: str) -> None:
        self.goal.remarks.append(Remark(line, severity, message))

    def read(self, block: Block) -> None:
        expects_command, self.expects_command = self.expects_command, False
        if (
            block.kind == "label"
            and self.entry
            and INTRODUCES.search(block.text + ":" * (":" not in block.text))
        ):
            self.expects_command = bool(self.entry_level) or self.heading(block)
        elif block.kind in ("heading", "label"):
            self.heading(block)
        elif block.kind == "quote":
            self.goal.prose.setdefault(self.section, []).append(block.source)
        elif block.kind == "header":
            self.columns = [written(cell) for cell in block.cells]
        elif block.kind == "row":
            self.row(block)
        elif block.kind == "code":
            self.code(block, expects_command)
        elif not self.settings(block) and not _FOOTER.match(block.text):
            self.paragraph(block, expects_command)

    def heading(self, block: Block) -> bool:
        text = block.text.strip(":： ")
        name = re.sub(r"^[\W\d_]+|\s*\(.*", "", text).lower()
        section = next((section for section, pattern in _SECTIONS.items() if re.search(pattern, name)), None)
        if block.kind == "label" and section is None:
            return False
        while self.headings and self.headings[-1][0] >= block.level:
            self.headings.pop()
        self.entry, self.entry_level = None, 0
        if self.section == "criteria" and (_ID.match(text) or re.match(r"\d+[.)] ", text)):
            self.begin_entry(block.line, text).commands += called_commands(block.spans)
            section, self.entry_level = "criteria", block.level
        elif (
            block.level == 1
            and not self.goal.title
            and (section in (None, "goal") or len(name) > 20 or ":" in name)
        ):
            self.goal.title = (
                "" if section == "goal" else re.sub(r"(?i)^(loop )?goal\s*[:：—–-]\s*", "", text)
            )
            section = "goal" if section == "goal" else ""
        inherited = self.section if self.section not in ("", "goal") else "other"
        self.headings.append((block.level, inherited if section is None else section))
        return False

    def begin_entry(self, line: int, text: str) -> Entry:
        text = " ".join(text.split())
        label = _ID.match(text)
        identifier = (label[1] or label[2]) if label else f"AC{len(self.goal.entries) + 1}"
        self.entry = Entry(line, identifier, text[label.end() :] if label else text)
        self.goal.entries.append(self.entry)
        return self.entry

    def paragraph(self, block: Block, expects_command: bool) -> None:
        text, spans = block.text, block.spans
        if block.depth <= block.opens_item and not self.entry_level:
            # Under a heading in any language, a labelled item is still a criterion.
            labelled = self.section in ("", "other", "goal", "criteria") and re.match(r"(?i)AC[-_ ]?\d", text)
            continues = self.entry and not block.depth and INTRODUCES.search(spans[0].text)
            if labelled or (
                self.section == "criteria" and (block.opens_item or called_commands(spans)) and not continues
            ):
                return self.entries(block)
            self.entry = self.entry if continues else None
        if self.entry:
            self.entry.commands += listed_commands(spans) if expects_command else called_commands(spans)
            self.expects_command = expects_command and len(spans) > 1 and not spans[0].text
        elif self.section == "verify":
            self.goal.general |= dict.fromkeys(listed_commands(spans), block.line)
        elif self.section in ("", "goal", "criteria") and INTRODUCES.search(spans[0].text) and len(spans) > 1:
            self.goal.general |= dict.fromkeys(called_commands(spans), block.line)
        elif inline := re.match(r"(?is)(goal|objective|why|out of scope|non-goals)\s*[:：]\s*(.+)", text):
            section = next(
                name for name, pattern in _SECTIONS.items() if re.search(pattern, inline[1].lower())
            )
            self.goal.prose.setdefault(section, []).append(inline[2])
        else:
            self.goal.prose.setdefault(self.section, []).append(text)
        return self.note_announced_command(block)

    def entries(self, block: Block) -> None:
        """One criterion, or several on the lines of one paragraph."""
        groups: list[list[Span]] = [[]]
        for span in block.spans:
            parts = [span.text] if span.is_code else re.split(r"(?i)\n(?=AC[-_ ]?\d)", span.text)
            groups[-1].append(span._replace(text=parts[0]))
            groups += [[Span(part, False)] for part in parts[1:]]
        for offset, spans in enumerate(groups):
            self.begin_entry(block.line + offset, written(tuple(spans))).commands += called_commands(spans)
        self.note_announced_command(block)

    def note_announced_command(self, block: Block) -> None:
        self.expects_command |= bool(INTRODUCES.search(block.spans[-1].text[-80:]))
        if self.entry and len(block.spans) == 1 and re.search(r"(?i)\bverify\s*:\s*\S", block.text):
            self.remark(
                block.line, "warning", "What follows “Verify:” is not run. Put a command in `backticks`."
            )

    def row(self, block: Block) -> None:
        texts = [written(cell) for cell in block.cells]
        if texts[0].strip("`").upper() in ATTRIBUTE_OF and len(texts) > 1:
            self.setting(block.line, f"{texts[0].strip('`')}={texts[1].strip('`')}")
            return
        if self.section not in ("criteria", "verify") or not any(texts):
            return
        column = next(
            (i for i, name in reversed(list(enumerate(self.columns))) if _VERIFY_COLUMN.search(name)), None
        )
        commands = [
            command
            for index, cell in enumerate(block.cells)
            for command in (listed_commands if index == column else called_commands)(cell)
        ]
        if column is not None and any("`" in span.text for span in block.cells[column] if not span.is_code):
            self.remark(block.line, "error", r"A `|` cuts this command short. In a table, write it as `\|`.")
        named = next(
            (entry for entry in self.goal.entries[:200] if entry.id.lower() == texts[0].lower()), None
        )
        if self.section == "verify" and named:
            named.commands += commands
        elif self.section == "verify":
            self.goal.general |= dict.fromkeys(commands, block.line)
        else:
            has_id = len(texts) > 1 and re.fullmatch(r"[A-Za-z]{0,4}[-_ ]?\d{1,4}\.?", texts[0])
            described = [text for i, text in enumerate(texts) if i != column and not (has_id and i == 0)]
            entry = self.begin_entry(block.line, "; ".join(filter(None, described)) or texts[-1])
            entry.id = texts[0] if has_id and texts[0][0].isalpha() else entry.id
            entry.commands += commands

    def code(self, block: Block, expects_command: bool) -> None:
        lines = block.source.split("\n")
        if self.section == "limits":
            for offset, line in enumerate(lines):
                self.setting(block.line + offset, line.strip())
            return
        command = script_command(block.source) if block.language in SHELL_LANGUAGES else ""
        if command and self.entry and expects_command:
            self.entry.commands.append(command)
        elif command and (self.section == "verify" or (expects_command and self.section == "criteria")):
            self.goal.general.setdefault(command, block.line)
        elif command and self.section == "criteria" and block.language:
            self.remark(block.line, "warning", "This block is not run. To run it, put “Verify:” before it.")

    def settings(self, block: Block) -> bool:
        """Take the `NAME=value` lines of a paragraph. True if it has nothing else."""
        lines = block.source.split("\n")
        return all([self.setting(block.line + offset, line) for offset, line in enumerate(lines)])  # noqa: C419

    def setting(self, number: int, line: str) -> bool:
        span = re.fullmatch(r"(?:[\w ]{1,30}: *)?(`+) ?(\w+ ?=.*?) ?\1(?!`)(.*)", line.strip()[:4096])
        statement, rest = (
            (span[2], span[3]) if span else (re.sub(r"^[*`]+(\w+)(:?)[*`]+", r"\1\2", line.strip()), "")
        )
        # Among the criteria, such a span is a command with a variable set.
        if not (match := _SETTING.fullmatch(statement)) or (span and self.section in ("criteria", "verify")):
            return False
        name, value = match[1], match[3].strip()
        if not (attribute := ATTRIBUTE_OF.get(name.upper())):
            assigns = "=" in match[2] and not self.entry and self.section != "verify"
            alone = assigns and name.isupper() and not rest.strip() and " " not in value
            misspelt = (
                len(name) < 40 and "_" in name and get_close_matches(name.upper(), ATTRIBUTE_OF, cutoff=0.85)
            )
            if (assigns and self.section == "limits") or alone or (misspelt and not _FOOTER.match(name)):
                self.remark(number, "error", unknown_setting(name))
            return False
        if DECLARED[attribute].parse is not words:
            value = re.sub(r"\s+[#(—–].*", "", value).strip("`*")
            value += unit[0] if (unit := _UNIT.match(rest)) else ""
        if re.fullmatch(r"""(['"]).*\1""", value) and len(quoted := _shell_words(value)) == 1:
            value = quoted[0]
        self.goal.settings.append(Assignment(attribute, value, f"{self.file_name}:{number}"))
        self.goal.setting_lines.add(number)
        return True


def _shell_words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        return []
