"""What the values at one place in a task's arguments look like, learned from its examples."""

import re
import string
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from crucible.domains.code.guest.trees import NUMBERS
from crucible.domains.code.spec.inputs import traits

COLLECTIONS = (list, tuple, set, frozenset, dict)
_CLASSES = (string.ascii_lowercase, string.ascii_uppercase, string.digits)


def members(collection: Any) -> list[Any]:
    """Items in an order that does not depend on this process's string hashes."""
    if type(collection) in (set, frozenset):
        return sorted(collection, key=repr)
    return list(collection.values() if type(collection) is dict else collection)


def skeleton(text: str) -> str:
    return re.sub(r"\d+", "9", text)


class Shape:
    """`limits` are upper bounds that the prompt states. A `strict` shape was learned from so
    many values that it also trusts their ranges."""

    def __init__(
        self, values: Iterable[Any], limits: tuple[float, ...] = (), *, strict: bool = False
    ) -> None:
        self.values = list(values)
        self._limits = limits
        self._strict = strict
        self.kinds = list(dict.fromkeys(map(type, self.values)))
        self.numbers = [v for v in self.values if type(v) in NUMBERS]
        self.texts = [v for v in self.values if type(v) is str]
        self.collections = [v for v in self.values if type(v) in COLLECTIONS]
        self.lengths = [len(v) for v in (*self.texts, *self.collections)]
        self.characters = sorted(set("".join(self.texts)))

    def _inner(self, values: Iterable[Any]) -> "Shape":
        return Shape(values, self._limits, strict=self._strict)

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
        return min((n for n in self._limits if n >= largest), default=float("inf"))

    @cached_property
    def _number_traits(self) -> list[traits.Trait]:
        many = len(set(self.numbers)) > 3
        found = _shared(traits.NUMBER + (traits.ARITHMETIC if many else []), self.numbers)
        if self._strict and self.numbers:
            low, high = min(self.numbers), max(self.numbers)
            found.append(lambda n: low <= n <= high)
        return [*found, lambda n: abs(n) <= self.ceiling]

    @cached_property
    def _length_traits(self) -> list[traits.Trait]:
        low, high = min(self.lengths), max(self.lengths)
        if self._strict or (low == high and len(self.lengths) > 2):
            return [lambda value: low <= len(value) <= high]
        longest = self._stated_limit(high)
        return [lambda value: min(low, 2) <= len(value) <= longest]

    @cached_property
    def _text_traits(self) -> list[traits.Trait]:
        found = [*_shared(traits.TEXT, self.texts), set(self.alphabet).issuperset]
        vocabulary = set(self.words)
        skeletons = set(map(skeleton, self.texts))
        if len(self.words) >= 2.5 * len(vocabulary) and any(len(word) > 1 for word in vocabulary):
            found.append(lambda text: vocabulary.issuperset(text.split()))
        if len(self.texts) >= 3 * len(skeletons):
            found.append(lambda text: skeleton(text) in skeletons)
        return found + self._length_traits

    @cached_property
    def _collection_traits(self) -> list[traits.Trait]:
        return _shared(traits.COLLECTION, self.collections) + self._length_traits

    def fits(self, value: Any) -> bool:
        kind = type(value)
        if kind not in self.kinds:
            return False
        if self._strict and self._choices is not None:
            return repr(value) in self._choices
        if kind in NUMBERS:
            return all(traits.holds(trait, value) for trait in self._number_traits)
        if kind is str:
            return all(traits.holds(trait, value) for trait in self._text_traits)
        if kind not in COLLECTIONS:
            return kind is bool or value in self.values
        if kind is dict and self.fields:
            known = any(
                value.keys() == other.keys() for other in self.collections if type(other) is dict
            )
            return known and all(self.fields[key].fits(value[key]) for key in value)
        return (
            all(traits.holds(trait, value) for trait in self._collection_traits)
            and all(self.at(i).fits(item) for i, item in enumerate(members(value)))
            and (kind is not dict or all(map(self.key.fits, value)))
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


def _shared(candidates: list[traits.Trait], values: list[Any]) -> list[traits.Trait]:
    return [trait for trait in candidates if all(traits.holds(trait, value) for value in values)]
