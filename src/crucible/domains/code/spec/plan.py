"""All that is run for one task: its scenarios, and the tests that can only run as written."""

from functools import cached_property

from crucible.core.examination import Settings
from crucible.domains.code.common.task import SpecProblem
from crucible.domains.code.spec.harness import TaskHarness
from crucible.domains.code.spec.scenarios import deriving
from crucible.domains.code.spec.scenarios.deriving import Scenario
from crucible.domains.code.spec.task import SealedTask
from crucible.domains.code.spec.tests_beside import require_reference_passes


class TaskPlan:
    def __init__(self, purpose: str, task: SealedTask, seed: int, settings: Settings) -> None:
        self._purpose = purpose
        self.main = main = TaskHarness(purpose, deriving.complete(task), seed, settings)
        """Its scenario is a call of the entry point, or a run of the program."""
        task = main.task
        preamble = main.outline.preamble
        self._visible: list[Scenario] = []
        self._hidden: list[Scenario] = []
        self.hidden_in_process = False
        if not main.replays:
            require_reference_passes(main, task.public.tests)
            self._visible += filter(None, deriving.from_tests(task, task.public.tests, preamble))
        if not main.replays_hidden:
            require_reference_passes(main, task.hidden_test)
            found = deriving.from_tests(task, task.hidden_test, preamble)
            self._hidden = [each for each in found if each and each.case.answer is not None]
            self.hidden_in_process = len(self._hidden) < len(found) or not found
        if task.reference and not task.module:
            examples = [case.args for case in main.given[:10]]
            self._visible[:0] = deriving.from_signature(task, examples)
            if not (main.replays and main.replays_hidden):
                self._visible[:0] = deriving.from_methods(task)

    @cached_property
    def scripted(self) -> list[TaskHarness]:
        """A scenario that the reference cannot play, or not alike twice, observes nothing."""
        main = self.main
        harnesses = []
        for task in deriving.as_tasks(main.task, self._visible, self._hidden):
            try:
                harness = TaskHarness(self._purpose, task, main.seed, main.settings)
                usable = not main.outline.has_reference or _is_repeatable(harness)
            except SpecProblem:
                usable = False
            if usable:
                harnesses.append(harness)
            elif task.hidden_cases:
                self.hidden_in_process = True
        return harnesses


def _is_repeatable(harness: TaskHarness) -> bool:
    examples = harness.given
    runs = (harness.spec.answer(examples, harness.limits) for _ in range(2))
    return bool(examples) and not any(map(harness.disagreements, runs))
