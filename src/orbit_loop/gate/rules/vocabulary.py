"""The building blocks of the rules. A `Match` is an ast-grep rule object, and its regexes are Rust's."""

import re
from typing import Any, Literal, NamedTuple

Match = dict[str, Any]
# "product" is all but the tests; "library" is the product without its programs, whose job includes exiting.
Where = Literal["anywhere", "tests", "product", "library"]

STUB = "a stub"
TODO = "a TODO"
SKIP = "a skip"
NO_COVERAGE = "a coverage exclusion"
EARLY_EXIT = "an early exit"
TAMPERING = "code that reaches into the test runner"

# A message that promises the work for later. "Todo not found" is an application's own word.
SAYS_LATER = r"""\bTODO\b|["'`]todo["'`:]|(?i:not.?yet.?implemented|not.?implemented.?yet|implement me)"""
SAYS_UNFINISHED = rf"{SAYS_LATER}|(?i:not.?implemented|unimplemented|not supported yet)"
UNFINISHED_CLUES = "todo implement yet"
SAYS_ABSTRACT = r"(?i)sub.?class|overrid|abstract|derived|child class"
BASE_CLASS_NAME = r"^_?(Base|Abstract)([A-Z]|$)|(Base|Mixin|Interface)$"
NO_OP_NAME = r"(^|_)(?i:no_?op|nop|null|dummy|fake|ignore)($|_|[A-Z])|Noop|NoOp|[Nn]othing"


class Rule(NamedTuple):
    what: str
    where: Where
    clues: str  # lower-case words, one of which is in any file that can match: most files need no parse
    match: Match
    # Exceptions to a rule that most files have a clue for. ast-grep compiles a rule anew for each file,
    # which costs more than the search, so these are compiled only where there is something to excuse.
    excuses: tuple[Match, ...] = ()


class Marker(NamedTuple):
    what: str
    clues: str  # as for a rule
    pattern: re.Pattern[str]  # what it matches must survive a formatter that wraps the comment anew


def marker(what: str, clues: str, *patterns: str) -> Marker:
    """Match any of these patterns, which are Python's."""
    return Marker(what, clues, re.compile("|".join(patterns), re.MULTILINE))


def node(kinds: str, regex: str = "", **fields: Match) -> Match:
    """Match a node of one of these kinds, whose text has the regex and whose fields match."""
    conditions = [any_of(*[{"kind": kind} for kind in kinds.split()])]
    if regex:
        conditions.append(text(regex))
    for name, match in fields.items():
        conditions.append({"has": {"field": name, **match}})
    return all_of(*conditions)


def named(kinds: str, regex: str) -> Match:
    return node(kinds, name=text(regex))


def text(regex: str) -> Match:
    # ast-grep compiles a rule anew for each file, and Unicode's own `\w` takes most of that time.
    return {"regex": regex.replace(r"\w", r"[[:word:]\x{80}-\x{10FFFF}]")}


def all_of(*matches: Match) -> Match:
    return {"all": list(matches)}


def any_of(*matches: Match) -> Match:
    return {"any": list(matches)}


def unless(*matches: Match) -> Match:
    return {"not": any_of(*matches)}


def with_child(match: Match) -> Match:
    return {"has": match}


def with_descendant(match: Match) -> Match:
    return {"has": {**match, "stopBy": "end"}}


def child_of(*parents: Match) -> Match:
    """Match a node by its parent, then by that one's parent, and so on."""
    parent, *above = parents
    if above:
        parent = all_of(parent, child_of(*above))
    return {"inside": parent}


def within(ancestor: Match) -> Match:
    return {"inside": {**ancestor, "stopBy": "end"}}


def after(earlier_sibling: Match) -> Match:
    return {"follows": {**earlier_sibling, "stopBy": "end"}}
