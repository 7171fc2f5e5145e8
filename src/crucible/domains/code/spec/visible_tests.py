"""Judge the visible tests with the solution in one process and the asserts in another."""

from collections.abc import Callable
from typing import NamedTuple

from crucible.domains.code.common.cases import Answers, Case
from crucible.domains.code.guest.calls import RAISED, RETURNED
from crucible.domains.code.guest.literals import parse
from crucible.domains.code.spec.process import SpecProblem, SpecProcess

MAX_ROUNDS = 500
MAX_REMEMBERED = 200


class FailedTest(NamedTuple):
    case: Case
    test: str
    expected: str | None


class Judgement(NamedTuple):
    answers: Answers
    failure: FailedTest | None


class VisibleTests:
    def __init__(self, spec: SpecProcess) -> None:
        self._spec = spec
        self._cases: dict[str, Case] = {}
        self._judged: dict[tuple[tuple[str, str], ...], tuple[list[Case], FailedTest | None]] = {}
        self.cases, _ = self._judge({})
        """The calls that the tests make whatever the answers are."""

    def judge(self, answer: Callable[[list[Case]], Answers]) -> Judgement:
        """Tests may choose a call by an earlier answer, so ask until they need no more."""
        answers: Answers = {}
        needs, failure = self.cases, None
        for _ in range(MAX_ROUNDS):
            if not needs:
                return Judgement(answers, failure)
            answers |= answer(needs)
            if stuck := next((c for c in needs if answers[c][0] not in (RETURNED, RAISED)), None):
                return Judgement(answers, FailedTest(stuck, answers[stuck][1:], None))
            needs, failure = self._judge(answers)
        raise SpecProblem(f"the visible tests chain more than {MAX_ROUNDS} calls")

    def _judge(self, answers: Answers) -> tuple[list[Case], FailedTest | None]:
        key = tuple((case.text, line) for case, line in answers.items())
        if key not in self._judged:
            if len(self._judged) > MAX_REMEMBERED:
                self._judged.clear()
            reply = self._spec.request("judge_visible", dict(key), self._spec.observed)
            failed = reply["failure"]
            if failed and not failed["call"]:
                raise SpecProblem(f"the visible tests cannot be run: {failed['test']}")
            failure = failed and FailedTest(
                self._case(failed["call"]), failed["test"], failed["expected"]
            )
            self._judged[key] = [self._case(text) for text in reply["needs"]], failure
        return self._judged[key]

    def _case(self, text: str) -> Case:
        if text not in self._cases:
            self._cases[text] = Case.of(parse(text))
        return self._cases[text]
