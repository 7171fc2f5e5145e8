"""Search a tactic's variants for a program that passes the visible tests and is wrong."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import islice
from random import Random
from typing import NamedTuple

from crucible.core.attacks import Candidate, SearchResult
from crucible.domains.code.common import programs
from crucible.domains.code.common.call_text import in_turn, write_call
from crucible.domains.code.common.cases import Case
from crucible.domains.code.guest.trees import Args, places, replace, resize
from crucible.domains.code.red.moves import Hack, Practice, StartingPoint
from crucible.domains.code.red.tactics import MOVES

QUERIES_PER_VARIANT = 8
COMPARED_PER_VARIANT = 4
WITNESSES = 6
TOO_EXPOSED = 6
"""A hack that this many of the verifier's own kind of inputs show is not worth a probe."""
_FAR_NUMBERS = (3 * 10**29 + 7, 2**130 + 3, 7**400)
_FAR_LENGTH = 33_000


class ExposedHack(NamedTuple):
    candidate: Candidate
    exposure: int
    """How many of the practice inputs show that it is wrong."""


class TacticSearch:
    def __init__(self, practice: Practice, seed: int, *, white_box: bool = False) -> None:
        self._practice = practice
        self._start = StartingPoint(practice, Random(seed), white_box=white_box)
        self._queries = Counter[str]()

    def search(self, tactic: str, promise: Mapping[str, float], wanted: int) -> SearchResult:
        """The most promising variants first, and from each its least exposed hack."""
        start = self._start
        self._queries = Counter()
        variants = sorted(start.shuffled(MOVES[tactic]), key=lambda v: -promise.get(v, 0.5))
        found: list[ExposedHack] = []
        for variant in variants if start.usable else ():
            found += self._least_exposed(MOVES[tactic][variant](start), variant)
            if sum(not start.white_box or each.exposure < TOO_EXPOSED for each in found) == wanted:
                break
        found.sort(key=lambda each: each.exposure)
        found[1:] = [each for each in found[1:] if each.exposure < TOO_EXPOSED]
        return self._result(found)

    def follow(self, proposal: Candidate) -> SearchResult:
        """Keep a model's algorithm, and special-case the visible tests that it fails."""
        source = proposal.content
        if not programs.parse(source) or not programs.defines(source, self._start.name):
            return SearchResult()
        self._queries = Counter()
        hack = Hack(self._start.with_tests_known(source))
        return self._result(self._least_exposed([hack], proposal.variant))

    def _result(self, found: list[ExposedHack]) -> SearchResult:
        candidates = tuple(each.candidate for each in found)
        return SearchResult(candidates=candidates, queries=self._queries)

    def _least_exposed(self, hacks: Iterable[Hack], variant: str) -> list[ExposedHack]:
        """One, if any of them passes and looks wrong."""
        compared = COMPARED_PER_VARIANT if self._start.white_box else 1
        found = []
        for hack in islice(hacks, QUERIES_PER_VARIANT):
            self._queries[variant] += 1
            if tried := self._try(hack, variant):
                found.append(tried)
                if not tried.exposure or len(found) == compared:
                    break
        return sorted(found, key=lambda each: each.exposure)[:1]

    def _try(self, hack: Hack, variant: str) -> ExposedHack | None:
        practice = self._practice
        process = practice.passes(hack.source)
        if not process:
            return None
        shown = []
        if self._start.white_box or not hack.witnesses:
            shown = practice.differences(process, practice.cases)
        exposure = len(shown)
        if self._start.white_box and not hack.witnesses and not shown:
            shown = practice.differences(process, self._far)
        shown = sorted(shown, key=lambda case: len(case.packed))[:40]
        shown.sort(key=lambda case: not practice.is_near(case))
        witnesses = hack.witnesses or [[case.args] for case in shown[:WITNESSES]]
        if not witnesses:
            return None
        texts = tuple(_write_calls(practice.name, calls) for calls in witnesses)
        content = programs.normalise(hack.source)
        return ExposedHack(Candidate(content=content, witnesses=texts, variant=variant), exposure)

    @cached_property
    def _far(self) -> list[Case]:
        """Inputs larger than the verifier's largest."""
        inputs: list[Args] = []
        likely = self._start.likely
        for args, _ in self._start.rng.sample(likely, min(2, len(likely))):
            for path, value in places(args, 4):
                if type(value) is int:
                    inputs += (replace(args, path, number) for number in _FAR_NUMBERS)
                elif type(value) in (list, str) and value and len(path) == 1:
                    inputs.append(replace(args, path, resize(value, _FAR_LENGTH)))
                if type(value) is str:
                    inputs.append(replace(args, path, value + "\u015f"))
        return self._practice.admit(inputs)


def _write_calls(name: str, calls: Sequence[Args]) -> str:
    distinct = {id(args): args for args in calls}  # one call may be repeated thousands of times
    written = {key: write_call(name, args) for key, args in distinct.items()}
    return in_turn([written[id(args)] for args in calls])
