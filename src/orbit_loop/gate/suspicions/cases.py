"""A fixed answer that the product gives to a fixed input."""

from typing import NamedTuple

from orbit_loop.gate.suspicions.literals import Literals

MAX_LITERALS = 200  # in the inputs of one case, and in its answer


class Table(NamedTuple):
    line: int
    size: int


class Case(NamedTuple):
    path: str
    line: int
    text: str
    inputs: Literals  # none for a function that always gives the same answer
    answer: Literals
    function: str = ""  # the one that it is in
    table: Table | None = None
    is_partial: bool = False  # the code looks for its inputs inside a longer text

    @property
    def identity(self) -> tuple[Literals, Literals]:
        return self.inputs, self.answer
