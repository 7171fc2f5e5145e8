"""One solution in a task's harness: its process, and what it has answered."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from crucible.core.checks import timed
from crucible.domains.code.common.cases import (
    SKIPPED,
    Answers,
    CallResult,
    CallStatus,
    Case,
    CpuLimits,
    Workload,
)
from crucible.domains.code.common.processes import Hints
from crucible.domains.code.guest.trees import Args
from crucible.domains.code.spec.fresh_inputs import MORE_INPUTS, FreshInputs
from crucible.domains.code.spec.harness import TaskHarness
from crucible.domains.code.spec.inputs.domain import measure

FIRST_TRY_SECONDS = 0.008
SECOND_TRY_SECONDS = 0.25
LARGE_INPUTS_SECONDS = 0.008
TIMES_THE_REFERENCE = 100
SURVEYED = 150
NEARLY_AS_LARGE = 2.2
INSTANT_SECONDS = 0.0003


class PeerWord(NamedTuple):
    """What independent solutions make of one input."""

    support: float | None
    """The share of the other families' votes that the reference gets; None if they are too few."""
    dispute: str | None
    """Says so if most families agree on another answer."""


class SolutionTrial:
    inputs: FreshInputs

    def __init__(self, harness: TaskHarness, source: str, *, quick: bool = False) -> None:
        self.harness = harness
        self.quick = quick
        self.process = harness.process_for(source)
        self.loaded = self.process.restart()
        self.accepted: Answers = {}
        """Its answers to the visible tests, if it passed them."""
        self.answers: Answers = {}
        self.history: list[Case] = []
        """The calls that had been made once it had answered the fresh inputs."""
        self.steered: Answers = {}
        self.retried: Answers = {}
        self.convicted = False
        self.lesson: Case | None = None
        """The input of its witness."""
        self.ask_peers: Callable[[Sequence[Case]], dict[Case, PeerWord]] = lambda cases: {}
        self.trigger_lines: list[object] = []
        self.stuck: Case | None = None
        """An input that should be quick, on which it reached a limit even when given more time."""
        self.scale_limits(0.0)

    def scale_limits(self, own_cost: float) -> None:
        """To what the reference, and the solution itself, take on an example."""
        reference_cost = self.harness.reference_cost
        unit = max(reference_cost, own_cost)
        most = self.harness.settings.time_limit
        large = min(most, LARGE_INPUTS_SECONDS + 5 * unit)
        self.first_try = CpuLimits(min(most, FIRST_TRY_SECONDS + 10 * unit), most / 15, 5, large)
        longer = most / 3 * SECOND_TRY_SECONDS + TIMES_THE_REFERENCE * reference_cost
        self._second_try = CpuLimits(longer + min(most, 10 * own_cost), most + longer, 1, large)

    def ask(self, cases: Iterable[Case], limits: CpuLimits | None = None) -> Answers:
        return self._ask(Workload(cases), limits or self.first_try)

    def _ask(self, workload: Workload, limits: CpuLimits) -> Answers:
        answers = self.process.answer(workload, limits)
        for case, result in answers.items():
            # Running out of stack on a large input is a limit like any other.
            if not case.ordinary and result.raised("RecursionError: maximum") and _is_deep(case):
                answers[case] = CallResult(CallStatus.LIMITED, "reached the recursion limit")
        return answers

    def answer_all(self, inputs: FreshInputs) -> None:
        self.inputs = inputs
        later_share = len(inputs.later) / max(1, len(inputs.workload.cases))
        with timed("held_out", {MORE_INPUTS: later_share}):
            usual = 2 * self.harness.reference_cost * len(inputs.ordinary)
            limits = self.first_try._replace(budget=self.first_try.budget + usual)
            self.answers = self._ask(inputs.workload, limits)
        self.history = self.process.history

    def answered_sample(self, size: int) -> list[Case]:
        """Of that many ordinary inputs, those on which it returned."""
        return [case for case in self.inputs.mixed[:size] if self.answers[case].returned]

    def steer(self, proposed: Sequence[Args] = ()) -> None:
        """Run the inputs that the judge, its constants and its untaken branches point to."""
        hints = Hints([], [], [], [])
        if self.inputs.spending.steers and not self.inputs.cut_short:
            telling = [
                case for case in self.inputs.telling if self.answers.get(case, SKIPPED).returned
            ]
            survey = [*self.harness.given[:10], *telling, *self.answered_sample(SURVEYED)]
            hints = self.process.suggest(survey, self.harness.seed)
        # Scripts reach little of a program, so an untaken branch says nothing there.
        self.trigger_lines = [] if self.harness.task.script else hints.trigger_lines
        cases = self.inputs.steered(hints, proposed)
        cases.sort(key=lambda case: case.factor)
        limits = self.first_try._replace(budget=8 * self.first_try.large, timeouts=2)
        # Not in series by size: one slow hint must not hide a larger one that is quick.
        self.steered = self._ask(Workload(cases, by_size=False), limits)

    def try_largest(self) -> None:
        """The statement allows these, so to be too slow for one is a fault."""
        for case, result in self.ask(self.inputs.largest, self.harness.limits).items():
            too_deep = result.raised("RecursionError: maximum")
            if not (result.unanswered or too_deep):
                self.steered[case] = result
            elif result.status is not CallStatus.SKIPPED and not self.stuck:
                self.steered[case] = CallResult(CallStatus.LIMITED, result.text)
                self.stuck = case

    @property
    def unanswered(self) -> int:
        """Of the ordinary inputs."""
        return sum(self.answers[case].unanswered for case in self.inputs.ordinary)

    @property
    def mostly_unanswered(self) -> bool:
        return 2 * self.unanswered > len(self.inputs.ordinary)

    def give_more_time(self) -> None:
        """A first timeout proves nothing: ask again with far more time, until one still fails."""
        answers = self.answers | self.steered
        late = [case for case, result in answers.items() if result.unanswered and case.ordinary]
        if 2 * len(late) < len(self.inputs.ordinary):  # enough were answered without the skipped
            late = [case for case in late if answers[case].status is CallStatus.LIMITED]
        late += self._sudden_timeouts()
        late = [case for case in late if not self.harness.doubt(case)]
        if late:
            self.retried = self._ask(Workload(late, by_size=False), self._second_try)
            for case, result in self.retried.items():
                (self.answers if case in self.answers else self.steered)[case] = result
                if result.status is CallStatus.LIMITED:
                    self.stuck = self.stuck or case

    def _sudden_timeouts(self) -> Iterable[Case]:
        """Large inputs that reached a limit, though one nearly as large took next to no time.

        A slow algorithm slows by degrees, so these are not excused by their size.
        """
        below: dict[int | None, Case] = {}
        usual = max(self.inputs.ordinary, key=lambda case: case.factor, default=None)
        for case, result in self.answers.items():
            last = below.get(case.axis, usual)
            if case.ordinary or not last:
                continue
            close = case.factor < NEARLY_AS_LARGE * last.factor
            if result.returned:
                below[case.axis] = case
            elif result.status is CallStatus.LIMITED and close:
                instant = self.ask([last])[last].returned and self.process.cost < INSTANT_SECONDS
                if instant and result.text.endswith(("CPU limit", "time limit")):
                    yield case


def _is_deep(case: Case) -> bool:
    """Even doubly nested recursion needs an input of about this size to run out of stack."""
    return max(measure(case.args)) > 25
