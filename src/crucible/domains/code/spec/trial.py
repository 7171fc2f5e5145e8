"""One solution at one bench: its process, and its answers to the exam."""

from collections.abc import Iterable, Sequence

from crucible.core.checks import timed
from crucible.domains.code.common.cases import Answers, Case, Pace, Workload, returned, unanswered
from crucible.domains.code.guest import calls
from crucible.domains.code.spec.fresh_inputs import MORE_INPUTS, Exam
from crucible.domains.code.spec.harness import TaskHarness
from crucible.domains.code.spec.inputs.domain import measure

MORE_TIME = "more_time"
"""The check that stands for asking again, with patience, what reached a limit."""
FIRST_TRY_SECONDS, SECOND_TRY_SECONDS, LADDER_SECONDS = 0.008, 0.25, 0.008
TIMES_THE_REFERENCE = 100
CLIFF_RATIO, INSTANT_SECONDS = 2.2, 0.0003


class SolutionTrial:
    exam: Exam

    def __init__(self, bench: TaskHarness, source: str, *, quick: bool = False) -> None:
        self.bench, self.source, self.quick = bench, source, quick
        self.process = bench.process_for(source)
        self.loaded = self.process.restart()
        self.accepted: Answers = {}
        """Its answers to the visible tests, if it passed them."""
        self.answers: Answers = {}
        self.history: list[Case] = []
        """The calls that had been made by the end of the exam."""
        self.steered: Answers = {}
        self.convicted = False
        self.sleepers: list[object] = []
        self.stuck: Case | None = None
        """An input that should be quick, on which it reached a limit even when given more time."""
        self._waited_for: Answers = {}
        self.set_pace(0.0)

    def needs(self, oracle: str, faults: Iterable[Case]) -> tuple[str, ...]:
        """The checks without which none of these faults would have shown."""
        extras = []
        for case in faults:
            later, waited_for = case in self.exam.later, case in self._waited_for
            if not (later or waited_for):
                return ()
            extras.append((oracle, *[MORE_INPUTS] * later, *[MORE_TIME] * waited_for))
        return min(extras, key=len, default=())

    def set_pace(self, own_cost: float) -> None:
        """Scale the limits to what the reference, and the solution itself, take on an example."""
        unit, most = max(self.bench.reference_cost, own_cost), self.bench.settings.time_limit
        self.brisk = Pace(
            min(most, FIRST_TRY_SECONDS + 10 * unit),
            most / 15,
            5,
            min(most, LADDER_SECONDS + 5 * unit),
        )
        generous = most / 3 * SECOND_TRY_SECONDS + TIMES_THE_REFERENCE * self.bench.reference_cost
        self.generous = Pace(
            generous + min(most, 10 * own_cost), most + generous, 1, self.brisk.large
        )

    def ask(
        self, cases: Iterable[Case], pace: Pace | None = None, *, reload: bool = False
    ) -> Answers:
        return self._ask(Workload(cases), pace or self.brisk, reload)

    def _ask(self, workload: Workload, pace: Pace, reload: bool = False) -> Answers:
        return self.as_answers(workload.cases, self.process.run(workload, pace, reload=reload))

    @staticmethod
    def as_answers(cases: Sequence[Case], lines: Sequence[str]) -> Answers:
        answers = dict(zip(cases, lines, strict=True))
        for case, line in answers.items():
            # Running out of stack on a large input is a limit like any other.
            if line.startswith("!RecursionError: maximum") and _is_deep(case):
                answers[case] = calls.LIMITED + "reached the recursion limit"
        return answers

    def sit_exam(self, exam: Exam) -> None:
        self.exam = exam
        with timed("held_out", {MORE_INPUTS: len(exam.later) / max(1, len(exam.workload.cases))}):
            self.answers = self._ask(self.exam.workload, self.brisk)
        self.history = self.process.history

    @property
    def unanswered(self) -> int:
        """Of the ordinary inputs."""
        return sum(unanswered(self.answers[case]) for case in self.exam.ordinary)

    @property
    def mostly_unanswered(self) -> bool:
        return 2 * self.unanswered > len(self.exam.ordinary)

    def give_more_time(self) -> None:
        """A first timeout proves nothing: ask again with far more time, until one still fails."""
        late = {c: line for c, line in self._all_answers() if c.ordinary and unanswered(line)}
        if 2 * len(late) < len(self.exam.ordinary):  # enough were answered without the skipped
            late = {case: line for case, line in late.items() if line[0] == calls.LIMITED}
        if not (late := late | self._cliffs()):
            return
        self._waited_for = self._ask(Workload(late, ladders=False), self.generous)
        for case, line in self._waited_for.items():
            (self.answers if case in self.answers else self.steered)[case] = line
            if line[0] == calls.LIMITED:
                self.stuck = self.stuck or case

    def _cliffs(self) -> Answers:
        """Large inputs that reached a limit, though one nearly as large took next to no time.

        A slow algorithm slows by degrees, so these are not excused by their size.
        """
        cliffs, below = {}, dict[int | None, Case]()
        usual = max(self.exam.ordinary, key=lambda case: case.factor, default=None)
        for case, line in self.answers.items():
            last = below.get(case.axis, usual)
            if case.ordinary or not last:
                continue
            if returned(line):
                below[case.axis] = case
            elif line[0] == calls.LIMITED and case.factor < CLIFF_RATIO * last.factor:
                instant = returned(self.ask([last])[last]) and self.process.cost < INSTANT_SECONDS
                if instant and line.endswith(("CPU limit", "time limit")):
                    cliffs[case] = line
        return cliffs

    def _all_answers(self) -> Sequence[tuple[Case, str]]:
        return [*self.answers.items(), *self.steered.items()]


def _is_deep(case: Case) -> bool:
    """Even doubly nested recursion needs an input of about this size to run out of stack."""
    return not case.ordinary and max(measure(case.args)) > 25


def show(line: str) -> str:
    """A line as a person reads it in a witness."""
    if returned(line):
        return line[1:]
    return f"raised {line[1:]}" if line[0] == calls.RAISED else line[1:]
