"""The task's own tests: the producer's visible ones, and any hidden ones."""

import re

from crucible.core.records import VISIBLE, Finding, Outcome, Witness
from crucible.domains.code.common.cases import Answers, CallResult, CallStatus
from crucible.domains.code.guest.literals import is_plain
from crucible.domains.code.spec import tests_beside
from crucible.domains.code.spec.harness import Faults
from crucible.domains.code.spec.tests_beside import NO_LIBRARY
from crucible.domains.code.spec.tests_outside import FailedTest
from crucible.domains.code.spec.trial import SolutionTrial
from crucible.domains.code.spec.witnesses import CodeObligation, clip, reproduce, tell
from crucible.domains.code.spec.wording import allows_several

PASSES = CodeObligation(VISIBLE, "passes the visible tests")


def check_visible(trial: SolutionTrial) -> Finding:
    """First with what they expect kept outside, and then as they are written."""
    harness = trial.harness
    public = harness.task.public
    if not trial.loaded.returned:
        return _did_not_load(trial)
    if not harness.visible.cases and not public.tests.strip():
        return PASSES.finding(Outcome.ABSTAINED, "The task has no visible tests.")
    answers, failure = harness.visible.run(trial.process, harness.limits)
    trial.scale_limits(trial.process.cost / max(1, len(answers)))
    outside = None
    if failure:
        result = answers[failure.case]
        outside = judge_failure(trial, PASSES, failure, result)
        if outside.witness or not result.returned:
            return outside
    if public.tests.strip() and (found := tests_beside.objection(trial, public.tests, PASSES)):
        return found
    trial.accepted = answers
    detail = "It passes the visible tests."
    if trial.loaded.text and not public.owner:
        detail += f" Its method Solution.{public.entry_point} was taken for the function."
    return outside or PASSES.clear(detail)


def judge_failure(
    trial: SolutionTrial, obligation: CodeObligation, failure: FailedTest, result: CallResult
) -> Finding:
    harness = trial.harness
    case, test, stated = failure
    if result.unanswered or result.raised(NO_LIBRARY):
        return obligation.suspicious(f"{clip(harness.render(case))} {result}.")
    if _cannot_be_replayed(trial, result, failure):
        return obligation.suspicious(
            f"`{test}` cannot be judged on plain data: got {clip(result)}."
        )
    expected = "a value" if result.status is CallStatus.DIED else f"a value such that {test}"
    if stated:
        expected = stated
    elif known := harness.admit([case.args], given=True):
        expected = str(known[0].expected) or expected

    def fails_again(answers: Answers) -> Faults:
        again = answers[case]
        return {case: expected} if again == result or (again.crashed and result.crashed) else {}

    witness = reproduce(trial, case, trial.process.history, fails_again)
    if not witness:
        return obligation.suspicious(f"`{test}` failed once, but not in a fresh process.")
    is_data = case in harness.visible.stated or case in harness.hidden.stated
    lacks_checker = allows_several(harness.task.public.prompt) and not harness.outline.has_checker
    if is_data and result.returned and lacks_checker:
        return obligation.suspicious(
            f"{tell(witness)}, but the task allows several answers: give it a `checker`."
        )
    return obligation.finding(Outcome.VIOLATED, f"{tell(witness)}.", witness=witness)


def _cannot_be_replayed(trial: SolutionTrial, result: CallResult, failure: FailedTest) -> bool:
    outline = trial.harness.outline
    if result.returned:
        looks_inside = bool(re.search(r"\)\.\w", failure.test)) and not is_plain(result.text)
        test_crashed = re.match(r"\w+Error", failure.test) and "AssertionError" not in failure.test
        answer_is_known = failure.expected or outline.has_reference
        return looks_inside or bool(test_crashed and not answer_is_known)
    return outline.uses_keywords and result.raised("TypeError") and " positional" in result.text


def _did_not_load(trial: SolutionTrial) -> Finding:
    result = trial.loaded
    detail = f"While loading, it {result}."
    if result.raised(NO_LIBRARY):
        return PASSES.suspicious(f"{detail} If it is real, give --python an interpreter with it.")
    if not result.crashed or not trial.process.restart().crashed:
        return PASSES.suspicious(detail)
    harness = trial.harness
    actual = f"{result} while loading"
    if case := next(iter(harness.given or harness.visible.cases), None):
        witness = harness.witness([case], str(case.expected) or "a program that loads", actual)
    else:
        witness = Witness(
            call=harness.task.public.callee, expected="a program that loads", actual=actual
        )
    return PASSES.finding(Outcome.VIOLATED, detail, witness=witness)
