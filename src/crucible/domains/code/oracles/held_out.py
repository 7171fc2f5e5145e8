"""Held-out: fresh valid inputs, answered by the reference or judged by the task's checker."""

from functools import partial

from crucible.core.records import Finding, Outcome
from crucible.domains.code.bench import Bench
from crucible.domains.code.cases import Answers, returned, unanswered
from crucible.domains.code.evidence import Faults, Obligation, prosecute
from crucible.domains.code.trial import Trial, show

ORACLE = "held_out"


def wrong_answers(bench: Bench, answers: Answers) -> Faults:
    differing = [
        (case, line)
        for case, line in answers.items()
        if line != case.expected
        and not unanswered(line)
        and (case.expected or returned(line))
        and not (case.expected and bench.matcher.same(case, case.expected, line))
    ]
    if not bench.outline.has_checker:
        return {case: show(case.expected) for case, _ in differing if case.expected}
    pairs = [(case, line) for case, line in differing if returned(line)]
    rulings = dict(zip((case for case, _ in pairs), bench.spec.check(None, pairs), strict=True))
    if not bench.outline.has_reference:
        return {
            case: "an answer that the checker accepts" for case, ok in rulings.items() if not ok
        }
    # A checker that rejects the reference's own answer cannot speak on that input.
    rejected = [(case, case.expected or "") for case, _ in differing if not rulings.get(case)]
    sound = bench.spec.check(None, rejected)
    return {case: show(line) for (case, line), ok in zip(rejected, sound, strict=True) if ok}


def can_judge(bench: Bench) -> bool:
    return bench.outline.has_reference or bench.outline.has_checker


def examine(trial: Trial) -> list[Finding]:
    right = Obligation(
        ORACLE, "gives the right answer on fresh inputs", partial(wrong_answers, trial.bench)
    )
    if not can_judge(trial.bench):
        return [right.finding(Outcome.ABSTAINED, "The task has no reference and no checker.")]
    if faults := right.find_faults(trial.answers):
        return [prosecute(trial, right, faults, trial.history)]
    skipped = sum(map(unanswered, trial.answers.values()))
    if not (checked := len(trial.answers) - skipped):
        reason = "No fresh input could be made or answered: give the task examples or strategies."
        return [right.finding(Outcome.ABSTAINED, reason)]
    detail = f"Right on {checked} fresh inputs; {skipped} skipped at a limit."
    return [right.finding(Outcome.CLEAR, detail, vouches=True)]
