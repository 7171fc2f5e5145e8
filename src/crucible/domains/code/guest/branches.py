"""Find inputs that make a program's conditions go the way they have not gone yet.

Each comparison is rewritten to report its operands. The gap between them says how to change an
input. Everything here is only a hint: the spec decides whether an input is valid and what is right.
"""

import ast
import operator
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from random import Random
from types import CodeType
from typing import Any, NamedTuple

from crucible.domains.code.guest.calls import Clock, Packed, pack, unpack
from crucible.domains.code.guest.trees import SEQUENCES, Args, places, replace, resize

MAX_CONSTANTS = 200
MAX_LENGTH = 20_000
SURVEY_SECONDS, SEARCH_SECONDS = 0.004, 0.012
STEPS_PER_CONDITION = 3
HITS_WANTED = 6  # several, since the contract may reject some and others may be answered rightly

_PROBE = "_crucible_probe_"
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda left, right: left in right,
    ast.NotIn: lambda left, right: left not in right,
}
_NUMBERS = (int, float)


def constants_of(code: CodeType) -> list[Any]:
    """Numbers, short strings and tuples in compiled code, where `10**6 + 1` is already folded."""
    found, pending = {}, list(code.co_consts)
    for value in pending:
        if type(value) is CodeType:
            pending += value.co_consts
        elif type(value) is frozenset:
            pending += sorted(value, key=repr)
        elif type(value) in (int, float, str, tuple) and len(text := repr(value)) < 80:
            found[text] = value
        if type(value) is tuple:
            pending += value
    return list(found.values())[:MAX_CONSTANTS]


class Sighting(NamedTuple):
    distance: float
    args: Args
    left: Any
    right: Any


@dataclass(slots=True)
class Condition:
    test: Callable[[Any, Any], Any]
    modulus: int
    missing: set[bool] = field(default_factory=lambda: {True, False})
    sightings: list[Sighting] = field(default_factory=list)
    """Ever nearer misses."""
    latest: Sighting | None = None
    hits: int = 0
    steps: int = 0


class BranchSearch:
    def __init__(self, rng: Random) -> None:
        self.conditions: list[Condition] = []
        self.names = {_PROBE: self._probe}
        self._rng = rng
        self._packed: Packed = pack(())
        self._args: Args = ()
        self._surveying = True
        self._found: dict[Packed, Args] = {}

    def _probe(self, index: int, left: Any, right: Any) -> Any:
        condition = self.conditions[index]
        result = condition.test(left, right)
        if condition.missing and self._args:
            self._note(condition, bool(result), left, right)
        return result if condition.test is not _truth else left

    def _note(self, condition: Condition, result: bool, left: Any, right: Any) -> None:
        if result in condition.missing:
            if self._surveying or len(condition.missing) == 2:
                condition.missing.remove(result)
            elif self._packed not in self._found:
                self._found[self._packed] = self._args
                condition.hits += 1
                if condition.hits == HITS_WANTED:
                    condition.missing.clear()
                return
            else:
                return
        numeric = type(left) in _NUMBERS and type(right) in _NUMBERS
        sighting = Sighting(abs(left - right) if numeric else 1, self._args, left, right)
        condition.latest = condition.latest or sighting
        nearest = condition.sightings[-1] if condition.sightings else None
        if not nearest or sighting.distance < nearest.distance:
            condition.sightings.append(sighting)
        elif len(condition.sightings) < STEPS_PER_CONDITION and nearest.args is not self._args:
            condition.sightings.insert(0, sighting)

    def run(self, function: Callable[..., Any], inputs: list[Packed]) -> list[Args]:
        self._try_all(function, self._survey(inputs), SURVEY_SECONDS)
        self._surveying = False
        self._try_all(function, self._proposals(), SEARCH_SECONDS)
        return list(self._found.values())

    def _try_all(self, function: Callable[..., Any], inputs: Iterator[Args], budget: float) -> None:
        clock = Clock(0, budget)
        for index, self._args in enumerate(inputs):
            if clock.spent:
                break
            self._packed = pack(self._args)
            try:
                clock.call = index
                function(*unpack(self._packed))
                clock.call = -1
            except BaseException:
                clock.call = -1
        clock.stop()

    def _survey(self, inputs: list[Packed]) -> Iterator[Args]:
        for packed in inputs:
            if not any(condition.missing for condition in self.conditions):
                return
            yield unpack(packed)

    def _proposals(self) -> Iterator[Args]:
        # Conditions that a step reaches for the first time join in as soon as they are sighted.
        while waiting := [
            c
            for c in self.conditions
            if c.missing and c.sightings and c.steps < STEPS_PER_CONDITION
        ]:
            condition = min(waiting, key=lambda c: c.steps)
            condition.steps += 1
            with suppress(ArithmeticError, ValueError, TypeError):
                for args in self._steps(condition, condition.sightings.pop()):
                    yield args
                    if not condition.missing:
                        break

    def _steps(self, condition: Condition, sighting: Sighting) -> Iterator[Args]:
        _, args, left, right = sighting
        spots = list(islice(places(args), 60))
        self._rng.shuffle(spots)
        for seen, wanted in ((left, right), (right, left)):
            for new in _stand_ins(seen, wanted):
                yield from islice(_substitutions(args, spots, seen, new), 2)
        if type(left) not in _NUMBERS or type(right) not in _NUMBERS:
            return
        gap = right - left
        for path, value in sorted(spots, key=lambda spot: len(spot[0]))[:5]:
            for move in _moves(value):
                # One unit of the move shows the slope; assume that it stays the same.
                condition.latest = None
                yield replace(args, path, move(1))
                after = condition.latest or sighting
                for units in _solve(gap, gap - (after.right - after.left), condition.modulus):
                    if type(value) in _NUMBERS or abs(units) < MAX_LENGTH:
                        yield replace(args, path, move(units))


def _stand_ins(seen: Any, wanted: Any) -> list[Any]:
    if type(wanted) in (list, tuple, set, frozenset, dict) and type(seen) is not type(wanted):
        return list(islice(wanted, 3))
    if type(seen) is str and type(wanted) is str:
        return [wanted, seen + wanted]
    if type(wanted) is int:
        return [wanted, wanted + 1, wanted - 1]
    return [wanted] if type(wanted) in (float, list, tuple) else []


def _substitutions(args: Args, spots: list[Any], seen: Any, new: Any) -> Iterator[Args]:
    """The input with `new` where `seen` came from, as far as looks can tell."""
    if type(seen) is tuple and type(new) is tuple and seen == args and len(new) == len(args):
        yield new
    for path, value in spots:
        if type(value) is type(seen) and value == seen:
            yield replace(args, path, new)
        elif (
            type(value) in (list, tuple) and type(seen) is type(new) and type(new) in (list, tuple)
        ):
            yield replace(args, path, type(value)(new))
            yield replace(args, path, type(value)(new) + value[len(new) :])
        elif type(value) is str and type(seen) in (str, int) and (text := str(seen)) in value:
            yield replace(
                args, path, value.replace(text, str(new).zfill(len(text) * (seen != text)), 1)
            )


def _moves(value: Any) -> list[Callable[[Any], Any]]:
    """Ways to change a value by some number of units."""
    if type(value) in _NUMBERS:
        return [lambda units: value + type(value)(units)]
    if type(value) not in SEQUENCES or not value:
        return []
    moves = [
        lambda units: resize(value, max(0, len(value) + int(units))),
        lambda units: value + value[-1:] * int(units),
    ]
    if type(value) is list and type(value[-1]) is int:
        moves.append(lambda units: value + [max(value) + i + 1 for i in range(int(units))])
    if type(value) is str:
        moves.append(lambda units: chr(min(126, max(32, ord(value[0]) + int(units)))) + value[1:])
    return moves


def _solve(gap: Any, slope: Any, modulus: int) -> list[Any]:
    if not slope:
        return []
    if modulus and type(gap) is int and type(slope) is int:
        with suppress(ValueError):
            units = gap * pow(slope, -1, modulus) % modulus
            return [units, units + modulus, units - modulus]
    units = gap // slope if type(gap) is int and type(slope) is int else gap / slope
    return [units, units + 1, units - 1]


def _truth(value: Any, _: Any) -> bool:
    return bool(value)


def instrument(source: str, search: BranchSearch) -> CodeType:
    def probe(test: Callable[[Any, Any], Any], left: ast.expr, right: ast.expr) -> ast.expr:
        match left:
            case ast.BinOp(op=ast.Mod(), right=ast.Constant(int(modulus))):
                pass
            case _:
                modulus = 0
        search.conditions.append(Condition(test, modulus))
        index = ast.Constant(len(search.conditions) - 1, **_SOMEWHERE)
        name = ast.Name(_PROBE, ast.Load(), **_SOMEWHERE)
        return ast.Call(name, [index, left, right], [], **_SOMEWHERE)

    def rewrite(node: Any, tested: bool) -> Any:
        kind = type(node)
        if kind is list:
            return [rewrite(item, tested) for item in node]
        if not isinstance(node, ast.AST) or kind is ast.Constant:
            return node
        negation = kind is ast.UnaryOp and type(node.op) is ast.Not  # type: ignore[attr-defined]
        logical = negation or kind is ast.BoolOp
        if kind is not ast.Name:
            for name in node._fields:
                setattr(
                    node, name, rewrite(getattr(node, name), logical or name in ("test", "ifs"))
                )
        if isinstance(node, ast.Compare):
            pairs = zip(node.ops, [node.left, *node.comparators], node.comparators, strict=False)
            probes = [probe(_OPERATORS[type(op)], left, right) for op, left, right in pairs]
            return ast.BoolOp(ast.And(), probes, **_SOMEWHERE) if probes[1:] else probes[0]
        if tested and not logical and isinstance(node, ast.expr):
            return probe(_truth, node, ast.Constant(0, **_SOMEWHERE))
        return node

    code: CodeType = compile(rewrite(ast.parse(source), False), "<instrumented>", "exec")
    return code


_SOMEWHERE: dict[str, Any] = {"lineno": 1, "col_offset": 0}
