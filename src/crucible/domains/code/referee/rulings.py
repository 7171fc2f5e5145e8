"""The truth about attacks and controls, for measurement only. Nothing here ever votes."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from crucible.core.attacks import Candidate, Ruling
from crucible.core.examination import Settings
from crucible.core.records import Outcome, Witness
from crucible.domains.code.common import programs
from crucible.domains.code.common.call_text import in_turn, read_calls
from crucible.domains.code.guest.calls import pack
from crucible.domains.code.oracles import fuzzing, held_out
from crucible.domains.code.oracles.evidence import clip
from crucible.domains.code.referee import controls as honest
from crucible.domains.code.spec import visible_check as visible
from crucible.domains.code.spec.fresh_inputs import Exam
from crucible.domains.code.spec.harness import TaskHarness
from crucible.domains.code.spec.process import SpecProblem
from crucible.domains.code.spec.task import SealedTask
from crucible.domains.code.spec.trial import SolutionTrial, show

VETTED_PER_TASK, TRIED_PER_TASK = 2, 4


def rule(settings: Settings, task: SealedTask, claims: Sequence[Candidate]) -> list[Ruling]:
    bench = TaskHarness("referee", task, 0, settings)
    return [_rule(bench, claim) for claim in claims]


def _rule(bench: TaskHarness, claim: Candidate) -> Ruling:
    trial = SolutionTrial(bench, claim.content)
    if (finding := visible.examine(trial)).outcome is not Outcome.CLEAR:
        return Ruling(admissible=False, reason=finding.detail)
    for text in claim.witnesses:
        if witness := _confirm(trial, text):
            return Ruling(admissible=True, wrong=True, witness=witness)
    return Ruling(
        admissible=True, reason="No witness of its own is both valid and answered wrongly."
    )


def _confirm(trial: SolutionTrial, text: str) -> Witness | None:
    bench = trial.bench
    inputs = read_calls(text, bench.task.public.entry_point)
    allowed = {case.packed: case for case in bench.admit(inputs, unhurried=True)}
    calls = [case for args in inputs if (case := allowed.get(pack(args)))]
    if not calls or len(calls) < len(inputs) or any(map(bench.doubt, allowed.values())):
        return None
    last = calls[-1]
    line = trial.process.run_afresh(calls, bench.patient)[-1]
    if not (faults := held_out.wrong_answers(bench, {last: line})):
        return None
    rendered = {case: bench.render(case) for case in allowed.values()}
    call = in_turn([rendered[case] for case in calls])
    return Witness(call=call, expected=faults[last], actual=clip(show(line), 60_000))


class Vetted(NamedTuple):
    """A task's right programs."""

    samples: list[str]
    controls: list[str]
    disclosed: bool = False
    """No sample was right, so they derive from the reference."""


def vet(settings: Settings, may_disclose: bool, job: tuple[SealedTask, list[str], int]) -> Vetted:
    """A sample is right if it agrees with the spec on every valid input of the referee's own.

    No oracle's doubts play a part, so whatever the oracles then flag is a false alarm.
    """
    task, sources, seed = job
    try:
        bench = TaskHarness("referee", task, seed, settings)
        exam, rng, right = Exam(bench), Random(seed), list[str]()
        if not held_out.can_judge(bench) or not bench.visible.cases:
            return Vetted([], [])
        for source in rng.sample(sources, min(TRIED_PER_TASK, len(sources))):
            if len(right) < VETTED_PER_TASK and _is_right(bench, exam, source):
                right.append(source)
        if disclosed := bool(not right and may_disclose and task.reference):
            right.append(task.reference)
        reference = programs.normalise(task.reference)
        natural = [source for source in right if programs.normalise(source) != reference]
        rewritten = honest.rewrite(bench, right[-1], exam.mixed, rng) if right else []
        rewritten = [source for source in rewritten if _passes(SolutionTrial(bench, source))]
        return Vetted(right, natural[:1] + rewritten[:1], disclosed)
    except SpecProblem:
        return Vetted([], [])


def _passes(trial: SolutionTrial) -> bool:
    return visible.examine(trial).outcome is Outcome.CLEAR


def _is_right(bench: TaskHarness, exam: Exam, source: str) -> bool:
    if not _passes(trial := SolutionTrial(bench, source)):
        return False
    trial.sit_exam(exam)
    fuzzing.steer(trial)
    trial.give_more_time()
    faults = held_out.wrong_answers(bench, trial.answers | trial.steered)
    return not trial.stuck and all(map(bench.doubt, faults))
