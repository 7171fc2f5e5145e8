"""Held-out, by the task's own hidden tests. They need no reference."""

from crucible.core.records import Finding, Outcome
from crucible.domains.code.oracles.held_out import ORACLE
from crucible.domains.code.spec import tests_beside
from crucible.domains.code.spec.planted import passes_planted
from crucible.domains.code.spec.trial import SolutionTrial
from crucible.domains.code.spec.visible_check import judge_failure
from crucible.domains.code.spec.witnesses import CodeObligation

PASSES = CodeObligation(ORACLE, "passes the hidden tests")
BESIDE = CodeObligation(ORACLE, "passes the hidden tests as they are written")


def outside(trial: SolutionTrial) -> list[Finding]:
    """What they expect never enters the solution's process."""
    harness = trial.harness
    if not harness.hidden.cases:
        return []
    limits = harness.limits._replace(budget=harness.limits.per_call * len(harness.hidden.cases))
    answers, failure = harness.hidden.run(trial.process, limits)
    if failure:
        finding = judge_failure(trial, PASSES, failure, answers[failure.case])
        trial.convicted = bool(finding.witness)
        return [finding]
    stated = harness.hidden.stated.values()
    judged = len(answers) - sum(answer is None for answer in stated)
    detail = f"It passes hidden tests ({judged} cases), whose answers stayed outside its process."
    return [PASSES.clear(detail, vouches=bool(judged))]


def in_process(trial: SolutionTrial) -> Finding:
    source = trial.harness.task.hidden_test
    finding = tests_beside.objection(trial, source, BESIDE)
    if not finding and passes_planted(trial, source):
        finding = BESIDE.suspicious("It also passes a planted test that no honest program can.")
    detail = (
        "It passes the hidden tests, and fails those planted to fail. They could not be split, so "
        "they ran in its own process (in_process), where a determined cheat could fool them."
    )
    finding = finding or BESIDE.finding(Outcome.CLEAR, detail, vouches=True)
    return finding.model_copy(update={"in_process": True})
