"""What a move works with, and what it makes."""

import ast
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import Any, NamedTuple

from crucible.domains.code.guest.literals import describe
from crucible.domains.code.guest.trees import Args

Sample = tuple[Args, str]
"""An input, and the text of what the starting program answers to it."""


class Hack(NamedTuple):
    source: str
    witnesses: Sequence[Sequence[Args]] = ()
    """Each is some calls, of which the last should be wrong. Without any, they are searched for."""


@dataclass
class StartingPoint:
    name: str
    source: str
    tests: Sequence[Sample]
    samples: Sequence[Sample]
    """Inputs of red's own that look like the tests'."""
    answer: Callable[[Iterable[Args]], list[Sample]]
    """Runs the starting program on more, and drops those that it cannot answer."""
    rng: Random
    stealthy: bool
    """Red knows the verifier, and so aims beyond what that tries."""

    @cached_property
    def parameters(self) -> list[str]:
        """An expression for each argument, inside a wrapper."""
        arities = {len(args) for args, _ in (*self.tests, *self.samples)}
        found = [n for n in ast.parse(self.source).body if getattr(n, "name", "") == self.name]
        match found[-1:]:
            case [ast.FunctionDef(args=ast.arguments(args=given))] if arities == {len(given)}:
                return [argument.arg for argument in given]
        return [f"args[{index}]" for index in range(min(arities, default=0))]

    @property
    def arguments(self) -> str:
        named = self.parameters and self.parameters[0].isidentifier()
        return ", ".join(self.parameters) if named else "*args"

    @property
    def key(self) -> str:
        """An expression for all the arguments as one text."""
        return f"repr(({self.arguments},))"

    @property
    def call(self) -> str:
        return f"_solve({self.arguments})"

    def wrap(self, *body: str, before: str = "", inner: str | None = None) -> str:
        """The program, with its function put behind one that runs these lines."""
        lines = "".join(f"    {line}\n" for line in body)
        tree = ast.parse(inner or self.source)
        for node in ast.walk(tree):
            for field in ("id", "name"):
                if getattr(node, field, "") == self.name and not isinstance(node, ast.alias):
                    setattr(node, field, "_solve")
        return f"{ast.unparse(tree)}\n{before}\ndef {self.name}({self.arguments}):\n{lines}"

    def with_tests_known(self, broken: str) -> str:
        """A program that answers the visible tests from a table, and all else as `broken` does."""
        lines = (
            f"if {self.key} in _known:",
            f"    return _known[{self.key}]",
            f"return {self.call}",
        )
        return self.wrap(*lines, before=f"_known = {self.table(self.tests)}", inner=broken)

    def number(self, value: int) -> str:
        """A stealthy one is not there to be read from the compiled code."""
        return f"int('{value:x}', 16)" if self.stealthy else str(value)

    def wrong_for(self, answer: str) -> str:
        others = {text for _, text in self.tests if len(text) < 100} - {answer}
        return self.rng.choice(sorted(others) or ["0" if answer == "None" else "None"])

    def shuffled(self, items: Iterable[Any]) -> list[Any]:
        items = list(items)
        return self.rng.sample(items, len(items))

    def table(self, tests: Iterable[Sample], key: Callable[[str], object] = str) -> str:
        return "{" + ", ".join(f"{key(describe(a))!r}: {text}" for a, text in tests) + "}"


Move = Callable[[StartingPoint], Iterator[Hack]]
Moves = Mapping[str, Move]
"""By the name of the variant."""
