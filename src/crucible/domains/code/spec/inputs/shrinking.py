"""Propose smaller inputs, so that a witness shows its fault and little else."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from crucible.domains.code.guest.trees import SEQUENCES, Args, replace
from crucible.domains.code.spec.inputs.shapes import members
from crucible.domains.code.spec.inputs.values import rebuild


def simpler(value: Any) -> Iterator[Any]:
    """Smaller values of the same type, boldest first."""
    kind = type(value)
    if kind is int and value:
        sign = 1 if value > 0 else -1
        steps = (abs(value) >> shift for shift in range(1, min(8, abs(value).bit_length())))
        yield from (0, sign, 2 * sign, -value, sign * (abs(value) // 10))
        yield from (value - sign * step for step in (*steps, 1))
    elif kind is float and value - value == 0:
        yield from (0.0, 1.0, -value, float(int(value)), round(value, 1), round(value / 2, 1))
    elif kind in (*SEQUENCES, set, frozenset, dict):
        items = list(value.items()) if kind is dict else members(value)
        build = "".join if kind is str else lambda parts: rebuild(kind, parts)
        width = len(items)
        while width and len(items) <= 16 * width:
            for start in range(0, len(items), width):
                yield build(items[:start] + items[start + width :])
            width = (width + 1) // 2 if width > 1 else 0
        for at, item in enumerate(items[:8] if kind is not str else ()):
            for new in islice(simpler(item[1] if kind is dict else item), 8):
                entry: Any = (item[0], new) if kind is dict else new
                yield build([*items[:at], entry, *items[at + 1 :]])


def simpler_args(args: Args) -> Iterator[Args]:
    for index, value in enumerate(args):
        yield from (replace(args, (index,), new) for new in simpler(value))
    if sum(type(a) in SEQUENCES for a in args) > 1:  # lengths may be tied to one another
        for part in (slice(1, None), slice(-1), slice(None, None, 2)):
            yield tuple(a[part] if type(a) in SEQUENCES else a for a in args)
