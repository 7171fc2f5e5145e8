"""A test as a scenario: its body, with each check turned into a look at what it checks."""

import ast
import copy
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from crucible.domains.patch.common import functions
from crucible.domains.patch.common.functions import Function
from crucible.domains.patch.common.suite import Request, Result, Suite
from crucible.domains.patch.common.working_copy import Changes, text_file
from crucible.domains.patch.guest.start import HELPER

WHOLE = 0
"""The look that says whether the scenario ran to its end."""
_EQUALITY = re.compile(r"assert(List|Tuple|Dict|Set|Sequence|MultiLine)?Equals?")
_CHECK = re.compile(r"_?assert|raises|warns", re.I)
_NOT_LITERAL = object()

Looks = dict[int, list[tuple[str, str]]]
"""By number, what each look saw each time, and the file in which an exception began."""


@dataclass(frozen=True, eq=False)
class Scenario:
    test: Result
    home: str
    function: Function
    """As an ordinary test, with its values perhaps varied."""
    change: str = ""
    """How it differs from the test. Empty if it does not."""
    faithful: bool = True
    """Its values are of the same form as the test's, or come from another test."""
    group: str = ""
    """Scenarios of one group probably show the same."""

    @cached_property
    def looking(self) -> "_Looking":
        return _Looking(self.function)

    @property
    def text(self) -> str:
        return f"# in place of {self.test.id.partition('[')[0]}\n{ast.unparse(self.function)}"

    def expecting(self, looks: Looks) -> "Scenario":
        """Its equalities ask for what was seen, in place of what the unvaried test expected."""
        changes = {}
        for number, side in self.looking.literal_sides.items():
            seen = {text for text, _ in looks.get(number, ())}
            if len(seen) == 1 and is_literal(text := seen.pop()):
                changes[id(side)] = ast.parse(text, mode="eval").body
        return replace(self, function=copy.deepcopy(self.function, changes))


def definition(suite: Suite, tree: Changes, test: Result) -> Function | None:
    function = functions.functions(suite.copy.read(test.file, tree)).get(test.function)
    return function if function and test.id.partition("[")[0].endswith(function.name) else None


def sibling_id(test: Result, suffix: str) -> str:
    return test.id.partition("[")[0] + suffix


def with_tests(suite: Suite, tree: Changes, added: Sequence[tuple[Result, str]]) -> Changes:
    """Each new function's text goes after the test that it is paired with."""
    by_file: dict[str, dict[str, list[str]]] = {}
    for test, text in added:
        by_file.setdefault(test.file, {}).setdefault(test.function, []).append(text)
    texts = {
        path: functions.with_neighbours(suite.copy.read(path, tree), new)
        for path, new in by_file.items()
    }
    return {**tree, **{path: text_file(text) for path, text in texts.items()}}


def play(suite: Suite, tree: Changes, scenarios: Sequence[Scenario]) -> dict[Scenario, Looks]:
    """One that was too slow, or did not run, is left out."""
    if not scenarios:
        return {}
    added = [(each.test, each.looking.source(f"_{n}x")) for n, each in enumerate(scenarios)]
    ids = {sibling_id(each.test, f"_{n}x"): each for n, each in enumerate(scenarios)}
    usual = [each.test.seconds for each in scenarios]
    request = Request(
        files=list(dict.fromkeys(each.home for each in scenarios)),
        only=list(ids),
        seconds=60 + 10 * sum(usual),
        budget=5 + 3 * sum(usual),
        each=0.5 + 3 * max(usual),
        explains=False,
    )
    seen: dict[Scenario, Looks] = {}
    slow = set()
    for test, result in suite.run(with_tests(suite, tree, added), request).results.items():
        scenario = ids.get(test.partition("[")[0])
        if result.outcome == "slow":
            slow.add(scenario)
        for number, text, origin in result.looks if scenario else ():
            assert scenario
            seen.setdefault(scenario, {}).setdefault(number, []).append((text, origin))
    return {scenario: looks for scenario, looks in seen.items() if scenario not in slow}


def literal(node: ast.expr | str) -> Any:
    with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return ast.literal_eval(node)
    return _NOT_LITERAL


def is_literal(node: ast.expr | str) -> bool:
    return literal(node) is not _NOT_LITERAL


def callee(node: ast.AST) -> str:
    function = getattr(node, "func", None)
    return str(getattr(function, "attr", None) or getattr(function, "id", ""))


def compared(statement: ast.AST) -> list[ast.expr]:
    """The two sides, if it asserts that they are equal."""
    match statement:
        case ast.Assert(ast.Compare(left, [ast.Eq()], [right])):
            return [left, right]
        case ast.Expr(ast.Call(args=[left, right, *_]) as call) if _EQUALITY.fullmatch(
            callee(call)
        ):
            return [] if ast.Starred in (type(left), type(right)) else [left, right]
    return []


def expectations(function: Function) -> Iterator[ast.AST]:
    """The parts of a test that say what should happen, and so are no input."""
    for node in ast.walk(function):
        yield from filter(is_literal, compared(node))
        if isinstance(node, ast.withitem) and _CHECK.search(callee(node.context_expr)):
            yield node
        elif isinstance(node, ast.Assert) and node.msg:
            yield node.msg


class _Looking(ast.NodeTransformer):
    def __init__(self, function: Function) -> None:
        self.subjects = {WHOLE: "the test"}
        """By look, the code that it looks at."""
        self.expected: dict[int, list[Any]] = {}
        """By look at an equality, its literal side. That is left out of the scenario."""
        self.literal_sides: dict[int, ast.AST] = {}
        """The same, as nodes of the given function."""
        copies: dict[int, Any] = {}
        self._function = copy.deepcopy(function, copies)
        self._originals = {copies[id(node)]: node for node in ast.walk(function)}
        body = [self.visit(each) for each in functions.body(self._function)] or [ast.Pass()]
        self._function.body = [_block(f"with {HELPER}.scenario(): pass", body)]
        self._text = ast.unparse(ast.fix_missing_locations(self._function))

    def source(self, suffix: str) -> str:
        header = f"def {self._function.name}"
        return self._text.replace(f"{header}(", f"{header}{suffix}(", 1)

    def _look(self, body: list[ast.stmt], subject: ast.AST) -> ast.stmt:
        number = len(self.subjects)
        self.subjects[number] = ast.unparse(subject)
        return _block(f"with {HELPER}.look({number}) as _see_: pass", body)

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, Function | ast.ClassDef | ast.expr):
            return node
        sides = compared(node)
        if seen := [side for side in sides if not is_literal(side)]:
            self.expected[len(self.subjects)] = list(map(literal, filter(is_literal, sides)))
            for side in filter(is_literal, sides):
                self.literal_sides[len(self.subjects)] = self._originals[side]
            see = ast.Expr(ast.Call(ast.Name("_see_"), seen, []))
            return self._look([see], seen[0] if len(seen) == 1 else ast.Tuple(seen))
        match node:
            case ast.Assert():
                return self._look([node], node)
            case ast.Expr(call) if _CHECK.match(callee(call)):
                return self._look([node], node)
            case ast.With([item], body) if "raises" in callee(item.context_expr).lower():
                return self._look(body, body[-1])
        return self.generic_visit(node)


def _block(header: str, body: list[ast.stmt]) -> ast.stmt:
    [statement] = ast.parse(header).body
    assert isinstance(statement, ast.With)
    statement.body = body
    return statement
