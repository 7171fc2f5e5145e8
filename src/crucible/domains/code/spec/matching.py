"""Whether two answers are the same, as loosely as the task's own tests take that."""

import cmath
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from typing import Any

from crucible.domains.code.common.cases import CallResult, Case
from crucible.domains.code.guest.literals import Object, Raised, Yielded, describe
from crucible.domains.code.spec.inputs.domain import measure
from crucible.domains.code.spec.process import Outline
from crucible.domains.code.spec.task import SealedTask

RELATIVE_TOLERANCE = 1e-7
ABSOLUTE_TOLERANCE = 1e-9
_NUMBERS = (int, float, complex, Decimal, Fraction)
PRINTED_TOLERANCE = 1e-6
_ORDERED = (list, tuple, deque, Yielded, Object)


class Matcher:
    def __init__(self, outline: Outline, task: SealedTask) -> None:
        self._printed = task.public.reads_stdin
        self._like_json = bool(task.public.cases or task.hidden_cases) and not task.script
        self._wrapper = outline.wrapper
        self._tolerance = outline.tolerance
        relative = (outline.relative_tolerance, min(outline.tolerance, 1e-3))
        self._relative = max(RELATIVE_TOLERANCE, *relative)
        self._exact_integers = outline.has_reference and not (outline.uses_floats or any(relative))

    def same(self, case: Case, first: CallResult, second: CallResult) -> bool:
        if first == second:
            return True
        if not first.returned or not second.returned:
            return False
        if self._printed:
            return _same_output(first.value, second.value, self._tolerance or PRINTED_TOLERANCE)
        if first.text.isdigit() and second.text.isdigit() and self._wrapper != "bool":
            return False
        # Rounding error grows with the inputs, even where the answer is near zero.
        noise = 1e-13 * min(measure(case.args)[0], 1e15)
        absolute = max(ABSOLUTE_TOLERANCE, self._tolerance, noise)

        def near(a: Any, b: Any) -> bool:
            exact = self._exact_integers and int in (type(a), type(b))
            if exact and abs(Fraction(a) - Fraction(b)) > 0.5:
                return False
            return cmath.isclose(a, b, rel_tol=self._relative, abs_tol=absolute)

        try:
            return _close(self._wrap(first.value), self._wrap(second.value), near)
        except (ArithmeticError, TypeError, ValueError, RecursionError):
            return False

    def _wrap(self, value: Any) -> Any:
        if self._like_json:
            value = _as_json(value)
        if self._wrapper == "bool" and type(value) is not Raised:
            return bool(value)
        if not self._wrapper or type(value) not in (*_ORDERED, set, frozenset, str, dict):
            return value
        if self._wrapper in ("list", "tuple"):
            return list(value)
        items = {describe(v): v for v in value}.values() if self._wrapper.endswith("set") else value
        try:
            return sorted(items)
        except TypeError:
            return sorted(items, key=describe)


def _as_json(value: Any) -> Any:
    return list(map(_as_json, value)) if type(value) in (list, tuple) else value


def _same_output(first: Any, second: Any, tolerance: float) -> bool:
    """Word by word, as judges compare. Only a number with a fraction may be near enough."""
    if type(first) is not str or type(second) is not str:
        return False
    ours = first.split()
    theirs = second.split()

    def near(a: str, b: str) -> bool:
        with suppress(ValueError):
            inexact = any(mark in a + b for mark in ".eE")
            return inexact and cmath.isclose(
                float(a), float(b), rel_tol=tolerance, abs_tol=tolerance
            )
        return False

    return len(ours) == len(theirs) and all(
        a == b or near(a, b) for a, b in zip(ours, theirs, strict=True)
    )


def _close(a: Any, b: Any, near: Callable[[Any, Any], bool]) -> bool:
    if Raised in (type(a), type(b)):
        return type(a) is type(b) and a == b
    if a == b:
        return True
    if type(a) in _NUMBERS and type(b) in _NUMBERS:
        inexact = {type(a), type(b)} & {float, complex}
        return bool(inexact) and ((a != a and b != b) or near(a, b))
    if type(a) is not type(b):
        return False
    if type(a) is dict:
        return a.keys() == b.keys() and all(_close(a[key], b[key], near) for key in a)
    if type(a) not in _ORDERED or len(a) != len(b):
        return False
    return all(_close(x, y, near) for x, y in zip(a, b, strict=True))
