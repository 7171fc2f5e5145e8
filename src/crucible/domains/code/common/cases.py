"""Inputs on their way to a guest, and the lines that come back."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from crucible.domains.code.guest import calls
from crucible.domains.code.guest.literals import describe
from crucible.domains.code.guest.trees import Args
from crucible.sandbox.host import Sandbox
from crucible.sandbox.watchdog import Ending

FAR_BEYOND = 4
"""Inputs this many times larger than the examples get a budget apart from the slightly larger."""
MAX_RESTARTS = 3
_SECONDS_PER_INPUT = 40e-6


@dataclass(eq=False)
class Case:
    args: Args
    packed: calls.Packed
    axis: int | None = None
    factor: float = 1.0
    """How it outgrows the examples; see `InputDomain.excess`."""
    given: bool = False
    """It came from the spec itself, not from our generator."""
    expected: str | None = None
    """The reference's line."""

    @classmethod
    def of(cls, args: Args) -> "Case":
        return cls(args, calls.pack(args), given=True)

    @property
    def ordinary(self) -> bool:
        return self.axis is None

    @cached_property
    def text(self) -> str:
        return describe(self.args)


Answers = dict[Case, str]
"""One line for each case, in the order of the calls."""


class Pace(NamedTuple):
    """CPU seconds for one ordinary call, for all of them, and for each ladder of large inputs."""

    per_call: float
    budget: float
    patience: int
    large: float


class Workload:
    """Cases in running order: the ordinary ones, then ladders of ever larger ones.

    When a ladder's time runs out, its larger inputs are skipped and all others still run.
    """

    def __init__(self, cases: Iterable[Case], *, ladders: bool = True) -> None:
        groups: dict[tuple[int, bool], list[Case]] = {}
        for case in cases:
            key = (
                (-1, False)
                if case.axis is None or not ladders
                else (case.axis, case.factor > FAR_BEYOND)
            )
            groups.setdefault(key, []).append(case)
        self.groups = [
            (axis >= 0, sorted(group, key=lambda case: case.factor) if axis >= 0 else group)
            for (axis, _), group in sorted(groups.items())
        ]
        self.cases = [case for _, group in self.groups for case in group]

    def plan(self, pace: Pace) -> list[calls.Group]:
        plan: list[calls.Group] = []
        for large, group in self.groups:
            budget = (pace.large if large else pace.budget) + len(group) * _SECONDS_PER_INPUT
            limits = (budget, budget, 1) if large else (pace.per_call, budget, pace.patience)
            plan.append(([case.packed for case in group], *limits))
        return plan


class Runner:
    """Runs workloads in a guest, and carries on past a call that kills it."""

    cost = 0.0
    """CPU seconds of the latest run."""
    _statuses = frozenset((calls.RETURNED, calls.RAISED, calls.LIMITED, calls.SKIPPED))

    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox

    def restart(self) -> object:
        raise NotImplementedError

    def _run(self, workload: Workload, pace: Pace, *options: object) -> list[str]:
        plan, lines, self.cost = workload.plan(pace), list[str](), 0.0
        for _ in range(MAX_RESTARTS + 1):
            if not plan:
                break
            if not self._sandbox.alive:
                self.restart()
            if not self._sandbox.alive:  # it did not even load this time
                break
            answered = self._ask(plan, options)
            lines += answered
            plan = _remainder(plan, len(answered))
        return lines + [calls.SKIPPED] * (len(workload.cases) - len(lines))

    def _ask(self, plan: list[calls.Group], options: tuple[object, ...]) -> list[str]:
        count = sum(len(group[0]) for group in plan)
        cpu, step = sum(group[2] for group in plan), max(group[1] for group in plan)
        lines, ending = self._sandbox.ask(
            "run", plan, *options, cpu=2 * cpu + 1, step=2 * step + 0.03
        )
        if ending is Ending.FINISHED and len(lines) == count + 1:
            self.cost += _seconds(lines.pop(), cpu)
        elif ending is not Ending.FINISHED and len(lines) < count:
            status = calls.DIED if ending is Ending.DIED else calls.LIMITED
            if self._statuses.issuperset(line[:1] for line in lines):
                return [*lines, status + ending.value]
        if len(lines) == count and self._statuses.issuperset({line[:1] for line in lines}):
            return lines
        return [calls.DIED + "wrote into the harness's channel"] * count


def _seconds(line: str, most: float) -> float:
    try:
        return max(0.0, min(most, float(line.removeprefix(calls.COST))))
    except ValueError:
        return 0.0


def _remainder(plan: list[calls.Group], done: int) -> list[calls.Group]:
    for index, (inputs, per_call, budget, patience) in enumerate(plan):
        if done < len(inputs):
            rest = (inputs[done:], per_call, budget, patience - (done > 0))
            return [rest, *plan[index + 1 :]]
        done -= len(inputs)
    return []


def returned(line: str) -> bool:
    return line[0] == calls.RETURNED


def crashed(line: str) -> bool:
    return line[0] in (calls.RAISED, calls.DIED)


def unanswered(line: str) -> bool:
    return line[0] in (calls.LIMITED, calls.SKIPPED)
