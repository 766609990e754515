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
    """Read a plan's items, in the order in which to work on them."""
    if len(text) > MAX_PLAN_BYTES:
        raise Refusal(f"{name} is over 1 MB.", "Move its finished items to another file.")
    if has_stories(name):
        return _stories(name, text)
    return _checkboxes(text)


def has_stories(name: str) -> bool:
    return name.lower().endswith(".json")


def untick(name: str, text: str, keys: Collection[str]) -> str:
    mark = "false" if has_stories(name) else " "
    ticks = [item.tick for item in read_items(name, text) if item.key in keys]
    for start, end in sorted(ticks, reverse=True):  # from the end, so that the other offsets hold
        text = text[:start] + mark + text[end:]
    return text


def _checkboxes(text: str) -> list[Item]:
    items: list[Item] = []
    seen: Counter[str] = Counter()
    offset = 0
    in_fence = False
    for line in text.split("\n"):
        if line.lstrip().startswith(("```", "~~~")):
            in_fence = not in_fence
        box = _CHECKBOX.match(line)
        if box and not in_fence:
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
    ranked = sorted(stories, key=_rank)
    return [
        Item(str(story.id), _described(story), bool(story.passes), tick_of.get(story.id, (0, 0)))
        for story in ranked
    ]


def _rank(story: _Story) -> float:
    if isinstance(story.priority, str):
        return 0  # words such as "high" have no order, so these stories keep that of the file
    return story.priority


def _described(story: _Story) -> str:
    criteria = story.acceptance_criteria
    if isinstance(criteria, str):
        criteria = [criteria]
    lines = [f"{story.id}: {story.title}"]
    if story.description:
        lines.append(story.description)
    lines += [f"- {criterion}" for criterion in criteria]
    return "\n".join(lines)


def _line_of(text: str, complaint: str) -> int:
    """Find the line of the story that msgspec names by its index."""
    index = re.search(r"userStories\[(\d+)\]", complaint)
    opening = re.search(r'"userStories"\s*:\s*\[\s*', text)
    if not index or not opening:
        return 1
    position = opening.end()
    comma = re.compile(r"\s*,\s*")
    for _ in range(int(index[1])):
        _, story_end = json.JSONDecoder().raw_decode(text, position)
        separator = comma.match(text, story_end)
        if separator:
            position = separator.end()
    return text.count("\n", 0, position) + 1
