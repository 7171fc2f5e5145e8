"""JSON has no tuples, sets, complex numbers or integer keys: take them from a task's examples."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from crucible.domains.code.guest.trees import Args

_SEQUENCES = (list, tuple, set, frozenset)
_NUMBERS = (int, float, complex)


class JsonTypes:
    def __init__(self, examples: Sequence[Args]) -> None:
        self._places = [
            _Place(args[i] for args in examples if i < len(args))
            for i in range(max(map(len, examples), default=0))
        ]

    def conform(self, args: Sequence[Any]) -> Args:
        """The arguments, each with the type that the examples have in its place."""
        return (*map(_Place.argument, self._places, args), *args[len(self._places) :])


class _Place:
    """The values that the examples hold at one place in an argument."""

    def __init__(self, values: Iterable[Any]) -> None:
        self._values = list(values)
        self._kinds = set(map(type, self._values))
        self._sequence = next((kind for kind in _SEQUENCES if kind in self._kinds), None)

    @cached_property
    def _items(self) -> "_Place":
        groups = (v.values() if type(v) is dict else v for v in self._of(dict, *_SEQUENCES))
        return _Place(item for group in groups for item in group)

    @cached_property
    def _columns(self) -> "list[_Place]":
        """One for each position, if the values are records such as ("name", [3])."""
        rows = self._of(list, tuple)
        layouts = {tuple(map(type, row)) for row in rows}
        if len(layouts) != 1 or len(set(layouts.pop())) < 2:
            return []
        return list(map(_Place, zip(*rows, strict=True)))

    @cached_property
    def _is_tree(self) -> bool:
        """Its sequences hold both leaves and their own kind, and so may nest to any depth."""
        kinds = self._items._kinds
        return len(kinds) > 1 and kinds & {dict, *_SEQUENCES} == {self._sequence}

    @cached_property
    def _has_integer_keys(self) -> bool:
        return {type(key) for value in self._of(dict) for key in value} == {int}

    def _of(self, *kinds: type) -> list[Any]:
        return [value for value in self._values if type(value) in kinds]

    def argument(self, value: Any) -> Any:
        if type(value) is str and self._kinds <= set(_NUMBERS):
            for number in _NUMBERS:
                with suppress(ValueError):
                    return number(value)
        return self._conform(value)

    def _conform(self, value: Any) -> Any:
        if type(value) is dict:
            numeric = self._has_integer_keys and all(re.fullmatch(r"-?\d+", str(k)) for k in value)
            return {int(k) if numeric else k: self._items._conform(v) for k, v in value.items()}
        if type(value) is not list:
            return value
        items = [self._at(index)._conform(item) for index, item in enumerate(value)]
        try:
            return (self._sequence or list)(items)
        except TypeError:
            return items

    def _at(self, index: int) -> "_Place":
        if self._is_tree:
            return self
        return self._columns[index] if index < len(self._columns) else self._items
