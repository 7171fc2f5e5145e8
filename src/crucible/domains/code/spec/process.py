"""The host's handle on the sandboxed process that holds a sealed task."""

import json
from collections.abc import Sequence
from typing import Any

from crucible.core.examination import Settings
from crucible.core.records import Record
from crucible.domains.code.common.cases import Answers, Case, Pace, Runner, Workload
from crucible.domains.code.guest import calls
from crucible.domains.code.spec.task import SealedTask
from crucible.sandbox.host import Sandbox

SPEC_GUEST = ("crucible.domains.code.guest.spec", "typing", "heapq", "string")
MODULE_GUEST = (*SPEC_GUEST, "hypothesis.strategies")
SPEC_SECONDS = 30


class SpecProblem(Exception):
    """The task's own code is broken, so nothing can be judged by it."""

    def __init__(self, reason: str, line: int | None = None) -> None:
        super().__init__(reason)
        self.line = line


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
    """What counts as a call's answer: its `result`, its `arguments` afterwards, or `both`."""
    uses_keywords: bool
    uses_floats: bool
    constants: str
    examples: list[str]
    prompt_examples: list[str]
    hints: str


def _request(sandbox: Sandbox, operation: str, *arguments: object) -> Any:
    lines, ending = sandbox.ask(operation, *arguments, cpu=SPEC_SECONDS)
    try:
        reply = json.loads(lines[-1])
    except (IndexError, ValueError):
        raise SpecProblem(f"code that {ending.value}") from None
    if "problem" in reply:
        raise SpecProblem(reply["problem"], reply["line"])
    return reply["result"]


def list_module_tasks(source: str, settings: Settings) -> list[dict[str, Any]]:
    with Sandbox(MODULE_GUEST, settings) as sandbox:
        sandbox.restart()
        return list(_request(sandbox, "list_tasks", source))


class SpecProcess(Runner):
    _statuses = Runner._statuses | {calls.REJECTED}

    def __init__(self, sandbox: Sandbox, task: SealedTask) -> None:
        super().__init__(sandbox)
        self._record = task.model_dump(exclude={"base_inputs", "plus_inputs"})
        self.restart()
        self.outline = Outline(**self.request("outline"))
        self.observed = self.outline.observed

    def restart(self) -> None:
        self._sandbox.restart()
        _request(self._sandbox, "load", self._record)

    def request(self, operation: str, *arguments: object) -> Any:
        if not self._sandbox.alive:
            self.restart()
        return _request(self._sandbox, operation, *arguments)

    def answer(self, workload: Workload, pace: Pace, *, guarded: bool = True) -> Answers:
        lines = self._run(workload, pace, self.observed, guarded)
        return dict(zip(workload.cases, lines, strict=True))

    def check(self, invariant: str | None, pairs: Sequence[tuple[Case, str]]) -> list[bool | None]:
        """Whether each returned line meets an invariant, or with None, the checker."""
        questions = [(case.packed, line[1:]) for case, line in pairs]
        return list(self.request("check", invariant, questions)) if pairs else []
