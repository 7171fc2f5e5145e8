"""Whether the task allows an input, and so whether a wrong answer to it can convict."""

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

from crucible.core.examination import Settings
from crucible.domains.code.common.cases import RETURNED_NONE, SKIPPED, CallResult, Case
from crucible.domains.code.guest.trees import Args
from crucible.domains.code.spec import wording
from crucible.domains.code.spec.inputs.domain import InputDomain, measure
from crucible.domains.code.spec.inputs.traits import Standing
from crucible.domains.code.spec.process import Outline
from crucible.domains.code.spec.statements.reading import read_statement
from crucible.domains.code.spec.task import SealedTask
from crucible.domains.code.spec.validator import kept_validator

EXACT_IN_FLOATS = 2**40
"""Beyond this, a reference that computes in floats may well be the one that is wrong."""
FAR_OFF = 100
"""A solution may refuse a number that is this many times any example's."""
_REFUSALS = ("ValueError", "TypeError", "AssertionError", "OverflowError")
_UNLIKE = "the input is unlike the examples, and the task has no contract to allow it"


class InputDoubt(NamedTuple):
    standing: Standing
    reason: str


_NONE = InputDoubt(Standing.VALID, "")


class Validity:
    def __init__(
        self, task: SealedTask, outline: Outline, examples: Sequence[Case], settings: Settings
    ) -> None:
        self._task = task
        self._outline = outline
        prompt = task.public.prompt
        valid = [case.args for case in examples]
        self.domain = InputDomain(valid, prompt, strict=outline.has_strategies)
        readable = examples and not (task.script or outline.has_strategies or outline.has_contract)
        self.stated = read_statement(task.public, outline.parameters, valid) if readable else None
        self._validator = (
            None if task.script else kept_validator(task.validator, examples, settings)
        )
        self._never_none = all(case.expected != RETURNED_NONE for case in examples)
        self._several = wording.allows_several(prompt) and not (
            outline.has_checker or outline.wrapper
        )
        formatted = any(shape.texts and shape.grammar.format for shape in self.domain.shapes)
        self._promised = wording.promises_something(prompt) and not formatted
        self._likeness: dict[Case, Standing] = {}

    def likeness(self, case: Case) -> Standing:
        """By the task's text and its examples, whatever a contract says."""
        if case not in self._likeness:
            self._likeness[case] = Standing.VALID if case.given else self.standing(case.args)
        return self._likeness[case]

    def standing(self, args: Args) -> Standing:
        if self.stated:
            return Standing.VALID if self.stated.allows(args) else Standing.MALFORMED
        found = self.domain.standing(args)
        return max(found, Standing.UNLIKELY) if self._task.public.reads_stdin else found

    def doubt(self, case: Case, result: CallResult = SKIPPED) -> InputDoubt:
        """`result` is the solution's, if it is known."""
        if case.given:
            return _NONE
        doubts = [self._of_answer(case, result)]
        if not self._outline.has_contract:
            doubts.append(self._of_input(case, result))
        elif not self._outline.has_reference and not self.domain.knows_types(case.args):
            doubts.append(
                InputDoubt(Standing.UNLIKELY, "the input holds a type that no example has")
            )
        return max(doubts)

    def _of_input(self, case: Case, result: CallResult) -> InputDoubt:
        standing = self.likeness(case)
        if standing < Standing.MALFORMED and self._validator and not self._validator.allows(case):
            return InputDoubt(
                max(standing, Standing.UNLIKELY), "a drafted validator rejects the input"
            )
        if case.expected == RETURNED_NONE and self._never_none:
            return InputDoubt(
                max(standing, Standing.UNLIKELY), "the reference gives None, as on no example"
            )
        refused = result.crashed and result.text.startswith(_REFUSALS)
        if refused and not self.stated and case.factor > FAR_OFF and (case.axis or 0) % 2 == 0:
            standing = max(standing, Standing.DOUBTFUL)
        if standing:
            return InputDoubt(Standing(min(standing + refused, Standing.MALFORMED)), _UNLIKE)
        if self.stated and self.stated.unread:
            return InputDoubt(
                Standing.DOUBTFUL, f"the task also asks that {self.stated.unread[0][:200]!r}"
            )
        if self._promised and not self.stated:
            return InputDoubt(
                Standing.DOUBTFUL,
                "the task promises something of its inputs that no contract checks",
            )
        return _NONE

    def _of_answer(self, case: Case, result: CallResult) -> InputDoubt:
        outline = self._outline
        if self._task.script and outline.uses_chance:
            return InputDoubt(
                Standing.MALFORMED, "a right solution may draw its random numbers otherwise"
            )
        magnitude, _ = measure(case.args)
        vouched_for = outline.has_contract and outline.has_reference
        if not vouched_for and magnitude > sys.float_info.max:
            return InputDoubt(Standing.MALFORMED, "the input is too large for a float")
        inexact = outline.uses_floats and magnitude > EXACT_IN_FLOATS and not self.stated
        if inexact and not (result.returned and _is_rounded(result.value, case.expected.value)):
            standing = Standing.DOUBTFUL if vouched_for else Standing.UNLIKELY
            return InputDoubt(
                standing, "the reference computes in floats, which may be inexact at this size"
            )
        if self._several and not result.crashed and not _is_absent(case.expected, result):
            return InputDoubt(
                Standing.DOUBTFUL, "the task allows several answers, and has no `checker`"
            )
        return _NONE


def _is_absent(*results: CallResult) -> bool:
    """However many answers are right, they all agree on whether there is one."""
    return any(result.text in ("None", "-1", "[]", "'-1'", "'No'") for result in results)


def _is_rounded(given: Any, exact: Any) -> bool:
    """The solution lost digits that the reference kept, so the floats at fault are its own."""
    return type(exact) is int and abs(exact) < 1e300 and exact != given == float(exact)
