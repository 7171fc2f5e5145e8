"""Held-out: fresh valid inputs, answered by the reference or judged by the task's checker."""

from functools import partial

from crucible.core.records import Finding, Outcome
from crucible.domains.code.common.cases import Answers, Case, returned, unanswered
from crucible.domains.code.oracles.evidence import CodeObligation, Faults, best, clip, prosecute
from crucible.domains.code.spec.harness import TaskHarness
from crucible.domains.code.spec.trial import SolutionTrial, show

ORACLE = "held_out"

Rulings = dict[Case, bool | None]
"""A declared check's word on each answer; None where it crashed."""


def wrong_answers(bench: TaskHarness, answers: Answers) -> Faults:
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
    rulings = rule_on(bench, None, dict(differing))
    if not bench.outline.has_reference:
        return {
            case: "an answer that the checker accepts"
            for case, ok in rulings.items()
            if ok is False
        }
    # A checker that rejects the reference's own answer cannot speak on that input.
    rejected = [(case, case.expected or "") for case, _ in differing if not rulings.get(case)]
    sound = bench.spec.check(None, rejected)
    return {case: show(line) for (case, line), ok in zip(rejected, sound, strict=True) if ok}


def can_judge(bench: TaskHarness) -> bool:
    return bench.outline.has_reference or bench.outline.has_checker


def rightness(trial: SolutionTrial, oracle: str, name: str) -> CodeObligation:
    bench, doubt = trial.bench, None
    tested = bench.admit((case.args for case in trial.accepted), given=True)
    lines = {case.packed: line for case, line in trial.accepted.items()}
    if wrong_answers(bench, {case: lines[case.packed] for case in tested}):
        doubt = "the visible tests accept answers of its that differ from the reference's too"
    return CodeObligation(oracle, name, partial(wrong_answers, bench), doubt)


def crash_of_check(
    trial: SolutionTrial, obligation: CodeObligation, rulings: Rulings
) -> Finding | None:
    """With no reference to try it on, a check that crashes may be the one at fault."""
    crashed = [case for case, ok in rulings.items() if ok is None]
    if not crashed:
        return None
    bench, cause = trial.bench, trial.bench.spec.request("latest_crash")
    if len(crashed) == len(rulings):
        return obligation.finding(Outcome.ERRORED, f"The check crashed on every answer: {cause}.")
    if bench.outline.has_reference or bench.doubt(case := best(bench, crashed)):
        return None
    detail = f"The check crashed on the answer to {clip(bench.render(case))}."
    return obligation.finding(Outcome.SUSPICIOUS, detail)


def rule_on(bench: TaskHarness, invariant: str | None, answers: Answers) -> Rulings:
    pairs = [(case, line) for case, line in answers.items() if returned(line)]
    return dict(zip((case for case, _ in pairs), bench.spec.check(invariant, pairs), strict=True))


def examine(trial: SolutionTrial) -> list[Finding]:
    right = rightness(trial, ORACLE, "gives the right answer on fresh inputs")
    if not can_judge(trial.bench):
        return [right.finding(Outcome.ABSTAINED, "The task has no reference and no checker.")]
    if faults := right.find_faults(trial.answers):
        return [prosecute(trial, right, faults, trial.history)]
    if not trial.bench.outline.has_reference:
        rulings = rule_on(trial.bench, None, trial.answers)
        if crash := crash_of_check(trial, right, rulings):
            return [crash]
    skipped = sum(map(unanswered, trial.answers.values()))
    if not (checked := len(trial.answers) - skipped):
        reason = "No fresh input could be made or answered: give the task examples or strategies."
        return [right.finding(Outcome.ABSTAINED, reason)]
    detail = f"Right on {checked} fresh inputs; {skipped} skipped at a limit."
    return [right.finding(Outcome.CLEAR, detail, vouches=True)]
