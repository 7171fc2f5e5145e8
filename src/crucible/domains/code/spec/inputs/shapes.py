"""What the values at one place in a task's arguments look like, learned from its examples."""

import math
import string
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from crucible.domains.code.guest.trees import NUMBERS
from crucible.domains.code.spec.inputs import traits
from crucible.domains.code.spec.inputs.grammar import Grammar
from crucible.domains.code.spec.inputs.traits import Rule, Standing, Trait
from crucible.domains.code.spec.wording import stated_limits

COLLECTIONS = (list, tuple, set, frozenset, dict)
_CLASSES = (string.ascii_lowercase, string.ascii_uppercase, string.digits)


def members(collection: Any) -> list[Any]:
    """Items in an order that does not depend on this process's string hashes."""
    if type(collection) in (set, frozenset):
        return sorted(collection, key=repr)
    return list(collection.values() if type(collection) is dict else collection)


class Shape:
    """A `strict` shape was learned from so many values that it also trusts their ranges."""

    def __init__(
        self,
        values: Iterable[Any],
        prompt: str = "",
        *,
        strict: bool = False,
        is_item: bool = False,
    ) -> None:
        self.values = list(values)
        self._prompt = prompt
        self._is_item = is_item
        self._strict = strict
        self.kinds = list(dict.fromkeys(map(type, self.values)))
        self.numbers = [v for v in self.values if type(v) in NUMBERS]
        self.texts = [v for v in self.values if type(v) is str]
        self.collections = [v for v in self.values if type(v) in COLLECTIONS]
        self.lengths = [len(v) for v in (*self.texts, *self.collections)]
        self.characters = sorted(set("".join(self.texts)))

    def _inner(self, values: Iterable[Any]) -> "Shape":
        return Shape(values, self._prompt, strict=self._strict, is_item=True)

    @cached_property
    def item(self) -> "Shape":
        return self._inner(item for collection in self.collections for item in members(collection))

    @cached_property
    def key(self) -> "Shape":
        return self._inner(key for c in self.collections if type(c) is dict for key in c)

    @cached_property
    def slots(self) -> "list[Shape]":
        """One shape for each position, if the values are records such as ("name", 3)."""
        rows = [c for c in self.collections if type(c) in (list, tuple)]
        layouts = {tuple(map(type, row)) for row in rows}
        if len(layouts) != 1 or len(set(layouts.pop())) < 2 or len(self.values) < 2:
            return []
        return [self._inner(column) for column in zip(*rows, strict=True)]

    @cached_property
    def fields(self) -> "dict[Any, Shape]":
        """One shape for each key, if the values are records such as {"user": "a", "cents": 5}."""
        records = [c for c in self.collections if type(c) is dict and c]
        keys = [key for record in records for key in record]
        if not keys or not all(type(key) is str and key.isidentifier() for key in keys):
            return {}
        shapes = {
            key: self._inner(r[key] for r in records if key in r) for key in dict.fromkeys(keys)
        }
        recurring = len(keys) >= 2 * len(shapes) and all(len(key) > 1 for key in shapes)
        mixed = len({shape.layout for shape in shapes.values()}) > 1
        same_keys = len({tuple(record) for record in records}) == 1
        return shapes if recurring or (mixed and same_keys) else {}

    @cached_property
    def layout(self) -> frozenset[Any]:
        """Equal for shapes whose values could stand in for one another."""
        return frozenset((*self.kinds, self.item.layout) if self.collections else self.kinds)

    @property
    def mixed(self) -> bool:
        """The examples hold so many types that any other is to be expected too."""
        return len(self.kinds) > 2

    def at(self, index: int) -> "Shape":
        return self.slots[index] if index < len(self.slots) else self.item

    @cached_property
    def alphabet(self) -> str:
        """The characters seen, and all of a class (a to z) of which more than a few were."""
        seen = set(self.characters)
        if self._strict:
            return "".join(self.characters)
        whole = (kind for kind in _CLASSES if len(seen.intersection(kind)) > 2)
        hexadecimal = len(seen) > 8 and seen <= set(string.hexdigits) and seen - set(string.digits)
        return "".join(sorted(seen.union(*([string.digits] if hexadecimal else whole))))

    @cached_property
    def words(self) -> list[str]:
        return [word for text in self.texts for word in text.split()]

    @cached_property
    def ceiling(self) -> float:
        finite = [abs(n) for n in self.numbers if n - n == 0]
        return self._stated_limit(max(finite, default=0))

    def _stated_limit(self, largest: float) -> float:
        return min((n for n in stated_limits(self._prompt) if n >= largest), default=float("inf"))

    @cached_property
    def grammar(self) -> Grammar:
        return Grammar(self.texts, self._prompt, strict=self._strict)

    def _rules(self, found: list[Trait], values: list[Any]) -> list[Rule]:
        return traits.rules(found, [(value,) for value in values], self._prompt)

    @cached_property
    def _number_rules(self) -> list[Rule]:
        low, high = -math.inf, self.ceiling
        if self._strict:
            low, high = min(self.numbers), max(self.numbers)
        stated = (lambda n: low <= n <= high and abs(n) <= self.ceiling, Standing.MALFORMED)
        return [
            stated,
            *self._rules(traits.ITEM if self._is_item else traits.ARGUMENT, self.numbers),
        ]

    @cached_property
    def _length_rules(self) -> list[Rule]:
        low, high = min(self.lengths), max(self.lengths)
        longest = self._stated_limit(high)
        found: list[Rule] = [(lambda value: len(value) <= longest, Standing.UNLIKELY)]
        count = len(set(map(repr, (*self.texts, *self.collections))))
        if self._strict or (low == high and count > 2):
            standing = Standing.MALFORMED if self._strict or count > 4 else Standing.UNLIKELY
            found.insert(0, (lambda value: low <= len(value) <= high, standing))
        found += self._rules(traits.LENGTH, [*self.texts, *self.collections])
        return sorted(found, key=lambda rule: -rule[1])

    @cached_property
    def _collection_rules(self) -> list[Rule]:
        return self._rules(traits.COLLECTION, self.collections)

    def standing(self, value: Any) -> Standing:
        kind = type(value)
        if kind not in self.kinds:
            widened = kind is int and float in self.kinds
            return (
                Standing.DOUBTFUL if self.mixed or widened or not self.kinds else Standing.MALFORMED
            )
        if self._strict and self._choices is not None:
            return Standing.VALID if repr(value) in self._choices else Standing.MALFORMED
        if kind in NUMBERS:
            return traits.worst(self._number_rules, value)
        if kind is str:
            length = (
                Standing.VALID if self.grammar.format else traits.worst(self._length_rules, value)
            )
            return max(length, self.grammar.standing(value))
        if kind not in COLLECTIONS:
            return Standing.VALID if kind is bool or value in self.values else Standing.DOUBTFUL
        if kind is dict and self.fields:
            if not any(value.keys() == c.keys() for c in self.collections if type(c) is dict):
                return Standing.MALFORMED
            return max(
                (self.fields[key].standing(value[key]) for key in value), default=Standing.VALID
            )
        if self.slots and len(value) != len(self.slots):
            return Standing.MALFORMED
        return max(
            traits.worst(self._length_rules, value),
            traits.worst(self._collection_rules, value),
            *(self.at(index).standing(item) for index, item in enumerate(members(value))),
            *(map(self.key.standing, value) if kind is dict else ()),
        )

    @cached_property
    def _choices(self) -> set[str] | None:
        """The values themselves, if they repeat as those of a short list of choices would."""
        distinct = set(map(repr, self.values))
        return distinct if len(distinct) <= max(30, len(self.values) / 5) else None

    def knows_types(self, value: Any) -> bool:
        if type(value) not in self.kinds:
            return not self.kinds
        return type(value) not in COLLECTIONS or all(map(self.item.knows_types, members(value)))
