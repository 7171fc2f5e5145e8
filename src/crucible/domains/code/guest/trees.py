"""Reach into nested arguments without changing them."""

from collections.abc import Iterator
from typing import Any

Args = tuple[Any, ...]
Path = tuple[Any, ...]
SEQUENCES = (list, tuple, str)


def places(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Every value inside `value`, with the indices and keys that lead to it."""
    if type(value) in (list, tuple, dict):
        for step, inner in value.items() if type(value) is dict else enumerate(value):
            yield (*path, step), inner
            yield from places(inner, (*path, step))


def replace(value: Any, path: Path, new: Any) -> Any:
    if not path:
        return new
    copy = dict(value) if type(value) is dict else list(value)
    copy[path[0]] = replace(value[path[0]], path[1:], new)
    return tuple(copy) if type(value) is tuple else copy


def resize(sequence: Any, length: int) -> Any:
    """Cut a non-empty sequence, or repeat it, to `length`."""
    return (sequence * (length // len(sequence) + 1))[:length]
