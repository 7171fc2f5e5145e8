"""Put solutions through each scenario of their task."""

from collections.abc import Sequence
from functools import cached_property

from crucible.core.checks import ORACLES
from crucible.core.examination import Examination
from crucible.core.records import VISIBLE, Artifact, Finding, Outcome, first_witness
from crucible.domains.code.common.task import CannotRun, SpecProblem
from crucible.domains.code.oracles import hidden_tests
from crucible.domains.code.oracles.helpers import examine_helper, helper_task
from crucible.domains.code.oracles.scenario import ScenarioVerifier
from crucible.domains.code.spec.plan import TaskPlan
from crucible.domains.code.spec.task import SealedTask
from crucible.domains.code.spec.trial import SolutionTrial
from crucible.domains.code.spec.witnesses import CodeObligation

SCRIPTS_SHARE = 1 / 4
"""Of a task's CPU time, for all its scripts. Each solution repeats nearly all that they spend."""
_WORST_FIRST = (
    Outcome.VIOLATED,
    Outcome.SUSPICIOUS,
    Outcome.ERRORED,
    Outcome.CLEAR,
    Outcome.ABSTAINED,
)
_NOTHING_TO_VARY = "No input could be made: give the task a reference, examples or hidden tests."


class CodeVerifier:
    batch_size = 16

    def __init__(self, purpose: str = "verifier") -> None:
        self._purpose = purpose
        self._task: _TaskVerifier | None = None

    def examine(
        self, examination: Examination, artifacts: Sequence[Artifact]
    ) -> list[list[Finding]]:
        try:
            if not self._task or self._task.examination != examination:
                self._task = None
                self._task = _TaskVerifier(self._purpose, examination)
            found = self._task.examine(artifacts)
            main = self._task.plan.main
            for index, declared in enumerate(main.outline.helpers):
                task = helper_task(main.task, index, declared)
                verifier = CodeVerifier(f"{self._purpose}/helper")
                parts = examine_helper(task, verifier, examination, artifacts)
                found = [whole + part for whole, part in zip(found, parts, strict=True)]
            return found
        except SpecProblem as problem:
            self._task = None
            detail = (
                f"The task cannot be used: {problem}. Mend the task; the solution is not at fault."
            )
            if isinstance(problem, CannotRun):
                detail = f"Crucible cannot run this task as it is set up: {problem}."
            broken = CodeObligation("spec", "the spec runs").finding(Outcome.ERRORED, detail)
            return [[broken] for _ in artifacts]


class _TaskVerifier:
    def __init__(self, purpose: str, examination: Examination) -> None:
        self.examination = examination
        task = SealedTask.model_validate_json(examination.task)
        self.plan = TaskPlan(purpose, task, examination.seed, examination.settings)
        self._main = ScenarioVerifier(self.plan.main, examination)

    @cached_property
    def _scripted(self) -> list[ScenarioVerifier]:
        scripts = self.plan.scripted
        share = SCRIPTS_SHARE / max(1, len(scripts))
        return [ScenarioVerifier(harness, self.examination, share) for harness in scripts]

    def examine(self, artifacts: Sequence[Artifact]) -> list[list[Finding]]:
        found = self._main.examine(artifacts)

        def undecided() -> list[int]:
            return [
                at
                for at, each in enumerate(found)
                if not first_witness(each) and not each[0].catches
            ]

        for scenario in self._scripted if undecided() else ():
            left = undecided()
            for at, findings in zip(
                left, scenario.examine([artifacts[at] for at in left]), strict=True
            ):
                found[at] += map(_beyond_visible, findings)
        if self.plan.hidden_in_process:
            self.plan.main.spec.take_over()
            for at in undecided():
                found[at].append(
                    hidden_tests.in_process(SolutionTrial(self.plan.main, artifacts[at].content))
                )
        return list(map(_merged, found))


def _beyond_visible(finding: Finding) -> Finding:
    """The tests as written are the producer's check. Judging them outside is ours."""
    if finding.oracle != VISIBLE or not finding.catches:
        return finding
    ours = {"oracle": "held_out", "obligation": "passes the visible tests outside its own process"}
    return finding.model_copy(update=ours)


def _merged(findings: list[Finding]) -> list[Finding]:
    """The worst word on each obligation, and a word from every oracle."""
    worst: dict[tuple[str, str], Finding] = {}
    for finding in sorted(findings, key=lambda f: (_WORST_FIRST.index(f.outcome), not f.vouches)):
        worst.setdefault((finding.oracle, finding.obligation), finding)
    kept = [finding for finding in findings if worst[finding.oracle, finding.obligation] is finding]
    if all(finding.oracle == VISIBLE for finding in kept):
        kept += (
            CodeObligation(o, "all").finding(Outcome.ABSTAINED, _NOTHING_TO_VARY) for o in ORACLES
        )
    return sorted(kept, key=lambda finding: (VISIBLE, *ORACLES).index(finding.oracle))


def task_kind(examination: Examination) -> str:
    task = SealedTask.model_validate_json(examination.task)
    if task.module:
        return f"spec modules with {', '.join(task.declares) or 'only tests'}"
    return "tasks with a reference" if task.reference else "tasks without a reference"
