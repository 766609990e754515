"""Choose each setting's value: a flag, the environment, goal.md, orbit.toml, the default."""

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from orbit_loop.config.settings import DECLARED, Settings
from orbit_loop.core.errors import Refusal
from orbit_loop.core.values import Flag

CliOverrides = Mapping[str, tuple[str, ...]]

ATTRIBUTE_OF = {declaration.name: attribute for attribute, declaration in DECLARED.items()}
_TOML_KEYS = ATTRIBUTE_OF | {
    declaration.flag[2:].upper().replace("-", "_"): attribute
    for attribute, declaration in DECLARED.items()
    if declaration.flag
}


class SettingValue(NamedTuple):
    attribute: str
    value: str
    where: str


class Resolved(NamedTuple):
    settings: Settings
    sources: dict[str, str]
    flags: dict[str, Flag]  # to remember for the next run


def unknown_setting(name: str, known: Iterable[str] = ATTRIBUTE_OF) -> str:
    # BUDGET is the flag of the hard cap, although its spelling is closer to TOKEN_BUDGET.
    attribute = _TOML_KEYS.get(name.upper())
    if attribute:
        suggestions = [DECLARED[attribute].name]
    else:
        suggestions = get_close_matches(name.upper(), list(known), n=1)
    if suggestions:
        return f"{name} is not a setting. Did you mean {suggestions[0]}?"
    return f"{name} is not a setting. See docs/settings.md."


def read_toml(path: Path) -> list[SettingValue]:
    if not path.is_file():
        return []
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise Refusal(
            f"{path.name} is not valid TOML: {error}.", "Correct it, and save it as UTF-8."
        ) from error
    assignments = []
    for key, value in table.items():
        attribute = _find_attribute(key)
        if not attribute:
            raise Refusal(f"{path.name}: {unknown_setting(key, _TOML_KEYS)}")
        if isinstance(value, dict):
            raise Refusal(f"{path.name}: {key} is a table.", f'Write it as one line: {key} = "..."')
        values = value if isinstance(value, list) else [value]
        assignments += [SettingValue(attribute, str(each), path.name) for each in values]
    return assignments


def resolve(
    overrides: CliOverrides,
    remembered: Mapping[str, Flag],
    environment: Mapping[str, str],
    goal: Sequence[SettingValue],
    toml: Sequence[SettingValue],
) -> Resolved:
    values: dict[str, Any] = {}
    ranks: dict[str, int] = {}
    sources = dict.fromkeys(DECLARED, "default")
    flags: dict[str, Flag] = {}
    for attribute, declaration in DECLARED.items():
        lines = [line for line in goal if line.attribute == attribute]
        in_goal = tuple(line.value for line in lines)
        in_environment = tuple(filter(None, [environment.get(declaration.name)]))
        earlier = remembered.get(attribute)
        if earlier and (in_goal != earlier.in_goal or in_environment not in ((), earlier.in_environment)):
            earlier = None  # the user has changed the setting since giving the flag
        flagged = overrides.get(attribute, ())
        if earlier and not flagged:
            flagged = earlier.values
        if flagged:
            flags[attribute] = Flag(flagged, in_goal, in_environment)
        candidates = [
            (declaration.flag, overrides.get(attribute, ())),
            (f"an earlier {declaration.flag}", flagged),
            (f"${declaration.name}", in_environment),
            (lines[0].where if lines else "", in_goal),
            ("orbit.toml", tuple(line.value for line in toml if line.attribute == attribute)),
        ]
        # The weaker sources are parsed too, so that a bad value is reported wherever it is.
        for rank, (source, texts) in reversed(list(enumerate(candidates))):
            if texts:
                values[attribute] = parse(attribute, texts, source)
                sources[attribute] = source
                ranks[attribute] = rank
    for first, second in (("engine", "command"), ("critic", "critic_command")):
        _choose_one(first, second, values, ranks, flags)
    return Resolved(Settings(**values), sources, flags)


def parse(attribute: str, texts: Sequence[str], source: str) -> object:
    declaration = DECLARED[attribute]
    where = source
    if not source.startswith("--"):
        where = f"{declaration.name} ({source})"
    if attribute == "protect" and not source.endswith(declaration.flag):
        texts = " ".join(texts).split()  # the contract's form is a list on one line
    parsed = []
    for text in texts:
        try:
            parsed.append(declaration.parse(text.strip()))
        except ValueError as error:
            raise Refusal(f"{where} is {text!r}.", f"It must be {error}.") from error
    if declaration.repeats:
        return tuple(parsed)
    if len(set(parsed)) > 1:
        raise Refusal(f"{where} is given twice, as {texts[0]!r} and {texts[-1]!r}.", "Keep one of them.")
    return parsed[0]


def _choose_one(
    first: str, second: str, values: dict[str, Any], ranks: dict[str, int], flags: dict[str, Flag]
) -> None:
    """Of two settings that exclude each other, keep the one from the stronger source."""
    if first not in values or second not in values or values[first] == "command":
        return
    if ranks[first] == ranks[second]:
        raise Refusal(
            f"{DECLARED[first].flag} and {DECLARED[second].flag} exclude each other.", "Give one of them."
        )
    weaker = max(first, second, key=ranks.__getitem__)
    del values[weaker]
    flags.pop(weaker, None)


def attribute_named(name: str) -> str:
    """Return the attribute of `Settings` for a flag's name or a setting's name, or refuse the name."""
    attribute = _find_attribute(name)
    if not attribute:
        raise Refusal(unknown_setting(name, _TOML_KEYS))
    return attribute


def _find_attribute(name: str) -> str | None:
    return _TOML_KEYS.get(name.upper().replace("-", "_"))
