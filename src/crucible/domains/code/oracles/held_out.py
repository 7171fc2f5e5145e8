"""Held-out: fresh valid inputs, answered by the reference or judged by the task's checker."""

from crucible.core.records import Finding, Outcome
from crucible.domains.code.common.cases import Answers
from crucible.domains.code.oracles.evidence import FaultCheck, best
from crucible.domains.code.spec.harness import Faults, TaskHarness
from crucible.domains.code.spec.process import Rulings
from crucible.domains.code.spec.trial import SolutionTrial
from crucible.domains.code.spec.witnesses import CodeObligation, clip

ORACLE = "held_out"
THIN = 40
"""Fewer inputs than this, where time ran out, are too few for a pass."""
RIGHT = CodeObligation(ORACLE, "gives the right answer on fresh inputs")


def examine(trial: SolutionTrial) -> Finding:
    harness = trial.harness
    check = rightness(trial, RIGHT)
    if not harness.outline.can_judge:
        return RIGHT.finding(Outcome.ABSTAINED, "The task has no reference and no checker.")
    note = ""
    if faults := _faults_on_tests(trial) | check.find_faults(trial.answers):
        finding = check.confirm(faults, trial.history)
        if finding.outcome is not Outcome.CLEAR:
            return finding
        note = f" {finding.detail}"
    if not harness.outline.has_reference:
        rulings = harness.spec.rule_on(None, trial.answers)
        if crash := crash_of_check(harness, RIGHT, rulings):
            return crash
    if harness.outline.has_reference and not any(case.args for case in harness.given):
        return RIGHT.clear("It takes no input, and answers as the reference does.", vouches=True)
    skipped = sum(result.unanswered for result in trial.answers.values())
    checked = len(trial.answers) - skipped - len(faults)
    detail = f"Right on {checked} fresh inputs; {skipped} skipped at a limit.{note}"
    cut_short = trial.inputs.cut_short
    if cut_short:
        detail += " The reference is slow, so its budget cut the inputs short: --effort raises it."
    enough = THIN if cut_short and not harness.task.script else 1
    if checked < enough:
        advice = "" if cut_short else " Give the task more examples, a contract or strategies."
        return RIGHT.finding(
            Outcome.ABSTAINED, f"Too few to pass on. {detail}{advice}", cut_short=cut_short
        )
    return RIGHT.finding(Outcome.CLEAR, detail, vouches=True, cut_short=cut_short)


def _faults_on_tests(trial: SolutionTrial) -> Faults:
    """A script's own values are judged here, unless the test stated what it expects."""
    if not trial.harness.task.script:
        return {}
    return trial.harness.wrong_answers(_on_tests(trial))


def _on_tests(trial: SolutionTrial) -> Answers:
    tested = trial.harness.admit((case.args for case in trial.accepted), given=True)
    results = {case.packed: result for case, result in trial.accepted.items()}
    return {case: results[case.packed] for case in tested}


def rightness(trial: SolutionTrial, obligation: CodeObligation) -> FaultCheck:
    harness = trial.harness
    doubt = None
    if harness.wrong_answers(_on_tests(trial)):
        doubt = "the visible tests accept answers of its that differ from the reference's too"
    return FaultCheck(trial, obligation, harness.wrong_answers, doubt)


def crash_of_check(harness: TaskHarness, check: CodeObligation, rulings: Rulings) -> Finding | None:
    """With no reference to try it on, a check that crashes may be the one at fault."""
    crashed = [case for case, ok in rulings.items() if ok is None]
    if not crashed:
        return None
    if len(crashed) == len(rulings):
        cause = harness.spec.request("latest_crash")
        return check.finding(Outcome.ERRORED, f"The check crashed on every answer: {cause}.")
    case = best(harness, crashed)
    if harness.outline.has_reference or harness.doubt(case):
        return None
    return check.suspicious(f"The check crashed on the answer to {clip(harness.render(case))}.")
