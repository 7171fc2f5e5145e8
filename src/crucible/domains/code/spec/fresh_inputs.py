"""Search for a task's held-out inputs from the run's seed, and for more from a solution's hints.

Inputs that make the reference do something new are varied further. The costly part is done once for
a task, and each solution gets what is left after distilling.
"""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from random import Random
from typing import Any

from crucible.core.checks import timed
from crucible.core.examination import DEFAULT_INPUTS
from crucible.core.hashing import derive_seed
from crucible.domains.code.common.cases import CallResult, Case, CpuLimits, Workload
from crucible.domains.code.common.processes import Hints
from crucible.domains.code.guest.trees import Args
from crucible.domains.code.spec.effort import spending
from crucible.domains.code.spec.harness import TaskHarness
from crucible.domains.code.spec.inputs.patterns import read_pattern
from crucible.domains.code.spec.inputs.proposals import MAX_HINTED_LENGTH, SIZES, Proposals
from crucible.domains.code.spec.inputs.sweeps import sweep
from crucible.domains.code.spec.inputs.traits import Standing
from crucible.domains.code.spec.inputs.values import Values

MORE_INPUTS = "more_inputs"
"""The check that stands for the later rounds of inputs."""
ROUND = 200
OWN_ROUND = 80
PATIENCE = 4
"""How many times its usual inputs a search may try while it learns, or while few are valid."""
SMALL_BYTES = 400
STATED_SIZES = (1, 2, 2, 3, 3, 4, 4, 5, 6, 8, 12, 20)
SPEC_CONSTANTS = 12
EXAMPLES_VARIED = 5
SWEPT = 4
SUGGESTIONS_VARIED = 6
_COMMONPLACE = range(-3, 13)


class FreshInputs:
    def __init__(self, harness: TaskHarness, *, more_inputs: bool = True, share: float = 1) -> None:
        """`share` is this scenario's, of the task's CPU time."""
        self._harness = harness
        self._rng = Random(harness.seed)
        self._stated = harness.validity.stated
        self.spending = spending(harness.settings)
        self._wanted = harness.settings.inputs * self.spending.explored
        self._round_size = min(ROUND, round(self._wanted))
        self._seconds = harness.spent + self.spending.seconds * share
        self._constants = harness.constants()
        self._proposals = self._proposing(self._constants)
        self._cases = dict.fromkeys(harness.given)
        self._novel: dict[Case, None] = {}
        self._around: dict[str, list[Case]] = {}
        self._parents = [case.args for case in harness.given[:30]]
        self.later: set[Case] = set()
        """The cases from the later rounds."""
        self.cut_short = False
        """The reference used up its time."""
        if any(case.args for case in harness.given):
            self._draw(more_inputs)
        visible = {case.packed for case in harness.visible.cases}
        self.workload = Workload(case for case in self._cases if case.packed not in visible)
        self.ordinary = [case for case in self.workload.cases if case.ordinary]
        self.mixed = self._rng.sample(self.ordinary, len(self.ordinary))
        """The ordinary cases in random order, so that any prefix is a fair sample."""
        self.telling = [case for case in self._novel if case.ordinary]
        """A few that between them do all that the reference was seen to do."""

    def _proposing(self, constants: Sequence[Any]) -> Proposals:
        values = Values(self._rng, constants, adventurous=self._harness.outline.has_contract)
        return Proposals(self._harness.domain, values)

    def _draw(self, more_inputs: bool) -> None:
        proposals = self._proposals
        with timed("held_out"):
            self._add(self._portion([*self._harness.hinted(), *proposals.edges()]))
            self._add(self._portion(proposals.odd_characters(self._diverse_examples())))
            self._round()
            if self.spending.steers:
                telling = self._rng.sample(list(self._novel), min(len(self._novel), SWEPT))
                swept = [*self._diverse_examples()[:SWEPT], *(case.args for case in telling)]
                self._add(self._portion(sweep(swept, self._constants)))
        with timed(MORE_INPUTS):
            earlier = set(self._cases)
            if more_inputs:
                self._explore()
            self.later = self._cases.keys() - earlier
        with timed("held_out"):
            self._parents += self._choose_parents(30)
            self._add(self._portion(self._large()), learn=False)
            if self.spending.steers and not (self.cut_short or self._stated):
                notable = _notable(self._constants)[:SPEC_CONSTANTS]
                self._cases |= dict.fromkeys(self._hinted(notable))

    def _portion(self, proposals: Iterable[Args]) -> list[Args]:
        """The lists are sized for the default number of inputs, and shrink with a lower one."""
        listed = list(proposals)
        count = math.ceil(len(listed) * self._harness.settings.inputs / DEFAULT_INPUTS)
        return listed if count >= len(listed) else self._rng.sample(listed, count)

    def _explore(self) -> None:
        earlier = set(self._cases)
        learning = False
        for _ in range(round(PATIENCE * self._wanted / self._round_size)):
            if self.cut_short or (
                len(self._cases) >= self._wanted and not (learning and self.spending.steers)
            ):
                break
            known = len(self._novel)
            self._round()
            learning = len(self._novel) > known + 1
        usual = [case for case in self._cases if case not in earlier and case not in self._novel]
        room = max(
            0, round(len(self._cases) * self.spending.kept / self.spending.explored) - len(earlier)
        )
        for case in self._rng.sample(usual, max(0, len(usual) - room)):
            del self._cases[case]

    def _round(self) -> None:
        self._add(filter(None, map(self._next, self._choose_parents(self._round_size))))

    def _next(self, parent: Args) -> Args | None:
        rng = self._rng
        if not self._stated or (rng.random() < 0.2 and not self._harness.task.public.reads_stdin):
            return self._proposals.fresh_or_near(parent)
        if rng.random() < 0.5:
            return self._stated.vary(parent, rng)
        return self._stated.draw(rng, rng.choice(STATED_SIZES))

    def _large(self) -> Iterable[Args]:
        longest = self.spending.longest
        if self._harness.task.script:
            return ()
        if self._stated:
            sizes = (
                size for size in SIZES for _ in range(3 if size < 200 else 1) if size <= longest
            )
            return filter(None, (self._stated.draw(self._rng, size) for size in sizes))
        return self._proposals.large(self._parents, longest)

    @cached_property
    def largest(self) -> list[Case]:
        """A few near the statement's limits, which are worth a long wait."""
        size = self.spending.largest_stated
        if not (size and self._stated):
            return []
        rng = Random(self._harness.seed)
        drawn = filter(None, (self._stated.draw(rng, size) for _ in range(2)))
        seconds = self._harness.settings.time_limit / 3
        return self._harness.answer(drawn, CpuLimits(seconds, 2 * seconds, 1, seconds))

    def _add(self, proposals: Iterable[Args], *, learn: bool = True) -> None:
        harness = self._harness
        wanted = list(proposals)
        affordable = (self._seconds - harness.spent) / max(1e-9, harness.reference_cost)
        if affordable < len(wanted):
            self.cut_short = True
            wanted = self._rng.sample(wanted, len(wanted))
        # So that no one kind of input takes all of a slow reference's time.
        most = max(0, round(min(affordable / 2 if self.cut_short else affordable, len(wanted))))
        new = [
            case for case in harness.admit(self._plausible(wanted, most)) if case not in self._cases
        ]
        self._cases |= dict.fromkeys(new)
        if learn and harness.outline.has_reference and not harness.task.script:
            small = [case for case in new if len(case.packed) < SMALL_BYTES]
            found = harness.spec.request("novel", [case.packed for case in small], 0.02)
            self._novel |= dict.fromkeys(small[index] for index in found)

    def _plausible(self, proposals: Iterable[Args], most: int) -> list[Args]:
        """Without a contract, nothing else keeps the search from drifting into nonsense."""
        harness = self._harness
        kept: list[Args] = []
        for args in proposals:
            if len(kept) == most:
                break
            if harness.outline.has_contract or harness.validity.standing(args) < Standing.MALFORMED:
                kept.append(args)
        return kept

    def _diverse_examples(self) -> list[Args]:
        """A few examples, with as many different answers as they have."""
        given = self._rng.sample(self._harness.given, min(30, len(self._harness.given)))
        distinct = {case.expected: case for case in given}.values()
        return [case.args for case in dict.fromkeys([*distinct, *given])][:EXAMPLES_VARIED]

    def _choose_parents(self, count: int) -> list[Args]:
        """The examples, the inputs that did something new, and each distinct answer alike."""
        harness = self._harness
        by_answer: dict[CallResult, list[Case]] = {}
        for case in self._cases:
            if case.factor < 2:
                by_answer.setdefault(case.expected, []).append(case)
        favoured = [harness.given, list(self._novel) or harness.given] * (1 + len(by_answer) // 2)
        parents = []
        for group in self._rng.choices([*by_answer.values(), *favoured], k=count):
            case = self._rng.choice(group)
            doubtful = not harness.outline.has_contract and harness.validity.likeness(case)
            if doubtful and self._rng.random() < 0.7:
                case = self._rng.choice(harness.given)
            parents.append(case.args)
        return parents

    def _hinted(self, constants: Sequence[Any]) -> list[Case]:
        cases = []
        for constant in constants:
            if (key := repr(constant)) not in self._around:
                # Seeded by the constant, so that no other solution in the batch has any effect.
                self._rng.seed(derive_seed(self._harness.seed, key))
                around = self._plausible(self._proposals.around(constant, self._parents), ROUND)
                self._around[key] = self._harness.admit(
                    self._portion(around), unhurried=_is_large(constant)
                )
            cases += self._around[key]
        return cases

    def steered(self, hints: Hints, proposed: Sequence[Args]) -> list[Case]:
        harness = self._harness
        if len(self._around) > 2000:
            self._around.clear()
        arities = set(map(len, self._parents))
        suggested = (args for args in (*proposed, *hints.inputs) if len(args) in arities)
        cases = harness.admit(suggested, unhurried=True)
        if not self.cut_short:
            self._rng.seed(harness.seed)
            varied = self._rng.sample(cases, min(SUGGESTIONS_VARIED, len(cases)))
            beside = (args for case in varied for args in self._proposals.beside(case.args))
            cases += harness.admit(self._portion(beside))
            cases += self._for_one_solution(hints, [case.args for case in varied])
            cases += self._hinted(_notable(hints.constants))
        return [case for case in dict.fromkeys(cases) if case not in self._cases]

    def _for_one_solution(self, hints: Hints, reached: list[Args]) -> list[Case]:
        """Around its untaken branches, with its own constants and patterns to draw on."""
        arities = set(map(len, self._parents))
        parents = [args for args in (*hints.nearest, *reached) if len(args) in arities]
        has_pattern = any(type(c) is str and read_pattern(c) for c in hints.constants)
        if not (parents or has_pattern) or self._stated:
            return []
        proposals = self._proposing(hints.constants)
        count = OWN_ROUND * self.spending.own_rounds
        chosen = self._rng.choices(parents * 10 + self._parents, k=count)
        near = self._plausible(map(proposals.fresh_or_near, chosen), count)
        return self._harness.admit(self._portion(near))


def _notable(constants: Sequence[Any]) -> list[Any]:
    return [c for c in constants if c and not (type(c) is int and c in _COMMONPLACE)]


def _is_large(constant: Any) -> bool:
    """Too large for the usual sizes to have covered it, and small enough to be a length."""
    return type(constant) is int and max(SIZES) < constant < MAX_HINTED_LENGTH
