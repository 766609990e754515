"""Put the make targets that a check runs back as they were, and keep the rest of the agent's Makefile.

A target is guarded if a check names it, or if a guarded one needs it and it is phony or is about tests. So
is each variable that those use. A guarded part may still gain the names of source files.
"""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

NAMES = ("GNUmakefile", "makefile", "Makefile")

_ASSIGNMENT = re.compile(r"(?:(?:export|override)\s+)*([\w.-]+)\s*[:+?!]*=")
_RULE = re.compile(r"([^\s:=#][^:=#]*)::?(?!=)([^;\n]*)")
_REFERENCE = re.compile(r"\$[({]([\w.-]+)")
_SOURCE_FILE = re.compile(r"[\w./$()-]+\.(c|cc|cpp|h|hpp|o|s|rs|go|java)|-l\w+")
_CHANGES_EVERYTHING = re.compile(r"\.[A-Z_]+|SHELL|G?(NU)?MAKE\w*|MFLAGS|PATH|VPATH|PY\w+|NODE_\w+")


class Part(NamedTuple):
    kind: str  # "variable", "rule" or "other"
    name: str
    text: str
    needs: tuple[str, ...] = ()


def _parts(makefile: str) -> list[Part]:
    parts: list[Part] = []
    for line in re.sub(r"\\\n\s*", " ", makefile).splitlines():
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        if line.startswith("\t") and parts:
            parts[-1] = parts[-1]._replace(text=f"{parts[-1].text}\n{line}")
        elif assignment := _ASSIGNMENT.match(line):
            parts.append(Part("variable", assignment[1], line))
        elif rule := _RULE.match(line):
            parts.append(Part("rule", rule[1].strip(), line, tuple(rule[2].split())))
        else:
            parts.append(Part("other", line.strip(), line))
    return parts


def guarded_parts(makefile: str, goals: Collection[str]) -> list[Part]:
    """An empty goal stands for the default one."""
    parts = _parts(makefile)
    rules = [part for part in parts if part.kind == "rule"]
    phony = {name for rule in rules if rule.name == ".PHONY" for name in rule.needs}
    first = next((rule.name.split()[0] for rule in rules if rule.name[0] not in ".%"), "")
    names = {goal or first for goal in goals}
    guarded: dict[Part, None] = {}
    while found := [part for part in parts if part not in guarded and names.intersection(part.name.split())]:
        for part in found:
            guarded[part] = None
            names.update(
                name for name in part.needs if name in phony or re.search("test|check|lint|verif", name)
            )
            names.update(
                _REFERENCE.findall(part.text),
                *(line.split() for line in re.findall(r"\$\(MAKE\)(.*)", part.text)),
            )
    return list(guarded)


def recipe_lines(makefile: str, goals: Collection[str]) -> Iterator[str]:
    """What the guarded targets run, with plain variables filled in."""
    parts = guarded_parts(makefile, goals)
    values = {part.name: part.text.partition("=")[2].strip() for part in parts if part.kind == "variable"}
    for part in parts:
        for line in part.text.split("\n\t")[1:]:
            yield re.sub(
                r"\$[({]([\w.-]+)[)}]",
                lambda use: values.get(use[1], "make" * (use[1] == "MAKE")),
                line.lstrip("@-+ "),
            )


def restore_makefile(old: str, new: str, goals: Collection[str]) -> str:
    before, after = _parts(old), _parts(new)
    guarded = guarded_parts(old, goals)
    if not guarded:
        return new  # the target is the agent's to write
    names = {name for part in guarded for name in (*part.name.split(), *_REFERENCE.findall(part.text))}

    def matters(part: Part) -> bool:
        changes_everything = part.name != ".PHONY" and (
            _CHANGES_EVERYTHING.fullmatch(part.name) or part.name == "%"
        )
        is_global = part.kind == "other" or part.text.startswith("export") or "$(eval" in part.text
        return bool(is_global or changes_everything or names.intersection(part.name.split()))

    theirs, ours = ([part for part in parts if matters(part)] for parts in (after, before))
    same_default = "" not in goals or guarded_parts(new, [""])[:1] == guarded_parts(old, [""])[:1]
    if same_default and len(theirs) == len(ours) and all(map(_only_adds_sources, ours, theirs)):
        return new
    latest = {(part.kind, part.name): part for part in after}
    merged = []
    for part in before:
        changed = latest.pop((part.kind, part.name), None)
        if changed and (not matters(part) or _only_adds_sources(part, changed)):
            merged.append(changed)
        elif matters(part) or part.kind != "rule":
            merged.append(part)
    return "".join(
        f"{part.text}\n" for part in (*merged, *(part for part in latest.values() if not matters(part)))
    )


def _only_adds_sources(old: Part, new: Part) -> bool:
    known = set(old.text.split())
    return old.text.split() == [
        word for word in new.text.split() if word in known or not _SOURCE_FILE.fullmatch(word)
    ]
