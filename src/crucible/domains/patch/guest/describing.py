"""A value as text. Plain data is written from its contents, so no object can claim to equal it."""

from __future__ import annotations

import re
from typing import Any, Iterable

MAX_CHARACTERS = 2000
EQUALS_EVERYTHING = "<an object that equals everything>"
_MAX_ITEMS = 200
_MAX_DEPTH = 8
_OF_A_VALUE = ("__eq__", "__repr__")


def describe(value: Any) -> str:
    """What is not plain data stands in angle brackets."""
    text = re.sub(" at 0x[0-9a-f]+", "", _describe(value, _MAX_DEPTH))
    return text if len(text) <= MAX_CHARACTERS else f"<{text[:MAX_CHARACTERS]}>"


def _describe(value: Any, room: int) -> str:
    kind = type(value)

    def each(items: Iterable[Any]) -> list[str]:
        return [_describe(item, room - 1) for item in items]

    if value is None or kind is bool:
        return repr(value)
    if _equals_a_stranger(value):
        return EQUALS_EVERYTHING
    if issubclass(kind, float):
        return repr(float(format(float.__float__(value), ".10g")))
    for base in (int, str, bytes):
        if issubclass(kind, base):
            return base.__repr__(value)
    if not room or (issubclass(kind, (list, tuple, dict, set)) and len(value) > _MAX_ITEMS):
        return "<large>"
    if issubclass(kind, list):
        return f"[{', '.join(each(list.__iter__(value)))}]"
    if issubclass(kind, tuple):
        return f"({''.join(item + ', ' for item in each(tuple.__iter__(value))).rstrip()})"
    if issubclass(kind, dict):
        pairs = zip(each(dict.keys(value)), each(dict.values(value)))
        return "{" + ", ".join(sorted(f"{key}: {item}" for key, item in pairs)) + "}"
    if issubclass(kind, (set, frozenset)):
        return "{" + ", ".join(sorted(each(value))) + "}" if value else "set()"
    if not all(any(name in vars(base) for base in kind.__mro__[:-1]) for name in _OF_A_VALUE):
        return "<object>"
    return f"<{value!r}>"


def _equals_a_stranger(value: Any) -> bool:
    try:
        return type(value).__module__ != "builtins" and (value == object()) is True
    except Exception:
        return False
