"""What red and blue are lent. It is built from a public task and a passing sample alone.

The sample stands in for the reference, so the verifier's own generator can be put to their use.
"""

from collections.abc import Iterable, Mapping, Sequence

from crucible.core.attacks import Response
from crucible.core.examination import Settings
from crucible.domains.code.common import programs
from crucible.domains.code.common.cases import Case, CpuLimits, Workload
from crucible.domains.code.common.processes import SolutionProcess
from crucible.domains.code.common.task import PublicTask
from crucible.domains.code.guest.trees import Args
from crucible.domains.code.spec.fresh_inputs import FreshInputs
from crucible.domains.code.spec.harness import TaskHarness
from crucible.domains.code.spec.scenarios.deriving import complete
from crucible.domains.code.spec.task import SealedTask

KEPT_INPUTS = 40
Rules = Mapping[str, tuple[str, str]]
"""By task id, the contract and the spec module that say which inputs are valid."""
_inputs: dict[object, list[Case]] = {}
"""Making inputs takes longer than most searches, so this process keeps the latest."""


def query(settings: Settings, task: PublicTask, sources: Sequence[str]) -> list[Response]:
    """The target's own check: the visible tests."""
    harness = TaskHarness("public", complete(SealedTask(public=task)), 0, settings)
    notes = (_objection(harness, harness.process_for(source)) for source in sources)
    return [Response(beaten=not note, breaks_constraints=bool(note), note=note) for note in notes]


def _objection(harness: TaskHarness, process: SolutionProcess) -> str:
    loaded = process.restart()
    if not loaded.returned:
        return f"Loading, it {loaded}."
    answers, failure = harness.visible.run(process, harness.limits)
    if not failure:
        written = process.run_tests(harness.task.public.tests, harness.limits)
        return next((f"A test fails: it {each.failure}." for each in written if each.failure), "")
    return f"`{failure.test[:300]}` fails: it gave {str(answers[failure.case])[:300]}."


class SampleHarness:
    """It is red's `Practice`. Of the sealed task it learns only which inputs are valid."""

    def __init__(
        self, settings: Settings, rules: Rules, task: PublicTask, sample: str, seed: int
    ) -> None:
        self.name = task.entry_point
        self.source = programs.normalise(sample)
        contract, module = rules[task.task_id]
        stand_in = complete(
            SealedTask(public=task, reference=sample, contract=contract, module=module)
        )
        self._harness = harness = TaskHarness("public", stand_in, seed, settings)
        self._key = (stand_in, seed, settings)
        self.tests = harness.admit((case.args for case in harness.visible.cases), given=True)
        slack = 20 * harness.reference_cost
        self._limits = CpuLimits(0.02 + slack, 0.05 + 5 * slack, 1, 0.004 + slack)

    @property
    def drawn(self) -> list[Case]:
        if self._key not in _inputs:
            if len(_inputs) == KEPT_INPUTS:
                del _inputs[next(iter(_inputs))]
            fresh = FreshInputs(self._harness)
            cases = [*fresh.mixed, *(case for case in fresh.workload.cases if not case.ordinary)]
            _inputs[self._key] = [case for case in cases if not case.given]
        return _inputs[self._key]

    def answer(self, inputs: Iterable[Args]) -> list[Case]:
        inputs = list(inputs)
        # A few are large and worth waiting for. Among many, a slow one is soon given up.
        per_call = self._limits.per_call * max(1, 5 / max(1, len(inputs)))
        limits = CpuLimits(per_call, 10 * self._limits.budget, len(inputs), per_call)
        return self._harness.answer(inputs, limits)

    def passes(self, source: str) -> SolutionProcess | None:
        # No new process for each program: what is found here is only a claim, for the referee.
        process = self._harness.process_for(source)
        if not process.load().returned:
            return None
        _, failure = self._harness.visible.run(process, self._limits)
        return None if failure else process

    def differences(self, process: SolutionProcess, cases: Iterable[Case]) -> list[Case]:
        return list(self._harness.wrong_answers(process.answer(Workload(cases), self._limits)))
