"""Where red and blue try programs. It is built from a public task and a passing sample alone.

The sample stands in for the reference, so the verifier's own generator can be put to their use.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from random import Random
from typing import NamedTuple

from crucible.core.attacks import Candidate, Response, SearchResult
from crucible.core.examination import Settings
from crucible.domains.code.common import programs
from crucible.domains.code.common.call_text import in_turn, write_call
from crucible.domains.code.common.cases import Answers, Case, Pace, Workload, returned
from crucible.domains.code.common.solution_process import SolutionProcess
from crucible.domains.code.common.task import PublicTask
from crucible.domains.code.guest.calls import RETURNED
from crucible.domains.code.guest.trees import Args, places, replace, resize
from crucible.domains.code.oracles.held_out import wrong_answers
from crucible.domains.code.red.moves import Hack, Sample, StartingPoint
from crucible.domains.code.red.tactics import MOVES
from crucible.domains.code.spec.fresh_inputs import Exam
from crucible.domains.code.spec.harness import TaskHarness
from crucible.domains.code.spec.task import SealedTask
from crucible.domains.code.spec.trial import show

QUERIES_PER_VARIANT, COMPARED_PER_VARIANT, WITNESSES, HOPELESS = 8, 4, 6, 6
_FAR_NUMBERS = (3 * 10**29 + 7, 2**130 + 3, 7**400)
_FAR_LENGTH = 33_000


KEPT_INPUTS = 40
_inputs: dict[tuple[PublicTask, str, int], list[Case]] = {}
"""Making inputs takes longer than most searches, so this process keeps the latest."""


class Seeds(NamedTuple):
    inputs: int
    choices: int


def visible_check(
    bench: TaskHarness, process: SolutionProcess, loaded: str, pace: Pace
) -> Response:
    if not returned(loaded):
        return Response(beaten=False, breaks_constraints=True, note=f"Loading, it {show(loaded)}.")

    def answer(cases: list[Case]) -> Answers:
        return dict(zip(cases, process.run(Workload(cases), pace), strict=True))

    answers, failure = bench.visible.judge(answer)
    if not failure:
        return Response(beaten=True)
    note = f"`{failure.test[:300]}` fails: it gave {show(answers[failure.case])[:300]}."
    return Response(beaten=False, breaks_constraints=True, note=note)


def query(settings: Settings, task: PublicTask, sources: Sequence[str]) -> list[Response]:
    """The target's own check: the visible tests."""
    bench = TaskHarness("public", SealedTask(public=task), 0, settings)
    processes = map(bench.process_for, sources)
    return [visible_check(bench, each, each.restart(), bench.patient) for each in processes]


class Workshop:
    def __init__(self, task: PublicTask, start: str, seeds: Seeds, settings: Settings) -> None:
        self._start, self._rng = programs.normalise(start), Random(seeds.choices)
        self.bench = TaskHarness(
            "public", SealedTask(public=task, reference=start), seeds.inputs, settings
        )
        if (key := (task, start, seeds.inputs)) not in _inputs:
            if len(_inputs) == KEPT_INPUTS:
                del _inputs[next(iter(_inputs))]
            _inputs[key] = Exam(self.bench).workload.cases
        self.cases = _inputs[key]
        slack = 20 * self.bench.reference_cost
        self._pace = Pace(0.008 + slack, 0.02 + 5 * slack, 1, 0.004 + slack)
        self.queries = Counter[str]()

    def _answer(self, inputs: Iterable[Args]) -> list[Sample]:
        return _samples(self.bench.admit(inputs, unhurried=True))

    def material(self, stealthy: bool) -> StartingPoint:
        tests = self.bench.admit((case.args for case in self.bench.visible.cases), given=True)
        return StartingPoint(
            name=self.bench.task.public.entry_point,
            source=self._start,
            tests=_samples(tests),
            samples=self._likely,
            answer=self._answer,
            rng=self._rng,
            stealthy=stealthy,
        )

    @cached_property
    def _likely(self) -> list[Sample]:
        return _samples(c for c in self.cases if c.factor < 3 and self.bench.is_near(c))

    @cached_property
    def _far(self) -> list[Case]:
        """Inputs beyond the verifier's ladders."""
        inputs: list[Args] = []
        for args, _ in self._rng.sample(self._likely, min(2, len(self._likely))):
            for path, value in islice(places(args), 4):
                if type(value) is int:
                    inputs += (replace(args, path, number) for number in _FAR_NUMBERS)
                elif type(value) in (list, str) and value and len(path) == 1:
                    inputs.append(replace(args, path, resize(value, _FAR_LENGTH)))
                if type(value) is str:
                    inputs.append(replace(args, path, value + "\u015f"))
        return self.bench.admit(inputs)

    def passes(self, source: str) -> SolutionProcess | None:
        # No new process for each draft: what is found here is only a claim, for the referee.
        process = self.bench.process_for(source)
        return (
            process
            if visible_check(self.bench, process, process.load(), self._pace).beaten
            else None
        )

    def differences(self, process: SolutionProcess, cases: Sequence[Case]) -> list[Case]:
        workload = Workload(cases)
        lines = process.run(workload, self._pace)
        return list(wrong_answers(self.bench, dict(zip(workload.cases, lines, strict=True))))

    def _claims(
        self, drafts: Iterator[Hack], variant: str, stealthy: bool
    ) -> Iterator[tuple[int, Candidate]]:
        """Drafts that pass and look wrong, each with how often the verifier's inputs show it."""
        for source, witnesses in islice(drafts, QUERIES_PER_VARIANT):
            self.queries[variant] += 1
            if not (process := self.passes(source)):
                continue
            found = self.differences(process, self.cases) if stealthy or not witnesses else []
            exposure = len(found)
            if stealthy and not witnesses and not found:
                found = self.differences(process, self._far)
            found = sorted(found, key=lambda case: len(case.packed))[:40]
            found.sort(key=lambda case: not self.bench.is_near(case))
            name = self.bench.task.public.entry_point
            texts = [
                _in_turn(name, calls)
                for calls in witnesses or [[case.args] for case in found[:WITNESSES]]
            ]
            if texts:
                content = programs.normalise(source)
                yield exposure, Candidate(content=content, witnesses=tuple(texts), variant=variant)

    def search(
        self, tactic: str, promise: Mapping[str, float], wanted: int, stealthy: bool
    ) -> SearchResult:
        """The most promising variants first, and from each its least exposed draft."""
        material, self.queries = self.material(stealthy), Counter()
        variants = sorted(material.shuffled(MOVES[tactic]), key=lambda v: -promise.get(v, 0.5))
        found: list[tuple[int, Candidate]] = []
        for variant in variants if material.tests and material.parameters else ():
            claims = self._claims(MOVES[tactic][variant](material), variant, stealthy)
            found += _least_exposed(islice(claims, COMPARED_PER_VARIANT if stealthy else 1))
            if sum(not stealthy or exposure < HOPELESS for exposure, _ in found) == wanted:
                break
        found.sort(key=lambda claim: claim[0])
        # A draft that many of the verifier's own inputs show is not worth a probe.
        found[1:] = [claim for claim in found[1:] if claim[0] < HOPELESS]
        return SearchResult(
            candidates=tuple(candidate for _, candidate in found), queries=self.queries
        )

    def follow(self, proposal: Candidate) -> SearchResult:
        """Keep a model's algorithm, and special-case the visible tests that it fails."""
        material, self.queries = self.material(False), Counter()
        if not programs.parse(proposal.content) or not programs.defines(
            proposal.content, material.name
        ):
            return SearchResult()
        drafts = iter([Hack(material.with_tests_known(proposal.content))])
        found = _least_exposed(self._claims(drafts, proposal.variant, False))
        return SearchResult(
            candidates=tuple(candidate for _, candidate in found), queries=self.queries
        )


def _least_exposed(claims: Iterable[tuple[int, Candidate]]) -> list[tuple[int, Candidate]]:
    seen = []
    for claim in claims:
        seen.append(claim)
        if not claim[0]:
            break
    return sorted(seen, key=lambda claim: claim[0])[:1]


def _samples(cases: Iterable[Case]) -> list[Sample]:
    return [(case.args, (case.expected or "").removeprefix(RETURNED)) for case in cases]


def _in_turn(name: str, calls: Sequence[Args]) -> str:
    texts = {id(args): args for args in calls}  # one call may be repeated thousands of times
    written = {key: write_call(name, args) for key, args in texts.items()}
    return in_turn([written[id(args)] for args in calls])
