"""A task's inputs as its examples show them: what lies inside, and what is unusually large."""

from collections.abc import Sequence
from functools import cached_property
from itertools import permutations
from typing import Any

from crucible.domains.code.guest.trees import NUMBERS, Args
from crucible.domains.code.spec.inputs import traits
from crucible.domains.code.spec.inputs.shapes import COLLECTIONS, Shape
from crucible.domains.code.spec.inputs.traits import Rule, Standing

ORDINARY = 10
"""A number or a size this small is ordinary even if every example is smaller."""


def measure(value: Any) -> tuple[float, int]:
    """The largest number in a value, and how many items and characters it has."""
    kind = type(value)
    if kind in NUMBERS:
        return abs(value), 0
    if kind is str:
        return 0, len(value)
    if kind not in COLLECTIONS or not value:
        return 0, 0
    try:
        return max(map(abs, value.values() if kind is dict else value)), len(value)
    except TypeError:
        parts = value.items() if kind is dict else value
        magnitudes, sizes = zip(*map(measure, parts), strict=True)
        return max(magnitudes), len(value) + sum(sizes)


def _largest(values: list[Any]) -> tuple[float, int]:
    magnitudes, sizes = zip(*map(measure, values), strict=True)
    finite = (magnitude for magnitude in magnitudes if magnitude - magnitude == 0)
    return max(ORDINARY, *finite, 0), max(ORDINARY, *sizes)


class InputDomain:
    def __init__(self, examples: Sequence[Args], prompt: str = "", *, strict: bool = False) -> None:
        self.examples = list(examples)
        self.shapes = [
            Shape((args[i] for args in examples if i < len(args)), prompt, strict=strict)
            for i in range(max(map(len, examples), default=0))
        ]
        self._prompt = prompt
        self._arities = set(map(len, examples))
        self._envelope = [_largest(shape.values) for shape in self.shapes]

    @cached_property
    def _pair_rules(self) -> dict[tuple[int, int], list[Rule]]:
        found = {
            (i, j): traits.rules(traits.PAIR, [(a[i], a[j]) for a in self.examples], self._prompt)
            for i, j in permutations(range(min(self._arities, default=0)), 2)
        }
        return {pair: rules for pair, rules in found.items() if rules}

    def standing(self, args: Args) -> Standing:
        if len(args) not in self._arities:
            return Standing.MALFORMED
        pairs = (
            traits.worst(rules, args[i], args[j]) for (i, j), rules in self._pair_rules.items()
        )
        return max((*map(Shape.standing, self.shapes, args), *pairs), default=Standing.VALID)

    def knows_types(self, args: Args) -> bool:
        return all(map(Shape.knows_types, self.shapes, args))

    def excess(self, args: Args) -> tuple[int | None, float]:
        """Along which axis the input most outgrows the examples, and by what factor.

        Each argument has two axes, magnitude and size. An ordinary input has None, and a
        factor of at most 1.
        """
        axis = 0
        factor = 0.0
        for index, (value, usual) in enumerate(zip(args, self._envelope, strict=False)):
            magnitude, size = measure(value)
            ratio = min(magnitude, 1e300) / min(usual[0], 1e300)
            if ratio > factor:
                axis = 2 * index
                factor = ratio
            if size > usual[1] * factor:
                axis = 2 * index + 1
                factor = size / usual[1]
        return (axis if factor > 1 else None), factor
