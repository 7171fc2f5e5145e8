"""Plain data as Python source text: the only form in which a value leaves the sandbox.

The text is built from a value's contents, never by its own methods, so an object that claims to
equal everything arrives as an `Opaque` that equals nothing.
"""

import ast
import json
import math
import re
from collections import deque
from collections.abc import Callable, Iterator, MappingView
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from typing import Any

from crucible.domains.code.guest.objects import contents_of

MAX_CHARACTERS = 500_000
_ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes, Decimal, Fraction})
_LISTS_OF_NUMBERS = re.compile(r"[][0-9., e+-]+")
_NUMBERS = {"nan": math.nan, "inf": math.inf}
NAMES = {**_NUMBERS, "Decimal": Decimal, "Fraction": Fraction, "deque": deque}
"""That a description may use, beyond the built-in ones."""


class Opaque:
    """Stands for a value that is not plain data."""

    def __init__(self, kind: str, truth: bool) -> None:
        self.kind = str(kind)
        self.truth = bool(truth)

    def __bool__(self) -> bool:
        return self.truth


class Yielded(tuple[Any, ...]):
    """What an iterator produced."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Yielded) and super().__eq__(other)

    __hash__ = tuple.__hash__


class Object(tuple[Any, ...]):
    """The kind and the contents of a value that can be compared, but not made again."""


class Raised(str):
    """An exception that the task expects, by its class's name, as an answer."""


class Described(str):
    """A value's description, taken before later code could change the value."""


def describe(value: Any) -> str:
    kind = type(value)
    if kind in _ATOMS or (kind in (list, tuple) and _ATOMS.issuperset(map(type, value))):
        return repr(value)
    if kind is Described:
        return str(value)
    if kind is Raised:
        return f"Raised({str(value)!r})"
    if kind is Object:
        return f"Object({_join(iter(value))})"
    if issubclass(kind, list):
        return f"[{_join(list.__iter__(value))}]"
    if kind is Yielded or issubclass(kind, Iterator | MappingView | range):
        return f"iter([{_join(islice(value, MAX_CHARACTERS))}])"
    if issubclass(kind, tuple):
        comma = "," if tuple.__len__(value) == 1 else ""
        return f"({_join(tuple.__iter__(value))}{comma})"
    if issubclass(kind, dict):
        return "{" + ", ".join(f"{describe(k)}: {describe(v)}" for k, v in dict.items(value)) + "}"
    if issubclass(kind, set | frozenset):
        members = "{" + ", ".join(sorted(map(describe, value))) + "}" if value else ""
        return f"frozenset({members})" if issubclass(kind, frozenset) else members or "set()"
    if issubclass(kind, deque):
        return f"deque([{_join(iter(value))}])"
    for base in (int, float, str, bytes):
        if issubclass(kind, base):
            return base.__repr__(value)
    if kind is bytearray:
        return repr(bytes(value))
    if kind.__module__ == "numpy" and hasattr(value, "tolist"):
        return describe(value.tolist())
    if contents := contents_of(value):
        return f"Object({_join(iter(contents))})"
    return f"Opaque({str(kind.__name__)!r}, {bool(value)})"


def _join(values: Iterator[Any]) -> str:
    return ", ".join(map(describe, values))


_BUILDERS: dict[str, Callable[..., Any]] = {
    "set": set,
    "frozenset": frozenset,
    "deque": deque,
    "iter": Yielded,
    "Decimal": Decimal,
    "Fraction": lambda top, bottom: Fraction(top, bottom),
    "Opaque": Opaque,
    "Object": lambda *contents: Object(contents),
    "Raised": Raised,
}


def parse(text: str, most: int = MAX_CHARACTERS) -> Any:
    """The value that `describe` wrote. The text is untrusted: nothing in it is ever run."""
    if len(text) <= most:
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
            if _LISTS_OF_NUMBERS.fullmatch(text):  # the longest answers; JSON reads them faster
                with suppress(ValueError):
                    return json.loads(text)
            return parse_node(ast.parse(text, mode="eval").body)
    return Opaque("unreadable", False)


def parse_node(node: ast.expr) -> Any:
    try:
        return _build(node)
    except (ValueError, TypeError, ArithmeticError, RecursionError):
        return Opaque("unreadable", False)


def _build(node: ast.expr | None) -> Any:
    match node:
        case ast.Constant(value):
            return value
        case ast.List(items):
            return list(map(_build, items))
        case ast.Tuple(items):
            return tuple(map(_build, items))
        case ast.Set(items):
            return set(map(_build, items))
        case ast.Dict(keys, values):
            return dict(zip(map(_build, keys), map(_build, values), strict=True))
        case ast.Name(name) if name in _NUMBERS:
            return _NUMBERS[name]
        case ast.UnaryOp(ast.USub(), operand):
            return -_build(operand)
        case ast.BinOp(real, ast.Add() | ast.Sub() as sign, ast.Constant(complex() as imaginary)):
            return _build(real) + (imaginary if isinstance(sign, ast.Add) else -imaginary)
        case ast.Call(ast.Name(name), arguments, []) if name in _BUILDERS:
            return _BUILDERS[name](*map(_build, arguments))
    raise ValueError("not plain data")


def is_plain(text: str) -> bool:
    """Whether the value can be made again from its description."""
    return is_comparable(text) and not _holds("Object", text)


def is_comparable(text: str) -> bool:
    return not _holds("Opaque", text)


def _holds(name: str, text: str) -> bool:
    return f"{name}(" in text and any(
        isinstance(node, ast.Name) and node.id == name for node in ast.walk(ast.parse(text))
    )
