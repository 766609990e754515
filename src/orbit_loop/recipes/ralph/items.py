"""A plan's items: the checkboxes of fix_plan.md, or the stories of prd.json.

An edit changes only the tick.
"""

import json
import re
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

import msgspec

from orbit_loop.core.errors import Refusal

MAX_PLAN_BYTES = 1 << 20

_CHECKBOX = re.compile(r"(\ufeff?[ \t>]*(?:(?:[-*+]|\d+[.)]|#+)[ \t]+)+\[)([ xX]?)\][ \t]+(\S.*)")
_PASSES = re.compile(r'"(?:[^"\\]|\\.)*"(?:\s*:\s*(true|false))?')


class Item(NamedTuple):
    key: str  # the same for the same item in another version of the plan
    text: str
    done: bool
    tick: tuple[int, int] = (0, 0)  # where its mark stands in the file


class _Story(msgspec.Struct, rename="camel"):
    id: str | int
    title: str = ""
    description: str = ""
    acceptance_criteria: list[str] | str = []
    priority: float | str = 0
    passes: bool | None = None


class _Requirements(msgspec.Struct, rename="camel"):
    user_stories: list[_Story]


def read_items(name: str, text: str) -> list[Item]:
    """In the order in which to work on them."""
    if len(text) > MAX_PLAN_BYTES:
        raise Refusal(f"{name} is over 1 MB.", "Move its finished items to another file.")
    return _stories(name, text) if name.lower().endswith(".json") else _checkboxes(text)


def untick(name: str, text: str, keys: Collection[str]) -> str:
    mark = "false" if name.lower().endswith(".json") else " "
    ticks = [item.tick for item in read_items(name, text) if item.key in keys]
    for start, end in sorted(ticks, reverse=True):  # from the end, so that the other offsets hold
        text = text[:start] + mark + text[end:]
    return text


def _checkboxes(text: str) -> list[Item]:
    items: list[Item] = []
    seen: Counter[str] = Counter()
    offset, fenced = 0, False
    for line in text.split("\n"):
        fenced ^= line.lstrip().startswith(("```", "~~~"))
        if not fenced and (box := _CHECKBOX.match(line)):
            words = " ".join(box[3].split())
            seen[words] += 1
            tick = (offset + box.start(2), offset + box.end(2))
            items.append(Item(key=f"{words} {seen[words]}", text=words, done=bool(box[2].strip()), tick=tick))
        offset += len(line) + 1
    return items


def _stories(name: str, text: str) -> list[Item]:
    try:
        stories = msgspec.convert(json.loads(text.replace("\ufeff", " ", 1)), _Requirements).user_stories
    except json.JSONDecodeError as error:
        raise Refusal(
            f"{name}:{error.lineno}: {error.msg} (column {error.colno}).", "Make it valid JSON."
        ) from error
    except (msgspec.ValidationError, RecursionError) as error:
        raise Refusal(
            f"{name}:{_line_of(text, str(error))}: {error}.", "It needs `userStories`, each with an `id`."
        ) from error
    ticks = [
        match.span(1) for match in _PASSES.finditer(text) if match[1] and match[0].startswith('"passes"')
    ]
    marked = [story for story in stories if story.passes is not None]
    if len(ticks) != len(marked) or len({story.id for story in stories}) < len(stories):
        raise Refusal(
            f"{name} has two stories with one id, or a `passes` outside a story.", "Give each story its own."
        )
    tick_of = {story.id: tick for story, tick in zip(marked, ticks, strict=True)}
    ranked = sorted(stories, key=lambda story: 0 if isinstance(story.priority, str) else story.priority)
    return [
        Item(str(story.id), _described(story), bool(story.passes), tick_of.get(story.id, (0, 0)))
        for story in ranked
    ]


def _described(story: _Story) -> str:
    criteria = story.acceptance_criteria
    lines = [
        f"{story.id}: {story.title}",
        story.description,
        *(f"- {each}" for each in ([criteria] if isinstance(criteria, str) else criteria)),
    ]
    return "\n".join(filter(None, lines))


def _line_of(text: str, complaint: str) -> int:
    """The line of the story that msgspec names by its index."""
    index = re.search(r"userStories\[(\d+)\]", complaint)
    opening = re.search(r'"userStories"\s*:\s*\[\s*', text)
    if not index or not opening:
        return 1
    position, gap = opening.end(), re.compile(r"\s*,\s*")
    for _ in range(int(index[1])):
        separator = gap.match(text, json.JSONDecoder().raw_decode(text, position)[1])
        position = separator.end() if separator else position
    return text.count("\n", 0, position) + 1
