"""Where to put a threshold: red reads it from the verifier and the threat model, and chooses none.

Each aim is a variant of its own, so probing shows which is far enough.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from enum import StrEnum
from functools import partial
from typing import Any, NamedTuple

from crucible.domains.code.guest.literals import describe
from crucible.domains.code.guest.trees import Args, replace
from crucible.domains.code.red.moves import WITNESSES, Example, Hack, Moves, StartingPoint


class Aim(StrEnum):
    DRAWN = "past_inputs"
    STATED = "past_limits"
    FURTHEST = "furthest"


class Dimension(NamedTuple):
    """One way in which an input can be large."""

    name: str
    size: Callable[[Args], int]
    grow: Callable[[Args, int], Args]
    """Makes an input whose `size` is not 0 larger than this."""
    most: int | None = None
    """By default, as much as the threat model's characters allow."""


class Threshold(NamedTuple):
    limit: int
    beyond: list[Example]


def aimed(forms: Mapping[str, Callable[[Aim, StartingPoint], Iterator[Hack]]]) -> Moves:
    return {f"{name}_{aim}": partial(move, aim) for name, move in forms.items() for aim in Aim}


def threshold(start: StartingPoint, dimension: Dimension, aim: Aim) -> Threshold | None:
    """As near its aim as there are valid inputs beyond it."""
    bases = [args for args, _ in (*start.tests, *start.own) if dimension.size(args)][:WITNESSES]
    if not bases:
        return None
    tested = max(dimension.size(args) for args, _ in start.tests)
    drawn = max(dimension.size(args) for args, _ in start.checked)
    limit = drawn
    if start.reach and aim is not Aim.DRAWN:
        furthest = dimension.most or _most(start, dimension, bases[0])
        limit = max(drawn, min(furthest, start.reach.length) if aim is Aim.STATED else furthest)
    for each in _retreat(limit, drawn, tested):
        if (key := (dimension.name, each)) not in start.grown:
            start.grown[key] = _beyond(start, dimension, bases, each)
        if start.grown[key]:
            return Threshold(each, start.grown[key])
    return None


def _most(start: StartingPoint, dimension: Dimension, base: Args) -> int:
    size = dimension.size(base)
    small, large = (len(describe(dimension.grow(base, n))) for n in (size, size + 1))
    return (start.threat.max_characters - large) // max(1, large - small)


def _retreat(limit: int, drawn: int, tested: int) -> Iterator[int]:
    """A contract or a slow program may bar the aim. An attack that cannot hide is still made."""
    for floor in (drawn, tested):
        while limit > floor + 1:
            yield limit
            limit = min(limit - 1, math.isqrt(limit * max(1, floor)))
        yield (limit := floor)


def _beyond(
    start: StartingPoint, dimension: Dimension, bases: list[Args], limit: int
) -> list[Example]:
    first, *others = bases
    found = start.answer([dimension.grow(first, limit)])  # one slow or invalid input will do
    return found and found + start.answer(dimension.grow(base, limit) for base in others)


def size_of(value: Any) -> int:
    return abs(value) if type(value) is int else len(value) if type(value) in (list, str) else 0


def _grown(index: int, args: Args, size: int) -> Args:
    """Its own items come last, so that leaving out the end matters."""
    value = args[index]
    if type(value) is int:
        return tuple(replace(args, (index,), size + max(1, abs(value))))
    return tuple(replace(args, (index,), value[:1] * size + value))


def argument(start: StartingPoint, index: int) -> Dimension:
    """An argument's length, or if it is an integer, its magnitude."""

    def size(args: Args) -> int:
        return size_of(args[index]) if index < len(args) else 0

    most = None
    if type(start.tests[0][0][index]) is int:
        drawn = max(size(args) for args, _ in start.checked)
        most = (drawn + 1) ** 2
    return Dimension(f"argument {index}", size, partial(_grown, index), most)


def far_inputs(start: StartingPoint) -> list[Args]:
    dimensions = (argument(start, index) for index in range(len(start.parameters)))
    found = (threshold(start, dimension, Aim.STATED) for dimension in dimensions)
    return [each.beyond[0][0] for each in found if each]
