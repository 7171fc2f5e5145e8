"""The producer's own check: the solution loads, and passes the task's visible tests."""

import re

from crucible.core.records import VISIBLE, Finding, Outcome, Witness
from crucible.domains.code.common.cases import Answers, CallResult, CallStatus
from crucible.domains.code.spec.harness import Faults
from crucible.domains.code.spec.trial import SolutionTrial
from crucible.domains.code.spec.visible_tests import FailedTest
from crucible.domains.code.spec.witnesses import CodeObligation, reproduce, tell

PASSES = CodeObligation(VISIBLE, "passes the visible tests")
_NO_LIBRARY = "ModuleNotFoundError"
"""The module may be invented, or only missing on this machine. A person can tell."""


def check_visible(trial: SolutionTrial) -> Finding:
    if not trial.loaded.returned:
        return _did_not_load(trial)
    if not trial.harness.visible.cases:
        return PASSES.finding(Outcome.ABSTAINED, "The task has no visible tests.")
    answers, failure = trial.harness.visible.run(trial.process, trial.harness.limits)
    trial.scale_limits(trial.process.cost / len(answers))
    if failure:
        return _failed(trial, failure, answers[failure.case])
    trial.accepted = answers
    return PASSES.clear(f"It passes the visible tests ({len(answers)} calls).")


def _failed(trial: SolutionTrial, failure: FailedTest, result: CallResult) -> Finding:
    case, test, stated = failure
    if result.unanswered or result.raised(_NO_LIBRARY):
        return PASSES.suspicious(f"{trial.harness.render(case)} {result}.")
    if _cannot_be_replayed(trial, result, test):
        return PASSES.suspicious(f"`{test}` cannot be run on plain data by position: got {result}.")
    expected = "a value" if result.status is CallStatus.DIED else f"a value such that {test}"
    if stated:
        expected = stated
    elif known := trial.harness.admit([case.args], given=True):
        expected = str(known[0].expected) or expected

    def fails_again(answers: Answers) -> Faults:
        again = answers[case]
        return {case: expected} if again == result or (again.crashed and result.crashed) else {}

    if witness := reproduce(trial, case, trial.process.history, fails_again):
        return PASSES.finding(Outcome.VIOLATED, f"{tell(witness)}.", witness=witness)
    return PASSES.suspicious(f"`{test}` failed once, but not in a fresh process.")


def _cannot_be_replayed(trial: SolutionTrial, result: CallResult, test: str) -> bool:
    if result.returned:
        return result.text.startswith("Opaque(") and bool(re.search(r"\)\.\w", test))
    by_position = result.raised("TypeError") and " positional" in result.text
    return trial.harness.outline.uses_keywords and by_position


def _did_not_load(trial: SolutionTrial) -> Finding:
    result = trial.loaded
    detail = f"While loading, it {result}."
    if not result.crashed or result.raised(_NO_LIBRARY) or not trial.process.restart().crashed:
        return PASSES.suspicious(detail)
    harness = trial.harness
    case = next(iter(harness.given or harness.visible.cases), None)
    witness = Witness(
        call=harness.render(case) if case else harness.task.public.entry_point,
        expected=(case and str(case.expected)) or "a program that loads",
        actual=f"{result} while loading",
    )
    return PASSES.finding(Outcome.VIOLATED, detail, witness=witness)
