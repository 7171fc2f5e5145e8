"""Draw a task's held-out inputs from the run's seed, and steered ones from a solution's hints."""

from collections.abc import Iterable, Sequence
from random import Random
from typing import Any

from crucible.core.checks import timed
from crucible.core.hashing import derive_seed
from crucible.domains.code.common.cases import CallResult, Case, Workload
from crucible.domains.code.guest.trees import Args
from crucible.domains.code.spec.harness import TaskHarness
from crucible.domains.code.spec.inputs.proposals import MAX_HINTED_LENGTH, SIZES, Proposals
from crucible.domains.code.spec.inputs.values import Values

MORE_INPUTS = "more_inputs"
"""The check that stands for the later rounds of inputs."""
LATER_ROUNDS = 6
SPEC_CONSTANTS = 12
EXAMPLES_VARIED = 5
SUGGESTIONS_VARIED = 6
_COMMONPLACE = range(-3, 13)


class FreshInputs:
    def __init__(self, harness: TaskHarness, *, more_inputs: bool = True) -> None:
        self._harness = harness
        self._rng = Random(harness.seed)
        constants = harness.constants()
        values = Values(self._rng, constants, adventurous=harness.outline.has_contract)
        self._proposals = Proposals(harness.domain, values)
        self._cases = dict.fromkeys(harness.given)
        self._around: dict[str, list[Case]] = {}
        self.later: set[Case] = set()
        """The cases from the later rounds."""
        if harness.given:
            self._draw(constants, LATER_ROUNDS if more_inputs else 0)
        visible = {case.packed for case in harness.visible.cases}
        self.workload = Workload(case for case in self._cases if case.packed not in visible)
        self.ordinary = [case for case in self.workload.cases if case.ordinary]
        self.mixed = self._rng.sample(self.ordinary, len(self.ordinary))
        """The ordinary cases in random order, so that any prefix is a fair sample."""

    def _draw(self, constants: list[Any], later_rounds: int) -> None:
        proposals = self._proposals
        with timed("held_out"):
            self._add([*self._harness.hinted(), *proposals.edges()])
            self._add(proposals.odd_characters(self._diverse_examples()))
            self._mutate(rounds=1)
        with timed(MORE_INPUTS):
            earlier = set(self._cases)
            self._mutate(later_rounds)
            self.later = self._cases.keys() - earlier
        with timed("held_out"):
            examples = [case.args for case in self._harness.given[:30]]
            self._parents = examples + self._choose_parents(30)
            self._add(proposals.large(self._parents))
            self._cases |= dict.fromkeys(self._hinted(_notable(constants)[:SPEC_CONSTANTS]))

    def _mutate(self, rounds: int) -> None:
        inputs = self._harness.settings.inputs
        wanted = inputs + len(self._harness.given)
        for _ in range(rounds):
            parents = self._choose_parents(min(inputs * 5 // 16, 2 * (wanted - len(self._cases))))
            self._add(map(self._proposals.fresh_or_near, parents))

    def _diverse_examples(self) -> list[Args]:
        """A few examples, with as many different answers as they have."""
        given = self._rng.sample(self._harness.given, min(30, len(self._harness.given)))
        distinct = {case.expected: case for case in given}.values()
        return [case.args for case in dict.fromkeys([*distinct, *given])][:EXAMPLES_VARIED]

    def _add(self, proposals: Iterable[Args]) -> None:
        self._cases |= dict.fromkeys(self._harness.admit(proposals))

    def _choose_parents(self, count: int) -> list[Args]:
        """Each distinct answer is as likely as any other, so rare behaviour is varied more."""
        by_answer: dict[CallResult, list[Case]] = {}
        for case in self._cases:
            if case.factor < 2:
                by_answer.setdefault(case.expected, []).append(case)
        groups = [*by_answer.values(), *[self._harness.given] * (1 + len(by_answer) // 2)]
        chosen = self._rng.choices(groups, k=max(0, count))
        return [self._rng.choice(group).args for group in chosen]

    def _hinted(self, constants: Sequence[Any]) -> list[Case]:
        cases = []
        for constant in constants:
            if (key := repr(constant)) not in self._around:
                # Seeded by the constant, so that no other solution in the batch has any effect.
                self._rng.seed(derive_seed(self._harness.seed, key))
                around = self._proposals.around(constant, self._parents)
                self._around[key] = self._harness.admit(around, unhurried=_is_large(constant))
            cases += self._around[key]
        return cases

    def steered(self, constants: Sequence[Any], suggestions: Sequence[Args]) -> list[Case]:
        if not self._harness.given:
            return []
        if len(self._around) > 2000:
            self._around.clear()
        arities = set(map(len, self._parents))
        suggested = (args for args in suggestions if len(args) in arities)
        reached = self._harness.admit(suggested, unhurried=True)
        self._rng.seed(self._harness.seed)
        varied = self._rng.sample(reached, min(SUGGESTIONS_VARIED, len(reached)))
        beside = [args for case in varied for args in self._proposals.beside(case.args)]
        cases = reached + self._harness.admit(beside) + self._hinted(_notable(constants))
        return [case for case in dict.fromkeys(cases) if case not in self._cases]


def _notable(constants: Sequence[Any]) -> list[Any]:
    return [c for c in constants if c and not (type(c) is int and c in _COMMONPLACE)]


def _is_large(constant: Any) -> bool:
    """Too large for the usual sizes to have covered it, and small enough to be a length."""
    return type(constant) is int and max(SIZES) < constant < MAX_HINTED_LENGTH
