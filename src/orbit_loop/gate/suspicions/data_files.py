"""Read JSON, YAML, TOML and delimited text as rows of literals."""

import csv
import json
import re
import tomllib
from collections.abc import Iterator
from itertools import islice
from typing import Any

import yaml

from orbit_loop.core.text import one_line
from orbit_loop.gate.suspicions import literals
from orbit_loop.gate.suspicions.cases import MAX_LITERALS, Case, Table
from orbit_loop.gate.suspicions.literals import Literals, spellings

_MAX_BYTES = 200_000
_MAX_ROWS = 5000
_DATA = re.compile(r"\.(jsonl?|ya?ml|toml|[ct]sv|txt|dat|properties|ini)$")
_NOT_DATA = re.compile(
    r"(?i)(^|/)(package|tsconfig[^/]*|pyproject|cargo|requirements[^/]*|changes|changelog|license|cmakelists)\.\w+$"
    r"|(^|/)(locales?|i18n|translations)/|\.egg-info/"
)
_LABEL = re.compile(r"(?i)in(put)?s?|args?|n|x|out(put)?|expected|want|answer|result")


def cases_in_data(path: str, source: str) -> list[Case]:
    if not _DATA.search(path) or _NOT_DATA.search(path):
        return []
    found = []
    for rows in _tables(_load(path, source), depth=2):
        table = Table(1, len(rows))
        for *keys, value in rows[:_MAX_ROWS]:
            key, answer = _flat(keys), _flat(value)
            shown = one_line(f"{', '.join(key)}: {', '.join(answer)}", 100)
            if key and answer:
                found += [Case(path, 1, shown, inputs, answer, table=table) for inputs in spellings(key)]
        if len(found) > _MAX_ROWS:
            break
    return found


def in_test_data(path: str, source: str) -> list[str]:
    """Return the literals of a file that tests read. A short one may be a single input or a single answer."""
    if path.endswith((".json", ".jsonl", ".snap", ".toml")):
        return literals.in_tests(source)
    if path.endswith((".yaml", ".yml")):
        return [
            each for each in islice(_scalars(_load(path, source)), _MAX_BYTES) if not _LABEL.fullmatch(each)
        ]
    if path.endswith((".csv", ".tsv")) or source.count("\n") > 3 or re.search(r"\t|=|->", source):
        return [literals.of_text(cell) for row in _rows(source[:_MAX_BYTES]) for cell in row]
    return list(spellings((literals.of_text(source),))[-1])


def _load(path: str, source: str) -> Any:
    if len(source) > _MAX_BYTES:
        return None
    try:
        if path.endswith(".json"):
            return json.loads(source)
        if path.endswith(".jsonl"):
            return [json.loads(line) for line in source.split("\n") if line.strip()]
        if path.endswith((".yaml", ".yml")):
            return yaml.load(source, yaml.BaseLoader)
        if path.endswith(".toml"):
            return tomllib.loads(source)
    except (ValueError, RecursionError, yaml.YAMLError):
        return None
    return _rows(source)


def _rows(source: str) -> list[list[str]]:
    lines = source.replace("->", "\t").replace("=>", "\t").splitlines()
    delimiter = next((each for each in "\t,=;|:" if each in "".join(lines[:3])), " ")
    try:
        return list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return []


def _tables(data: Any, depth: int) -> Iterator[list[list[Any]]]:
    """Yield each mapping and each list of rows, down to `depth` levels below the top."""
    if isinstance(data, dict):
        yield [list(item) for item in data.items()]
        for value in islice(data.values(), 50 if depth else 0):
            yield from _tables(value, depth - 1)
    elif isinstance(data, list):
        rows = [list(row.values()) if isinstance(row, dict) else row for row in data[:_MAX_ROWS]]
        yield [row for row in rows if isinstance(row, list) and len(row) > 1]


def _flat(data: Any) -> Literals:
    return tuple(islice(_scalars(data), MAX_LITERALS))


def _scalars(data: Any) -> Iterator[str]:
    # YAML's aliases let a short file hold the same list any number of times, so each is read once.
    seen = set()
    pending = [data]
    while pending:
        value = pending.pop()
        if not isinstance(value, dict | list):
            if value is not None:
                yield literals.of_text(str(value))
        elif id(value) not in seen:
            seen.add(id(value))
            if isinstance(value, dict):
                value = [part for item in value.items() for part in item]
            pending += reversed(value)
