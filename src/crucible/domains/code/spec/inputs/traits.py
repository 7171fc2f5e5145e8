"""Regularities that a task's examples may all share, and that its inputs then probably must.

A trait that holds by coincidence only sends a disagreement to review instead of failing it, so
the lists lean toward too many.
"""

import re
from collections.abc import Callable
from itertools import pairwise
from typing import Any

Trait = Callable[..., object]


def holds(trait: Trait, *values: Any) -> bool:
    try:
        return bool(trait(*values))
    except (TypeError, ValueError, ArithmeticError, LookupError):
        return False


def _balanced(text: str) -> bool:
    for opening, closing in ("()", "[]", "{}", "<>"):
        depth = 0
        for character in text:
            depth += (character == opening) - (character == closing)
            if depth < 0:
                return False
        if depth:
            return False
    return True


def _ascending(items: Any) -> bool:
    return all(a <= b for a, b in pairwise(items))


def _unique(items: Any) -> bool:
    return len(set(items)) == len(items)


def _counts_from_one(items: Any) -> bool:
    flat = [x for item in items for x in (item if type(item) is list else [item])]
    return len(flat) > 2 and sorted(flat) == list(range(1, len(flat) + 1))


def _has_small_factor(n: int) -> bool:
    return any(n % d == 0 for d in range(2, min(n, 100)))


ARITHMETIC: list[Trait] = [_has_small_factor, lambda n: n % 2 == 0, lambda n: n % 2 == 1]
"""Any few numbers share one of these, so they count only where there are more."""
NUMBER: list[Trait] = [
    lambda n: n >= 0,
    lambda n: n <= 0,
    lambda n: n != 0,
    lambda n: n >= 1,
    lambda n: n >= 2,
    lambda n: n <= 1,
    lambda n: n - n == 0,  # finite
]
TEXT: list[Trait] = [
    _balanced,
    lambda s: s == s.lstrip(" ,"),
    lambda s: s == s.rstrip(" ,"),
    lambda s: "  " not in s,
    lambda s: not s or s.strip(),
    lambda s: all(len(word) == 1 for word in s.split()),
    lambda s: float(s.replace(",", ".")) is not None,
    lambda s: not re.search(r"(?<![\d.,])0", s),
]
COLLECTION: list[Trait] = [
    _ascending,
    _unique,
    _counts_from_one,
    lambda items: _ascending(items[::-1]),
    lambda items: len({len(row) for row in items if type(row) is not str}) <= 1,
    lambda items: all(len(row) == len(items) for row in items),
    lambda items: len({type(item) for item in items}) <= 1,
]
PAIR: list[Trait] = [
    lambda a, b: len(a) == len(b),
    lambda a, b: len(a) == len(b) + 1,
    lambda a, b: type(a) in (int, float) and a <= b,
    lambda a, b: type(a) in (int, float) and a < b,
    lambda a, b: a <= len(b),
    lambda a, b: a < len(b),
    lambda a, b: a == len(b),
    lambda a, b: a in b,
]
"""Tried on each ordered pair of arguments."""
