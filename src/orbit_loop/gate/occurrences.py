"""Match up the parts of two versions of a file, where a name may occur more than once."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

_T = TypeVar("_T")
_Name = TypeVar("_Name", bound=Hashable)


def by_occurrence(items: Iterable[_T], name_of: Callable[[_T], _Name]) -> dict[tuple[_Name, int], _T]:
    """Key each item by its name and by which occurrence of that name it is, counting from 1."""
    seen: Counter[_Name] = Counter()
    numbered = {}
    for item in items:
        name = name_of(item)
        seen[name] += 1
        numbered[name, seen[name]] = item
    return numbered
