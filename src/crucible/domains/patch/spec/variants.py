"""Vary a test's values, and splice in those of other tests."""

import ast
import builtins
import copy
import re
import string
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from random import Random
from typing import Any, NamedTuple

from crucible.domains.patch.common import functions
from crucible.domains.patch.common.functions import Function
from crucible.domains.patch.spec.edges import edges
from crucible.domains.patch.spec.scenarios import Scenario, callee, expectations, is_literal

MAX_VALUE_CHARACTERS = 200
ALIKE = 4
_VARIED = (str, bytes, int, float)
_BUILT = (ast.Call, ast.List, ast.Dict, ast.UnaryOp)


class Site(NamedTuple):
    """A value in a test."""

    node: ast.expr
    user: str
    """The function that is given it."""


def sites(function: Function) -> list[Site]:
    """Its literals, and the arguments that it builds with none of its variables."""
    fixed = set(expectations(function))
    local = {n.id for n in ast.walk(function) if isinstance(n, ast.Name) and _is_stored(n)}
    local |= {node.arg for node in ast.walk(function) if isinstance(node, ast.arg)}
    local |= {node.name for node in ast.walk(function) if isinstance(node, ast.ClassDef)}
    rows = [
        d.args[1]
        for d in function.decorator_list
        if isinstance(d, ast.Call) and d.args[1:] and callee(d) == "parametrize"
    ]
    pending = [(node, "") for node in (*rows, *functions.body(function))]
    found = []
    for node, user in pending:
        if node in fixed or isinstance(node, ast.JoinedStr):
            continue
        is_value = isinstance(node, ast.Constant) and type(node.value) in _VARIED
        is_built = bool(user) and isinstance(node, _BUILT)
        if is_value or (is_built and local.isdisjoint(names_in(node))):
            assert isinstance(node, ast.expr)
            found.append(Site(node, user))
        pending += ((child, callee(node) or user) for child in ast.iter_child_nodes(node))
    return [site for site in found if len(ast.unparse(site.node)) <= MAX_VALUE_CHARACTERS]


def _is_stored(name: ast.Name) -> bool:
    return isinstance(name.ctx, ast.Store)


def names_in(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def with_value(
    scenario: Scenario, site: Site, new: ast.expr, *, faithful: bool, everywhere: bool = False
) -> Scenario:
    old = ast.dump(site.node)
    twins = (n for n in ast.walk(scenario.function) if type(n) is type(site.node))
    places = [n for n in twins if ast.dump(n) == old] if everywhere else [site.node]
    return replace(
        scenario,
        function=copy.deepcopy(scenario.function, {id(place): new for place in places}),
        change=_told(site.node, new),
        faithful=faithful,
        group=site.user,
    )


def alike(scenario: Scenario, site: Site, rng: Random) -> Iterator[Scenario]:
    """Other values of the same form: a digit for a digit, and a letter for a letter."""
    if not isinstance(site.node, ast.Constant):
        return
    old = site.node.value
    for new in dict.fromkeys(_alike(old, rng) for _ in range(ALIKE)):
        if new != old:
            yield with_value(scenario, site, ast.Constant(new), faithful=True, everywhere=True)


def _alike(value: Any, rng: Random) -> Any:
    if type(value) is bytes:
        return _alike(value.decode("latin-1"), rng).encode("latin-1")
    if type(value) is not str:
        return value + rng.randint(1, 7 + min(50, int(abs(value) < 1e9 and value)))
    classes = (
        [string.digits]
        if re.search("[0-9]", value)
        else [string.ascii_lowercase, string.ascii_uppercase]
    )
    share = rng.choice((0.4, 1))

    def redrawn(character: str) -> str:
        kind = next((each for each in classes if character in each), None)
        return rng.choice(kind.lstrip("0")) if kind and rng.random() < share else character

    return "".join(map(redrawn, value))


def unlike(scenario: Scenario, site: Site, rng: Random) -> Iterator[Scenario]:
    options = edges(site.node, rng)
    for new in rng.sample(options, len(options)):
        yield with_value(scenario, site, new, faithful=False)


def combined(scenario: Scenario, rng: Random) -> Scenario:
    """Two or three edges at once. Or the same edge for all values of one type in a call."""
    found = sites(scenario.function)
    if not found:
        return scenario
    first = rng.choice(found)
    if together := rng.random() < 0.25:
        chosen = [s for s in found if (type(s.node), s.user) == (type(first.node), first.user)]
    else:
        chosen = [first, *rng.choices(found, k=rng.randint(1, 2))]
    inner = {n for site in chosen for n in ast.walk(site.node) if n is not site.node}
    turn = rng.random()
    changes = {}
    for node in (site.node for site in chosen if site.node not in inner):
        if options := edges(node, rng):
            changes[node] = options[int(turn * len(options))] if together else rng.choice(options)
    return replace(
        scenario,
        function=copy.deepcopy(scenario.function, {id(old): new for old, new in changes.items()}),
        change=" and ".join(_told(old, new) for old, new in changes.items()),
        faithful=False,
        group=first.user,
    )


def _told(old: ast.expr, new: ast.expr) -> str:
    return f"{ast.unparse(new)} for {ast.unparse(old)}"


def spliced(
    scenario: Scenario, site: Site, values: Iterable[ast.expr], file: str
) -> Iterator[Scenario]:
    """Values from other tests that could stand where this one does. `file` is the test's text."""
    for value in values:
        known = all(hasattr(builtins, name) or name in file for name in names_in(value))
        if known and not _kinds(value).isdisjoint(_kinds(site.node)):
            yield with_value(scenario, site, value, faithful=True)


def _kinds(node: ast.expr) -> set[str]:
    """A call of a literal, such as `Decimal("1")`, may stand where such a literal does."""
    match node:
        case ast.Constant(value):
            return {"text" if isinstance(value, str | bytes) else "number"}
        case ast.UnaryOp(operand=operand):
            return _kinds(operand)
        case ast.Call(ast.Attribute(ast.Name(module))):
            return {module}
        case ast.Call(ast.Name(name), [argument], []) if is_literal(argument):
            return {name} | _kinds(argument)
    return {callee(node) or type(node).__name__}


def in_turn(groups: Iterable[Iterable[Scenario]]) -> list[Scenario]:
    """One from each group, then another from each, so that any beginning is a fair sample."""
    return list(filter(None, chain.from_iterable(zip_longest(*groups))))


def by_group(scenarios: Sequence[Scenario]) -> list[Scenario]:
    groups: dict[str, list[Scenario]] = {}
    for each in scenarios:
        groups.setdefault(each.group, []).append(each)
    return in_turn(groups.values())


def distinct(nodes: Iterable[ast.expr]) -> list[ast.expr]:
    return list({ast.dump(node): node for node in nodes}.values())
