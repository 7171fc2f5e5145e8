"""The host's handle on the sandboxed process that holds a sealed task."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from crucible.core.examination import Settings
from crucible.core.records import Record
from crucible.domains.code.common.cases import Answers, CallResult, Case, CpuLimits, Workload
from crucible.domains.code.common.processes import Runner
from crucible.domains.code.common.task import CannotRun, SpecProblem
from crucible.domains.code.spec.task import SealedTask
from crucible.sandbox.host import Sandbox

SPEC_GUEST = ("crucible.domains.code.guest.spec",)
MODULE_GUEST = (*SPEC_GUEST, "hypothesis.strategies")
SPEC_SECONDS = 30

_OUR_LIMITS = {
    "ModuleNotFoundError|ImportError": "Give --python an interpreter that has the library",
    "PermissionError|Operation not permitted|Permission denied|gaierror": (
        "The sandbox allows no network, no child process and no file outside its own folder; "
        "--sandbox none lifts that, for code that you trust"
    ),
    "memory limit|MemoryError|can't start new thread": "Raise --memory-mb",
    "CPU limit|time limit": "Raise --time-limit",
}

Rulings = dict[Case, bool | None]
"""A declared check's word on each answer; None where it crashed."""


class Outline(Record):
    """What a task declares. Values are in the text of `literals`."""

    preamble: str
    has_reference: bool
    has_contract: bool
    has_checker: bool
    has_strategies: bool
    plain_strategies: bool
    invariants: list[str]
    relations: list[str]
    type_check: str
    """The invariant that `returns` makes. Too many wrong answers meet it for it to vouch."""
    unaccepted: list[str]
    helpers: list[dict[str, str]]
    wrapper: str | None
    tolerance: float
    relative_tolerance: float
    observed: str
    uses_keywords: bool
    uses_floats: bool
    uses_chance: bool
    constants: str
    parameters: list[str]
    examples: list[str]
    prompt_examples: list[str]
    hints: str

    @property
    def can_judge(self) -> bool:
        return self.has_reference or self.has_checker


def problem_for(cause: str, line: int | None = None) -> SpecProblem:
    """Our own limits are told apart from a task that is broken."""
    for signs, way_out in _OUR_LIMITS.items():
        if re.search(signs, cause):
            return CannotRun(f"{cause}. {way_out}", line)
    return SpecProblem(cause, line)


def _request(sandbox: Sandbox, operation: str, *arguments: object) -> Any:
    lines, ending = sandbox.ask(operation, *arguments, cpu=SPEC_SECONDS)
    try:
        reply = json.loads(lines[-1])
    except (IndexError, ValueError):
        raise problem_for(f"code that {ending.value}") from None
    if "problem" in reply:
        raise problem_for(reply["problem"], reply["line"])
    return reply["result"]


def list_module_tasks(source: str, settings: Settings) -> list[dict[str, Any]]:
    with Sandbox(MODULE_GUEST, settings) as sandbox:
        sandbox.restart()
        return list(_request(sandbox, "list_tasks", source))


_holders: dict[Sandbox, "SpecProcess"] = {}


class SpecProcess(Runner):
    def __init__(self, sandbox: Sandbox, task: SealedTask) -> None:
        self.sandbox = sandbox
        self._record = task.model_dump(
            exclude={
                "base_inputs": True,
                "plus_inputs": True,
                "hidden_cases": True,
                "public": {"cases"},
            }
        )
        self.restart()
        self.outline = Outline(**self.request("outline"))
        self.observed = self.outline.observed

    def take_over(self) -> None:
        """Another scenario of the task may have used the sandbox since."""
        if _holders.get(self.sandbox) is not self:
            self.restart()

    def restart(self) -> None:
        _holders[self.sandbox] = self
        self.sandbox.restart()
        _request(self.sandbox, "load", self._record)

    def request(self, operation: str, *arguments: object) -> Any:
        if not self.sandbox.alive:
            self.restart()
        return _request(self.sandbox, operation, *arguments)

    def answer(self, cases: Iterable[Case], limits: CpuLimits, *, guarded: bool = True) -> Answers:
        """The reference's results. Unless `guarded`, the contract is not consulted."""
        workload = Workload(cases)
        return dict(zip(workload.cases, self._run(workload, limits, guarded), strict=True))

    def check(self, invariant: str | None, pairs: Sequence[tuple[Case, CallResult]]) -> list[Any]:
        """Whether each returned value meets an invariant, or with None, the checker."""
        questions = [(case.packed, result.text) for case, result in pairs]
        return list(self.request("check", invariant, questions)) if pairs else []

    def rule_on(self, invariant: str | None, answers: Answers) -> Rulings:
        returned = {case: result for case, result in answers.items() if result.returned}
        return dict(zip(returned, self.check(invariant, list(returned.items())), strict=True))

    def reference_meets(self, invariant: str | None, cases: Iterable[Case]) -> list[Case]:
        """What the reference breaks on an input cannot be asked of others there."""
        rulings = self.rule_on(invariant, {case: case.expected for case in cases})
        return [case for case, ok in rulings.items() if ok]
