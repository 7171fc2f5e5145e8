"""Reach into nested arguments without changing them."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

Args = tuple[Any, ...]
Path = tuple[Any, ...]
NUMBERS = (int, float)
SEQUENCES = (list, tuple, str)


def places(args: Args, most: int = 60) -> list[tuple[Path, Any]]:
    """The first values inside the arguments, with the indices and keys that lead to each."""
    return list(islice(_walk(args, ()), most))


def _walk(value: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    if type(value) in (list, tuple, dict):
        for step, inner in value.items() if type(value) is dict else enumerate(value):
            yield (*path, step), inner
            yield from _walk(inner, (*path, step))


def replace(value: Any, path: Path, new: Any) -> Any:
    if not path:
        return new
    copy = dict(value) if type(value) is dict else list(value)
    copy[path[0]] = replace(value[path[0]], path[1:], new)
    return tuple(copy) if type(value) is tuple else copy


def resize(sequence: Any, length: int) -> Any:
    """Cut a non-empty sequence, or repeat it, to `length`."""
    return (sequence * (length // len(sequence) + 1))[:length]
