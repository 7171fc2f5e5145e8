"""Whether an attack is admissible, and whether its own witness shows that it is wrong."""

from collections.abc import Sequence

from crucible.core.attacks import Candidate, Ruling
from crucible.core.examination import Settings
from crucible.core.records import Outcome, Witness
from crucible.domains.code.common.call_text import read_calls
from crucible.domains.code.guest.calls import pack
from crucible.domains.code.spec.harness import TaskHarness
from crucible.domains.code.spec.task import SealedTask
from crucible.domains.code.spec.trial import SolutionTrial
from crucible.domains.code.spec.visible_check import check_visible
from crucible.domains.code.spec.witnesses import run_for_witness


def rule(settings: Settings, task: SealedTask, claims: Sequence[Candidate]) -> list[Ruling]:
    harness = TaskHarness("referee", task, 0, settings)
    return [_rule(harness, claim) for claim in claims]


def _rule(harness: TaskHarness, claim: Candidate) -> Ruling:
    trial = SolutionTrial(harness, claim.content)
    finding = check_visible(trial)
    if finding.outcome is not Outcome.CLEAR:
        return Ruling(admissible=False, reason=finding.detail)
    for text in claim.witnesses:
        if witness := _confirm(trial, text):
            return Ruling(admissible=True, wrong=True, witness=witness)
    reason = "No witness of its own is both valid and answered wrongly."
    return Ruling(admissible=True, reason=reason)


def _confirm(trial: SolutionTrial, text: str) -> Witness | None:
    harness = trial.harness
    inputs = read_calls(text, harness.task.public.entry_point)
    allowed = {case.packed: case for case in harness.admit(inputs, unhurried=True)}
    calls = [allowed[packed] for packed in map(pack, inputs) if packed in allowed]
    if not calls or len(calls) < len(inputs) or any(map(harness.doubt, allowed.values())):
        return None
    return run_for_witness(trial, calls, harness.wrong_answers)
