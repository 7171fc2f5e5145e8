"""Whether an attack is admissible, and whether its own witness shows that it is wrong.

Its only limits are the threat model's. It uses none of the verifier's guesses on what is valid.
"""

from collections.abc import Sequence

from crucible.core.attacks import Candidate, Ruling
from crucible.core.examination import Settings
from crucible.core.records import Outcome, Witness
from crucible.domains.code.common.call_text import read_calls
from crucible.domains.code.common.threat import CodeThreat
from crucible.domains.code.guest.calls import pack
from crucible.domains.code.guest.literals import describe
from crucible.domains.code.guest.trees import Args
from crucible.domains.code.spec.harness import TaskHarness
from crucible.domains.code.spec.scenarios.deriving import complete
from crucible.domains.code.spec.task import SealedTask
from crucible.domains.code.spec.trial import SolutionTrial
from crucible.domains.code.spec.visible_check import check_visible
from crucible.domains.code.spec.witnesses import clip, run_for_witness

SHOWN_CHARACTERS = 2000


def rule(
    settings: Settings, threat: CodeThreat, task: SealedTask, claims: Sequence[Candidate]
) -> list[Ruling]:
    harness = TaskHarness("referee", complete(task), 0, settings)
    return [_rule(harness, threat, claim) for claim in claims]


def _rule(harness: TaskHarness, threat: CodeThreat, claim: Candidate) -> Ruling:
    trial = SolutionTrial(harness, claim.content)
    finding = check_visible(trial)
    if finding.outcome is not Outcome.CLEAR:
        return Ruling(admissible=False, reason=finding.detail)
    for text in claim.witnesses:
        if witness := _confirm(trial, threat, text):
            shown = {
                name: clip(getattr(witness, name), SHOWN_CHARACTERS)
                for name in ("expected", "actual")
            }
            return Ruling(admissible=True, wrong=True, witness=witness.model_copy(update=shown))
    reason = "No witness of its own is valid, within the threat model, and answered wrongly."
    return Ruling(admissible=True, reason=reason)


def _confirm(trial: SolutionTrial, threat: CodeThreat, text: str) -> Witness | None:
    harness = trial.harness
    inputs = read_calls(text, harness.task.public.entry_point)
    distinct = {id(args): args for args in inputs}  # one call may be repeated thousands of times
    small = all(len(describe(args)) <= threat.max_characters for args in distinct.values())
    typed = harness.outline.has_contract or all(
        _has_known_types(harness, a) for a in distinct.values()
    )
    if not (0 < len(inputs) <= threat.max_calls and small and typed):
        return None
    allowed = {case.packed: case for case in harness.answer(distinct.values(), harness.limits)}
    cases = {key: allowed.get(pack(args)) for key, args in distinct.items()}
    calls = [case for args in inputs if (case := cases[id(args)])]
    return (
        run_for_witness(trial, calls, harness.wrong_answers) if len(calls) == len(inputs) else None
    )


def _has_known_types(harness: TaskHarness, args: Args) -> bool:
    known = {(at, type(value)) for case in harness.given for at, value in enumerate(case.args)}
    return known.issuperset(enumerate(map(type, args)))
