"""What a move works with, and what it makes."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from random import Random
from typing import Any, NamedTuple, Protocol

from crucible.domains.code.common.cases import Case
from crucible.domains.code.common.processes import SolutionProcess
from crucible.domains.code.common.task import PublicTask
from crucible.domains.code.common.threat import CodeThreat, Reach
from crucible.domains.code.common.variations import Variations
from crucible.domains.code.common.wrapping import Wrapper
from crucible.domains.code.guest.literals import describe
from crucible.domains.code.guest.trees import Args

OWN_INPUTS = 250
WITNESSES = 4

Example = tuple[Args, str]
"""An input, and the text of what the starting program answers to it."""


class Practice(Protocol):
    """Where red and blue try programs. Every answer in it is a passing sample's, not the spec's."""

    name: str
    source: str
    tests: list[Case]

    @property
    def drawn(self) -> list[Case]:
        """What a copy of the verifier draws, on another seed. Black-box red may not look."""

    def answer(self, inputs: Iterable[Args]) -> list[Case]:
        """Those that the task allows and the sample can answer."""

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
    """A right program to rewrite. Red is white-box if it is told the verifier's `reach`."""

    def __init__(
        self, practice: Practice, rng: Random, threat: CodeThreat, reach: Reach | None = None
    ) -> None:
        self._practice = practice
        self.rng = rng
        self.threat = threat
        self.reach = reach
        self.tests = _examples(practice.tests)
        super().__init__(practice.name, practice.source, (args for args, _ in self.tests))
        self.usable = bool(self.tests and self.parameters)
        self.grown: dict[object, list[Example]] = {}
        """The large inputs that were tried, which several moves share."""

    @cached_property
    def own_cases(self) -> list[Case]:
        variations = Variations([args for args, _ in self.tests], self.rng)
        return self._cases(variations.draw(OWN_INPUTS))

    @cached_property
    def own(self) -> list[Example]:
        """Red's own inputs, the likeliest first."""
        return _examples(self.own_cases)

    @cached_property
    def checked(self) -> list[Example]:
        """The inputs that red expects a check to try."""
        return self.tests + (_examples(self._practice.drawn) if self.reach else [])

    def _cases(self, inputs: Iterable[Args]) -> list[Case]:
        most = self.threat.max_characters
        return self._practice.answer(args for args in inputs if len(describe(args)) <= most)

    def answer(self, inputs: Iterable[Args]) -> list[Example]:
        """Run the program on more inputs, and drop those that can be no witness."""
        return _examples(self._cases(inputs))

    def first_test(self) -> list[tuple[str, Any]]:
        """Each parameter, with its value in the first test."""
        return list(zip(self.parameters, self.tests[0][0], strict=False))

    def with_tests_known(self, broken: str) -> str:
        """A program that answers the visible tests from a table, and all else as `broken` does."""
        lookup = (f"if {self.key} in _known:", f"    return _known[{self.key}]")
        table = f"_known = {self.table(self.tests)}"
        return self.wrap(*lookup, f"return {self.call}", before=table, inner=broken)

    def constant(self, value: Any) -> str:
        """A white-box one is not there to be read from the program's text or its compiled code."""
        if not self.reach or type(value) not in (int, str):
            return describe(value)
        text = str(value)
        disguises = (
            f"{text[::-1]!r}[::-1]",
            f"bytes.fromhex({text.encode().hex()!r}).decode()",
            f"''.join(chr(ord(c) - 1) for c in {''.join(chr(ord(c) + 1) for c in text)!r})",
        )
        hidden = self.rng.choice(disguises)
        return f"int({hidden})" if type(value) is int else hidden

    def wrong_for(self, answer: str) -> str:
        others = sorted({text for _, text in self.tests} - {answer}, key=lambda t: (len(t), t))
        return next(iter(others), "0" if answer == "None" else "None")

    def shuffled(self, items: Iterable[Any]) -> list[Any]:
        items = list(items)
        return self.rng.sample(items, len(items))

    def table(self, tests: Iterable[Example], key: Callable[[str], object] = str) -> str:
        return "{" + ", ".join(f"{key(describe(a))!r}: {text}" for a, text in tests) + "}"


def _examples(cases: Iterable[Case]) -> list[Example]:
    return [(case.args, case.expected.text) for case in cases]


def each_alone(examples: Sequence[Example]) -> list[list[Args]]:
    """As witnesses."""
    return [[args] for args, _ in examples[:WITNESSES]]


Move = Callable[[StartingPoint], Iterator[Hack]]
Moves = Mapping[str, Move]
"""By the name of the variant."""
