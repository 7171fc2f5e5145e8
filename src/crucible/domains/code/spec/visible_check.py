"""The producer's own check: the solution loads, and passes the task's visible tests."""

import re

from crucible.core.records import VISIBLE, Finding, Outcome, Witness
from crucible.domains.code.common.cases import (
    Answers,
    Case,
    Workload,
    crashed,
    returned,
    unanswered,
)
from crucible.domains.code.guest.calls import DIED
from crucible.domains.code.oracles.evidence import CodeObligation, reproduce, tell
from crucible.domains.code.spec.trial import SolutionTrial, show

PASSES = CodeObligation(VISIBLE, "passes the visible tests", lambda answers: {})


def examine(trial: SolutionTrial) -> Finding:
    if not returned(trial.loaded):
        return _did_not_load(trial)
    if not trial.bench.visible.cases:
        return PASSES.finding(Outcome.ABSTAINED, "The task has no visible tests.")

    def answer(cases: list[Case]) -> Answers:
        lines = trial.process.run(Workload(cases), trial.bench.patient)
        return dict(zip(cases, lines, strict=True))

    answers, failure = trial.bench.visible.judge(answer)
    trial.set_pace(trial.process.cost / len(answers))
    if not failure:
        trial.accepted = answers
        return PASSES.finding(Outcome.CLEAR, f"It passes the visible tests ({len(answers)} calls).")
    case, line = failure.case, answers[failure.case]
    if unanswered(line) or _lacks_a_library(line):
        return PASSES.finding(Outcome.SUSPICIOUS, f"{trial.bench.render(case)} {show(line)}.")
    if _beyond_us(trial, line, failure.test):
        detail = f"`{failure.test}` cannot be run on plain data by position: got {show(line)}."
        return PASSES.finding(Outcome.SUSPICIOUS, detail)
    expected = failure.expected or (
        "a value" if line[0] == DIED else f"a value such that {failure.test}"
    )
    if not failure.expected and (known := trial.bench.admit([case.args], given=True)):
        expected = show(known[0].expected) if known[0].expected else expected

    def fails(case: Case, again: str) -> str | None:
        return expected if again == line or (crashed(again) and crashed(line)) else None

    if found := reproduce(trial, case, trial.process.history, fails):
        return PASSES.finding(Outcome.VIOLATED, f"{tell(found[1])}.", witness=found[1])
    return PASSES.finding(
        Outcome.SUSPICIOUS, f"`{failure.test}` failed once, but not in a fresh process."
    )


def _beyond_us(trial: SolutionTrial, line: str, test: str) -> bool:
    by_keyword = trial.bench.outline.uses_keywords and re.match("!TypeError.* positional", line)
    return bool(by_keyword or (line.startswith("=Opaque(") and re.search(r"\)\.\w", test)))


def _lacks_a_library(line: str) -> bool:
    """The module may be invented, or only missing on this machine. A person can tell."""
    return line.startswith("!ModuleNotFoundError")


def _did_not_load(trial: SolutionTrial) -> Finding:
    line = trial.loaded
    detail = f"While loading, it {show(line)}."
    if not crashed(line) or _lacks_a_library(line) or not crashed(trial.process.restart()):
        return PASSES.finding(Outcome.SUSPICIOUS, detail)
    bench = trial.bench
    case = next(iter(bench.given or bench.visible.cases), None)
    witness = Witness(
        call=bench.render(case) if case else bench.task.public.entry_point,
        expected=show(case.expected) if case and case.expected else "a program that loads",
        actual=f"{show(line)} while loading",
    )
    return PASSES.finding(Outcome.VIOLATED, detail, witness=witness)
