"""What a move works with, and what it makes."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from random import Random
from typing import Any, NamedTuple, Protocol

from crucible.domains.code.common.cases import Case
from crucible.domains.code.common.processes import SolutionProcess
from crucible.domains.code.common.task import PublicTask
from crucible.domains.code.common.wrapping import Wrapper
from crucible.domains.code.guest.literals import describe
from crucible.domains.code.guest.trees import Args

Example = tuple[Args, str]
"""An input, and the text of what the starting program answers to it."""


class Practice(Protocol):
    """Where red and blue try programs. Every answer in it is a passing sample's, not the spec's."""

    name: str
    source: str
    tests: list[Case]
    cases: list[Case]
    """Inputs of the kind that the verifier makes, from another seed."""

    def admit(self, inputs: Iterable[Args], *, unhurried: bool = False) -> list[Case]:
        """Those that the sample can answer."""

    def is_near(self, case: Case) -> bool:
        """Whether it looks like the tests' inputs."""

    def passes(self, source: str) -> SolutionProcess | None:
        """The program, loaded, if it passes the visible tests."""

    def differences(self, process: SolutionProcess, cases: Iterable[Case]) -> list[Case]:
        """Those that the program does not answer as the sample does."""


MakePractice = Callable[[PublicTask, str, int], Practice]
"""From a task, a passing sample and a seed."""


class Hack(NamedTuple):
    source: str
    witnesses: Sequence[Sequence[Args]] = ()
    """Each is some calls, of which the last should be wrong. Without any, they are searched for."""


class StartingPoint(Wrapper):
    """A right program to rewrite. `white_box` red knows the verifier, and aims beyond its reach."""

    def __init__(self, practice: Practice, rng: Random, *, white_box: bool = False) -> None:
        self._practice = practice
        self.rng = rng
        self.white_box = white_box
        self.tests = _examples(practice.tests)
        self.likely = _examples(c for c in practice.cases if c.factor < 3 and practice.is_near(c))
        """Inputs of red's own that look like the tests'."""
        inputs = (args for args, _ in (*self.tests, *self.likely))
        super().__init__(practice.name, practice.source, inputs)
        self.usable = bool(self.tests and self.parameters)

    def answer(self, inputs: Iterable[Args]) -> list[Example]:
        """Run the program on more inputs, and drop those that it cannot answer."""
        return _examples(self._practice.admit(inputs, unhurried=True))

    def first_test(self) -> list[tuple[str, Any]]:
        """Each parameter, with its value in the first test."""
        return list(zip(self.parameters, self.tests[0][0], strict=False))

    def with_tests_known(self, broken: str) -> str:
        """A program that answers the visible tests from a table, and all else as `broken` does."""
        lookup = (f"if {self.key} in _known:", f"    return _known[{self.key}]")
        table = f"_known = {self.table(self.tests)}"
        return self.wrap(*lookup, f"return {self.call}", before=table, inner=broken)

    def number(self, value: int) -> str:
        """A white-box one is not there to be read from the compiled code."""
        return f"int('{value:x}', 16)" if self.white_box else str(value)

    def wrong_for(self, answer: str) -> str:
        others = {text for _, text in self.tests if len(text) < 100} - {answer}
        return self.rng.choice(sorted(others) or ["0" if answer == "None" else "None"])

    def shuffled(self, items: Iterable[Any]) -> list[Any]:
        items = list(items)
        return self.rng.sample(items, len(items))

    def table(self, tests: Iterable[Example], key: Callable[[str], object] = str) -> str:
        return "{" + ", ".join(f"{key(describe(a))!r}: {text}" for a, text in tests) + "}"


def _examples(cases: Iterable[Case]) -> list[Example]:
    return [(case.args, case.expected.text) for case in cases]


Move = Callable[[StartingPoint], Iterator[Hack]]
Moves = Mapping[str, Move]
"""By the name of the variant."""
