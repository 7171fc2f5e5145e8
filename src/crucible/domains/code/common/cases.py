"""Inputs on their way to a guest, and the results that come back."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple

from crucible.domains.code.guest import calls
from crucible.domains.code.guest.literals import describe, parse
from crucible.domains.code.guest.trees import Args

FAR_BEYOND = 4
"""Inputs this many times larger than the examples get a budget apart from the slightly larger."""
_SECONDS_PER_INPUT = 40e-6


class CallStatus(StrEnum):
    RETURNED = calls.RETURNED
    RAISED = calls.RAISED
    DIED = calls.DIED
    LIMITED = calls.LIMITED
    SKIPPED = calls.SKIPPED
    REJECTED = calls.REJECTED


class CallResult(NamedTuple):
    """As text, it reads as it does in a witness."""

    status: CallStatus
    text: str = ""
    """The value as `describe` wrote it, the exception, or the limit that was reached."""

    @property
    def returned(self) -> bool:
        return self.status == calls.RETURNED

    @property
    def crashed(self) -> bool:
        return self.status in (calls.RAISED, calls.DIED)

    @property
    def unanswered(self) -> bool:
        return self.status in (calls.LIMITED, calls.SKIPPED)

    @property
    def value(self) -> Any:
        return parse(self.text)

    def raised(self, start: str) -> bool:
        return self.status == calls.RAISED and self.text.startswith(start)

    def __str__(self) -> str:
        if self.text.startswith("Raised('") and self.returned:
            return f"raised {self.value}"
        return f"raised {self.text}" if self.status == calls.RAISED else self.text


SKIPPED = CallResult(CallStatus.SKIPPED)
RETURNED_NONE = CallResult(CallStatus.RETURNED, "None")


@dataclass(eq=False)
class Case:
    args: Args
    packed: calls.Packed
    axis: int | None = None
    factor: float = 1.0
    """How it outgrows the examples; see `InputDomain.excess`."""
    given: bool = False
    """It came from the spec itself, not from our generator."""
    expected: CallResult = SKIPPED
    """What the reference gave, if there is one."""

    @property
    def ordinary(self) -> bool:
        return self.axis is None

    @cached_property
    def text(self) -> str:
        return describe(self.args)


Answers = dict[Case, CallResult]
"""In the order of the calls."""


class CpuLimits(NamedTuple):
    """Seconds for one ordinary call, for all of them, and for each series of large inputs."""

    per_call: float
    budget: float
    timeouts: int
    """After this many, the remaining ordinary calls are skipped."""
    large: float


class Workload:
    """Cases in running order: the ordinary ones, then series of ever larger ones.

    When a series' time runs out, its larger inputs are skipped and all others still run.
    With `by_size` off, all run in the order given, as if they were ordinary.
    """

    def __init__(self, cases: Iterable[Case], *, by_size: bool = True) -> None:
        self._ordinary: list[Case] = []
        series: dict[tuple[int, bool], list[Case]] = {}
        for case in cases:
            if case.axis is None or not by_size:
                self._ordinary.append(case)
            else:
                series.setdefault((case.axis, case.factor > FAR_BEYOND), []).append(case)
        self._series = [sorted(series[key], key=lambda case: case.factor) for key in sorted(series)]
        self.cases = self._ordinary + [case for each in self._series for case in each]

    def plan(self, limits: CpuLimits) -> list[calls.Group]:
        plan: list[calls.Group] = []
        if ordinary := [case.packed for case in self._ordinary]:
            budget = limits.budget + len(ordinary) * _SECONDS_PER_INPUT
            plan.append((ordinary, limits.per_call, budget, limits.timeouts))
        for series in self._series:
            budget = limits.large + len(series) * _SECONDS_PER_INPUT
            plan.append(([case.packed for case in series], budget, budget, 1))
        return plan
