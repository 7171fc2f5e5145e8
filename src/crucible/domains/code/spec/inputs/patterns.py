"""Draw texts from regular expressions: those in a program's code, and those of known formats."""

import re
import string
import warnings
from collections.abc import Iterator
from functools import lru_cache
from importlib import import_module
from random import Random
from typing import Any

_parser = import_module("re._parser")
_CATEGORIES = {"DIGIT": string.digits, "SPACE": " \t\n\r", "WORD": "abzAZ019_"}
_PRINTABLE = string.printable[:95]
_SIGNS = re.compile(r"\\[dswbDSW.]|\[.+\]|[.)\]][*+?]|\{\d|\(\?")
MAX_LENGTH = 400


@lru_cache(maxsize=1024)
def read_pattern(text: str) -> Any:
    """Its parse, if it looks like a regular expression and is one."""
    if not _SIGNS.search(text):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return _parser.parse(text)
    except (re.error, RecursionError, OverflowError):
        return None


def draw(pattern: Any, rng: Random) -> str:
    """Look-arounds and back-references are left out, so it may only come near to a match."""
    drawn = []
    for piece in _pieces(pattern, rng):
        drawn.append(piece)
        if len(drawn) == MAX_LENGTH:
            break
    return "".join(drawn)


def _pieces(pattern: Any, rng: Random) -> Iterator[str]:
    for operation, value in pattern:
        match str(operation):
            case "LITERAL":
                yield chr(value)
            case "ANY" | "NOT_LITERAL":
                yield rng.choice(_PRINTABLE)
            case "IN":
                yield _one_of(value, rng)
            case "BRANCH":
                yield from _pieces(rng.choice(value[1]), rng)
            case "SUBPATTERN":
                yield from _pieces(value[-1], rng)
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                least, most, inner = value
                for _ in range(min(most, MAX_LENGTH, least + rng.choice((0, 0, 1, 1, 2, 3, 5)))):
                    yield "".join(_pieces(inner, rng))[:MAX_LENGTH] if least < 20 else "0"


def _one_of(members: Any, rng: Random) -> str:
    operation, value = rng.choice(members)
    match "NEGATE" if str(members[0][0]) == "NEGATE" else str(operation):
        case "LITERAL":
            return chr(value)
        case "RANGE":
            return chr(rng.choice((*value, rng.randint(*value), rng.randint(*value))))
        case "CATEGORY":
            return rng.choice(_CATEGORIES.get(str(value).removeprefix("CATEGORY_"), _PRINTABLE))
    return rng.choice(_PRINTABLE)
