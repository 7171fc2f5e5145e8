"""One pass over an input's values, in order. Reading, drawing and shrinking are all such passes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol

from crucible.domains.code.guest.trees import Args
from crucible.domains.code.spec.statements.terms import Cell, Values, Variables, length_of

MAX_VALUES = 700_000


class Misfit(ValueError):
    """The values do not make an input."""


class Walk:
    def __init__(self, choose: Callable[["Walk", Cell], Any], first_index: int) -> None:
        self._choose = choose
        self.first_index = first_index
        self.values: Values = {}
        self.part = 0
        """Which test case or query this is. Each has its own values, under the same names."""
        self.taken: dict[tuple[int, Cell], Any] = {}
        self.memory: dict[Any, Any] = {}
        """For the rules' own use."""
        self._parts = 0

    def take(self, cell: Cell) -> Any:
        if len(self.taken) > MAX_VALUES:
            raise Misfit
        value = self._choose(self, cell)
        for each in self.assign(cell, value):
            self.taken[self.part, each] = self.values[each]
        return value

    def assign(self, cell: Cell, value: Any) -> list[Cell]:
        """Gives the cells that it set: a text sets its length too."""
        self.values[cell] = value
        if type(value) is not str:
            return [cell]
        length = (length_of(cell[0]), cell[1])
        self.values[length] = len(value)
        return [length, cell]

    @contextmanager
    def own_part(self) -> Iterator[None]:
        shared = len(self.values)
        outer = self.part
        self._parts += 1
        self.part = self._parts
        yield
        while len(self.values) > shared:
            self.values.popitem()
        self.part = outer


class Form(Protocol):
    """How an input's values are laid out."""

    variables: Variables
    sizes: set[str]
    """The names that say how many values there are."""
    implied: list[str]
    """Constraints that the layout itself states."""
    pair: tuple[str, ...]
    """The two values that would be an edge, if the input is a graph."""

    def values_of(self, args: Args) -> Iterator[Any]: ...

    def typed(self, name: str, value: Any) -> Any:
        """Raises `Misfit` if the value is not of that name's kind."""

    def build(self, walk: Walk) -> Args: ...

    def tidied(self, example: Args) -> Args:
        """As `build` would write it."""
