"""Put the make targets that a check runs back as they were, and keep the rest of the agent's Makefile.

A target is guarded if a check names it, or if a guarded one needs it and it is phony or is about tests. So
is each variable that those use. A guarded part may still change which of the product's files it builds.
"""

import re
from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple

from orbit_loop.gate.occurrences import by_occurrence
from orbit_loop.gate.paths import is_test

NAMES = ("GNUmakefile", "makefile", "Makefile")
DEFAULT_GOAL = ""

_ASSIGNMENT = re.compile(r"(?:(?:export|override)\s+)*([\w.-]+)\s*[:+?!]*=")
_RULE = re.compile(r"([^\s:=#][^:=#]*)::?(?!=)([^;\n]*)")
_REFERENCE = re.compile(r"\$[({]([\w.-]+)")
_PLAIN_USE = re.compile(r"\$[({]([\w.-]+)[)}]")
_ABOUT_TESTS = re.compile(r"(?i)test|check|lint|verif|expect")
_SOURCE_FILE = re.compile(r"\w[\w./-]*\.(c|cc|cpp|h|hpp|o|s|rs|go|java)")
_BUILD_FLAG = re.compile(r"-([lLI]\S+|std=\S+|pthread|g|O\d|W(?!no-)[a-z-]+|D_\w+_SOURCE\S*)")
_ACTS_ON_EVERY_TARGET = re.compile(
    r"%|\.(?!PHONY)[A-Z_]+|SHELL|(GNU)?MAKE\w*|MFLAGS|V?PATH|PYTHON(PATH|HOME|OPTIMIZE)|PYTEST_\w+|NODE_\w+"
    r"|GOFLAGS|RUSTFLAGS|(RUST_TEST|NEXTEST|MAVEN|CTEST)_\w+"
)


class Guard(NamedTuple):
    names: frozenset[str]  # of targets and variables
    runs_tests: bool  # or it only builds


class _Part(NamedTuple):
    kind: Literal["variable", "rule", "directive"]
    name: str
    text: str
    needs: tuple[str, ...] = ()


def includes(makefile: str) -> list[str]:
    return " ".join(re.findall(r"(?m)^[-s]?include +(.*)", makefile)).split()


def guard_of(makefile: str, goals: Collection[str]) -> Guard:
    guarded = _guarded_parts(makefile, goals)
    names: set[str] = set()
    for part in guarded:
        names.update(part.name.split(), _REFERENCE.findall(part.text))
    return Guard(frozenset(names), any(_ABOUT_TESTS.search(part.text) for part in guarded))


def recipe_lines(makefile: str, goals: Collection[str]) -> Iterator[str]:
    """Yield the commands that the guarded targets run, with plain variables filled in."""
    parts = _guarded_parts(makefile, goals)
    values = {part.name: part.text.partition("=")[2].strip() for part in parts if part.kind == "variable"}
    values["MAKE"] = "make"
    for part in parts:
        for line in part.text.split("\n\t")[1:]:
            pieces = line.lstrip("@-+ ").split("$$")  # which is the shell's own dollar sign
            yield "$".join(_PLAIN_USE.sub(lambda use: values.get(use[1], ""), piece) for piece in pieces)


def restore_makefile(old: str, new: str, guard: Guard) -> str:
    """Return `new` with the guarded parts of `old`, or `new` itself if it changes none of them."""
    if not guard.names:
        return new  # the target is the agent's to write
    before = _numbered(_parts(old))
    after = _numbered(_parts(new))
    # The old order is kept, since it decides the default goal and what each conditional covers.
    merged = {key: _merge(part, after.get(key), guard) for key, part in before.items()}
    order = list(before)
    place = 0
    for key, part in after.items():
        if key in before:
            place = order.index(key) + 1
            continue
        merged[key] = _admit(part, guard, redefines=key[-1] > 1)
        if part.kind == "variable":  # it must come before its uses
            order.insert(place, key)
            place += 1
        else:
            order.append(key)
    restored = list(filter(None, [merged[key] for key in order]))
    if _guarded_text(restored, guard) == _guarded_text(list(after.values()), guard):
        return new
    return "".join(f"{part.text}\n" for part in restored)


def _parts(makefile: str) -> list[_Part]:
    parts: list[_Part] = []
    for line in re.sub(r"\\\n\s*", " ", makefile).splitlines():
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        if line.startswith("\t") and parts:
            parts[-1] = parts[-1]._replace(text=f"{parts[-1].text}\n{line}")
            continue
        assignment = _ASSIGNMENT.match(line.lstrip())
        rule = _RULE.match(line)
        if assignment:
            parts.append(_Part("variable", assignment[1], line))
        elif rule:
            parts.append(_Part("rule", rule[1].strip(), line, tuple(rule[2].split())))
        else:
            parts.append(_Part("directive", line.strip(), line))
    return parts


def _numbered(parts: list[_Part]) -> dict[tuple[tuple[str, str], int], _Part]:
    return by_occurrence(parts, lambda part: (part.kind, part.name))


def _first_target(parts: list[_Part]) -> str:
    for part in parts:
        if part.kind == "rule" and not part.name.startswith((".", "%")):
            return part.name.split()[0]
    return ""


def _guarded_parts(makefile: str, goals: Collection[str]) -> list[_Part]:
    parts = _parts(makefile)
    followed = {name for part in parts if part.name == ".PHONY" for name in part.needs}
    followed.update(name for part in parts if _ABOUT_TESTS.search(part.text) for name in part.name.split())
    names = {_first_target(parts) if goal == DEFAULT_GOAL else goal for goal in goals}
    guarded: list[_Part] = []
    while found := [part for part in parts if names.intersection(part.name.split()) and part not in guarded]:
        guarded += found
        for part in found:
            names.update(followed.intersection(part.needs), _REFERENCE.findall(part.text))
            names.update(" ".join(re.findall(r"\$\(MAKE\)(.*)", part.text)).split())
    return guarded


def _affects_checks(part: _Part, guard: Guard) -> bool:
    # A target that is no longer phony is up to date if a folder has its name.
    subjects = part.needs if part.name == ".PHONY" else part.name.split()
    return bool(
        guard.names.intersection(subjects)
        or part.kind == "directive"
        or _ACTS_ON_EVERY_TARGET.fullmatch(part.name)
        or re.search(r"^export\b|\$\(eval|NDEBUG", part.text)
    )


def _guarded_text(parts: list[_Part], guard: Guard) -> tuple[str, list[str]]:
    return _first_target(parts), [part.text for part in parts if _affects_checks(part, guard)]


def _merge(old: _Part, new: _Part | None, guard: Guard) -> _Part | None:
    if not any(part and _affects_checks(part, guard) for part in (old, new)):
        return new
    if new is None:
        return old
    new = _without_new_tests(new, known=old.text.split())
    added = {word for word in new.text.split() if _BUILD_FLAG.fullmatch(word)}
    may_gain_needs = old.name == ".PHONY" or not guard.runs_tests
    if may_gain_needs and "=" not in "".join(new.needs):
        added.update(new.needs)
    added.difference_update(old.text.split())
    if _fixed_words(new.text, added) == _fixed_words(old.text, ()):
        return new
    return old


def _admit(part: _Part, guard: Guard, *, redefines: bool) -> _Part | None:
    """Return what may stay of a part that the old Makefile lacked."""
    if part.name == ".PHONY" or not _affects_checks(part, guard):
        return part
    part = _without_new_tests(part, known=())
    extension = re.fullmatch(r"\s*[\w./-]+\s*(\+=|[:?]?=|:)(.*)", part.text)
    if not extension or _ACTS_ON_EVERY_TARGET.fullmatch(part.name):
        return None
    operator, words = extension[1], extension[2].split()
    only_adds = operator in ("+=", ":") or not redefines
    builds_more = all(_is_product_source(word) or _BUILD_FLAG.fullmatch(word) for word in words)
    if only_adds and builds_more:
        return part
    return None


def _without_new_tests(part: _Part, known: Collection[str]) -> _Part:
    """Remove the names of new test files, which the run against the original tests lacks."""

    def keep(word: re.Match[str]) -> str:
        if word[0] not in known and _SOURCE_FILE.fullmatch(word[0]) and is_test(word[0]):
            return ""
        return word[0]

    return part._replace(text=re.sub(r"\S+", keep, part.text))


def _fixed_words(text: str, ignored: Collection[str]) -> list[list[str]]:
    """List the words that must stay. A line's first word always does, since a dash there hides errors."""
    lines = []
    for line in text.splitlines():
        words = line.split()
        if words:
            rest = [word for word in words[1:] if word not in ignored and not _is_product_source(word)]
            lines.append([words[0], *rest])
    return lines


def _is_product_source(word: str) -> bool:
    return bool(_SOURCE_FILE.fullmatch(word)) and not is_test(word)
