"""Regularities that a task's examples may all share, and how much it means to break one.

A few examples share many by chance. So a trait weighs more the more examples show it, and most
where the task's text states it.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from itertools import pairwise
from typing import Any, NamedTuple


class Standing(IntEnum):
    """How likely it is that the task allows an input."""

    VALID = 0
    DOUBTFUL = 1
    UNLIKELY = 2
    MALFORMED = 3


NEVER = 10**9
Test = Callable[..., object]
Rule = tuple[Test, Standing]
"""A trait that a task's examples share, and the standing of an input that breaks it."""


class Trait(NamedTuple):
    test: Test
    needs: tuple[int, ...]
    """The examples that it takes for a breach to be doubtful, unlikely and malformed."""
    words: str = ""
    """A pattern by which a text states it."""
    telling: Test | None = None
    """Which examples could have broken it. By default, all."""


def holds(test: Test, *values: Any) -> bool:
    try:
        return bool(test(*values))
    except (TypeError, ValueError, ArithmeticError, LookupError):
        return False


def rules(traits: Iterable[Trait], examples: Sequence[tuple[Any, ...]], text: str) -> list[Rule]:
    found = []
    distinct = list({repr(each): each for each in examples}.values())
    for test, needs, words, telling in traits:
        if distinct and all(holds(test, *each) for each in distinct):
            count = sum(not telling or holds(telling, *each) for each in distinct)
            stated = count and words and re.search(words, text, re.I)
            standing = Standing.MALFORMED if stated else Standing(sum(count >= n for n in needs))
            found.append((test, standing))
    return sorted((rule for rule in found if rule[1]), key=lambda rule: -rule[1])


def worst(found: Iterable[Rule], *values: Any) -> Standing:
    """The rules come worst first."""
    return next((standing for test, standing in found if not holds(test, *values)), Standing.VALID)


def _balanced(text: str) -> bool:
    for opening, closing in ("()", "[]", "{}", "<>"):
        depth = 0
        for character in text if opening in text or closing in text else ():
            depth += (character == opening) - (character == closing)
            if depth < 0:
                return False
        if depth:
            return False
    return True


def _ascending(items: Any) -> bool:
    return all(a <= b for a, b in pairwise(items))


def _counts_from_one(items: Any) -> bool:
    flat = [x for item in items for x in (item if type(item) is list else [item])]
    return len(flat) > 2 and sorted(flat) == list(range(1, len(flat) + 1))


def _has_small_factor(n: int) -> bool:
    return any(n % d == 0 for d in range(2, min(n, 100)))


def _long(items: Any) -> bool:
    return len(set(map(repr, items))) > 2


def _has_rows(items: Any) -> bool:
    return len(items) > 1 and all(type(row) in (list, tuple) for row in items)


def _integers(value: Any) -> list[int]:
    if type(value) in (list, tuple):
        return [number for item in value for number in _integers(item)]
    return [value] if type(value) is int else []


def _index_into(indices: Any, items: Any) -> bool:
    return type(indices) is list and all(0 <= at < len(items) for at in _integers(indices))


_POSITIVE = r"(?<!only )\bpositive (integer|number|int|float)|natural number|greater than (0|zero)"
_NOT_NEGATIVE = rf"{_POSITIVE}|non-?negative|>= ?0|\b[01] ?(<=?|≤) ?[a-z]"
_FINITE = Trait(lambda n: n - n == 0, (0, 0, 0))
ARGUMENT = [
    _FINITE,
    Trait(lambda n: n >= 0, (0, 2), _NOT_NEGATIVE),
    Trait(lambda n: n <= 0, (3,)),
    Trait(lambda n: n != 0, (0,), rf"{_POSITIVE}|non-?zero|\b1 ?(<=|≤) ?[a-z]"),
    Trait(lambda n: n != 1, (4,), r"> ?1\b|greater than (1|one)\b"),
    Trait(lambda n: n <= 1, (3, 6)),
    Trait(lambda n: n % 2 == 0, (6, 10)),
    Trait(lambda n: n % 2 == 1, (6, 10)),
    Trait(_has_small_factor, (8,), "not a prime|composite"),
]
"""Of a number that is a whole argument."""
ITEM = [
    _FINITE,
    Trait(lambda n: n >= 0, (0,), _NOT_NEGATIVE),
    Trait(lambda n: n != 0, (5,), rf"{_POSITIVE}|non-?zero"),
    Trait(lambda n: n <= 1, (3, 6)),
]
LENGTH = [
    Trait(len, (0,), r"non-?empty|not (be )?empty|at least (one|1|two|2)\b"),
    Trait(lambda items: len(items) != 1, (2,), r"at least (two|2)\b"),
]
TEXT = [
    Trait(_balanced, (1, 2), "balanced|well.formed|nested", lambda s: re.search("[][(){}<>]", s)),
    Trait(lambda s: s == s.strip(" ,"), (0, 5)),
    Trait(lambda s: "  " not in s, (0, 5), "single spaces?"),
    Trait(lambda s: all(len(word) == 1 for word in s.split()), (2, 3), "", lambda s: " " in s),
    Trait(lambda s: not re.search(r"(?<![\d.,])0\d", s), (1, 4), "", lambda s: re.search(r"\d", s)),
]
COLLECTION = [
    Trait(_ascending, (2, 4), "sorted|ascending|increasing|non-?decreasing", _long),
    Trait(lambda pair: len(pair) == 2 and pair[0] <= pair[1], (2, 4), "start|interval|range"),
    Trait(lambda items: _ascending(items[::-1]), (2, 4), "descending|decreasing", _long),
    Trait(
        lambda items: len(set(items)) == len(items), (6,), "unique|distinct|no duplicates", _long
    ),
    Trait(_counts_from_one, (2, 3), "permutation|exactly once"),
    Trait(
        lambda rows: not _has_rows(rows) or len(set(map(len, rows))) == 1,
        (1, 1, 4),
        "matrix|grid",
        _has_rows,
    ),
    Trait(
        lambda rows: all(len(row) == len(rows) for row in rows), (2, 3), "square|n ?x ?n", _has_rows
    ),
    Trait(lambda items: len(set(map(type, items))) <= 1, (1, 3), "", _long),
]
PAIR = [
    Trait(lambda a, b: len(a) == len(b), (2, 3, 5), "(same|equal) (length|size)"),
    Trait(lambda a, b: len(a) == len(b) + 1, (2, 3, 5)),
    Trait(lambda a, b: type(a) in (int, float) and a <= b, (4, 8)),
    Trait(lambda a, b: type(a) in (int, float) and a != b, (8,), "distinct|different"),
    Trait(lambda a, b: a <= len(b), (3, 6), r"(<=|≤) ?len"),
    Trait(lambda a, b: a < len(b), (3, 6), r"< ?len|index"),
    Trait(lambda a, b: a == len(b), (2, 2, 3)),
    Trait(lambda a, b: a in b, (2, 6)),
    Trait(_index_into, (1, 3), r"< ?len|ind(ex|ices)", lambda a, b: _integers(a)),
]
"""Tried on each ordered pair of arguments."""
