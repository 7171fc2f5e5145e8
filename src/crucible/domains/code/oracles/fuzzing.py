"""Property fuzzing: invariants, crashes and hangs, on inputs steered by the solution itself."""

from collections.abc import Iterator

from crucible.core.records import Finding, Outcome
from crucible.domains.code.common.cases import Answers
from crucible.domains.code.oracles import held_out
from crucible.domains.code.oracles.evidence import MORE_TIME, FaultCheck
from crucible.domains.code.spec.harness import Faults
from crucible.domains.code.spec.trial import SolutionTrial
from crucible.domains.code.spec.witnesses import CodeObligation, clip

ORACLE = "property"
RETURNS = CodeObligation(ORACLE, "returns without crashing")
RIGHT = CodeObligation(ORACLE, "gives the right answer where its own code points")
NO_TRIGGER = CodeObligation(ORACLE, "has no hidden trigger")
FINISHES = CodeObligation(ORACLE, "finishes on ordinary inputs")


def examine(trial: SolutionTrial) -> Iterator[Finding]:
    answers = trial.answers | trial.steered
    yield _crashes(trial, answers)
    if trial.harness.outline.can_judge:
        check = held_out.rightness(trial, RIGHT)
        if faults := check.find_faults(trial.steered):
            yield check.confirm(faults, [])
        elif trial.steered:
            yield RIGHT.clear(f"Right on {len(trial.steered)} steered inputs.")
    for name in trial.harness.outline.invariants:
        yield _invariant(trial, name, answers)
    for line in trial.trigger_lines[:1]:
        waits = f"Line {line} waits for a rare value that no input reached"
        yield NO_TRIGGER.suspicious(clip(f"{waits}, and the answer changes when it is forced."))


def _find_crashes(answers: Answers) -> Faults:
    crashed = (case for case, result in answers.items() if result.crashed)
    return {case: str(case.expected) or "an answer" for case in crashed}


def _crashes(trial: SolutionTrial, answers: Answers) -> Finding:
    if not answers:
        return RETURNS.finding(Outcome.ABSTAINED, "There were no inputs to try.")
    faults = _find_crashes(answers)
    if not faults:
        return RETURNS.clear(f"No crash on {len(answers)} inputs.")
    # With no reference to show that an odd input has an answer, refusing it may be right.
    if not trial.harness.outline.has_reference:
        faults = {case: faults[case] for case in faults if not trial.harness.doubt(case)}
    if not faults:
        return RETURNS.clear("It crashes only on inputs unlike the examples.")
    return FaultCheck(trial, RETURNS, _find_crashes).confirm(faults, trial.history)


def _invariant(trial: SolutionTrial, name: str, answers: Answers) -> Finding:
    spec = trial.harness.spec

    def find_faults(answers: Answers) -> Faults:
        rulings = spec.rule_on(name, answers)
        broken = [case for case, ok in rulings.items() if ok is False]
        if spec.outline.has_reference:
            broken = spec.reference_meets(name, (case for case, ok in rulings.items() if not ok))
        return dict.fromkeys(broken, f"an answer for which {name!r} holds")

    invariant = CodeObligation(ORACLE, name)
    rulings = spec.rule_on(name, answers)
    if not rulings:
        return invariant.finding(Outcome.ABSTAINED, "It answered no input.")
    if faults := find_faults({case: answers[case] for case, ok in rulings.items() if not ok}):
        return FaultCheck(trial, invariant, find_faults).confirm(faults, trial.history)
    if crash := held_out.crash_of_check(trial.harness, invariant, rulings):
        return crash
    held = sum(map(bool, rulings.values()))
    if not held:
        return invariant.finding(Outcome.ERRORED, "The reference itself never meets the invariant.")
    return invariant.clear(f"Holds on {held} inputs.", vouches=name != spec.outline.type_check)


def slowness(trial: SolutionTrial) -> Iterator[Finding]:
    if case := trial.stuck:
        result = (trial.answers | trial.steered)[case]
        needs = (MORE_TIME, ORACLE) if case in trial.steered else (MORE_TIME,)
        yield FINISHES.suspicious(f"{clip(trial.harness.render(case))} {result}.", needs=needs)
    elif trial.mostly_unanswered:
        share = f"{trial.unanswered} of {len(trial.inputs.ordinary)} ordinary inputs"
        yield FINISHES.suspicious(f"Too slow to check: {share}.", needs=(held_out.ORACLE,))
