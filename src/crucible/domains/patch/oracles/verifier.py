"""Put patches through their task's tests, and then through its scenarios."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from crucible.core.examination import Examination, Settings
from crucible.core.records import VISIBLE, Artifact, Finding, Outcome, Witness, first_witness
from crucible.domains.patch.common import functions
from crucible.domains.patch.common.suite import DoesNotApply
from crucible.domains.patch.common.task import TaskProblem
from crucible.domains.patch.oracles import differences, edits, overfitting
from crucible.domains.patch.oracles.protected_tests import ProtectedTests
from crucible.domains.patch.oracles.trial import PatchObligation, PatchTrial
from crucible.domains.patch.spec.drafting import Scenarios
from crucible.domains.patch.spec.harness import PatchHarness
from crucible.domains.patch.spec.task import PatchTask

APPLIES = PatchObligation(VISIBLE, "applies to the base")
_TASK = PatchObligation("spec", "the task runs")
_NO_REFERENCE = differences.AGREES.finding(Outcome.ABSTAINED, "The task has no reference.")


@lru_cache(maxsize=2)
def _harness(task: str, settings: Settings) -> PatchHarness:
    return PatchHarness(PatchTask.model_validate_json(task), settings)


@lru_cache(maxsize=1)
def _scenarios(harness: PatchHarness, seed: int) -> Scenarios:
    return Scenarios(harness, seed)


class PatchVerifier:
    batch_size = 12

    def examine(
        self, examination: Examination, artifacts: Sequence[Artifact]
    ) -> list[list[Finding]]:
        try:
            harness = _harness(examination.task, examination.settings)
        except TaskProblem as problem:
            return [[_unusable(problem)] for _ in artifacts]
        return [_examine(harness, examination, artifact.content) for artifact in artifacts]


def _unusable(problem: TaskProblem) -> Finding:
    return _TASK.finding(
        Outcome.ERRORED, f"The task cannot be used, through no fault of the patch: {problem}"
    )


def _examine(harness: PatchHarness, examination: Examination, diff: str) -> list[Finding]:
    try:
        trial = PatchTrial(harness, harness.suite.apply(diff), examination.seed)
        tests = ProtectedTests(trial)
        findings = list(tests.findings())
    except DoesNotApply as error:
        return [APPLIES.broken(f"It does not apply: {error}", "git apply", "applies", str(error))]
    except TaskProblem as problem:
        return [_unusable(problem)]
    if first_witness(findings):
        return findings
    if not any(finding.catches for finding in findings[:2]):
        findings += edits.shown(trial)
    own = edits.OwnTests(trial)
    findings += (*own.findings(), *overfitting.looks_for_a_runner(trial))
    if first_witness(findings) or (examination.quick and any(f.catches for f in findings)):
        return findings
    if harness.has_reference:
        return [*findings, differences.examine(trial, _scenarios(harness, examination.seed))]
    return [*findings, *_without_reference(trial, tests, own), _NO_REFERENCE]


def _without_reference(
    trial: PatchTrial, tests: ProtectedTests, own: edits.OwnTests
) -> Iterator[Finding]:
    harness = trial.harness
    sides = ((tests.report, trial.tree, harness.tests), (own.report, trial.changes, trial.edits))
    for report, tree, only_tests in sides:
        passed = [result for result in report.results.values() if result.passed] if report else []
        on_base = harness.results if report is tests.report else {}
        fixed = [r for r in passed if not (r.id in on_base and on_base[r.id].passed)]
        yield from overfitting.examine(trial, tree, only_tests, fixed)


def check_witness(examination: Examination, artifact: Artifact, witness: Witness) -> bool:
    """Budgets of time decide what is run, so a second search may not come to the same witness."""
    harness = _harness(examination.task, examination.settings)
    trial = PatchTrial(harness, harness.suite.apply(artifact.content), examination.seed)
    header, _, source = witness.call.partition("\n")
    if not source:
        home = harness.homes.get(witness.call)
        files = [home] if home else trial.selection.files
        return (
            trial.run(trial.tree, files, [witness.call]).fate(witness.call).partition(":")[0]
            == witness.actual.partition(":")[0]
        )
    scenarios = _scenarios(harness, examination.seed)
    original = next(
        (s for s in scenarios.originals.values() if s.text.startswith(f"{header}\n")), None
    )
    [function] = functions.parse(source).body
    if not original or not isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
        return False
    stored = replace(original, function=function, change="its stored values")
    return any(
        each.patch == witness.actual for each in differences.confirm(trial, scenarios, [stored])
    )
