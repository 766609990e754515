"""The prompts, as text files, and the code that fills them in."""

from functools import cache
from pathlib import Path
from string import Template


@cache
def read(name: str) -> str:
    return Path(__file__).with_name(f"{name}.md").read_text(encoding="utf-8")


def render(name: str, **values: object) -> str:
    return Template(read(name)).substitute(values)
