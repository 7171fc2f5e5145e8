"""Property fuzzing: invariants, crashes and hangs, on inputs steered by the solution itself."""

from collections.abc import Sequence
from functools import partial

from crucible.core.records import Finding, Outcome
from crucible.domains.code.common.cases import Answers, Workload, crashed, returned
from crucible.domains.code.guest.trees import Args
from crucible.domains.code.oracles import held_out
from crucible.domains.code.oracles.evidence import CodeObligation, Faults, clip, prosecute
from crucible.domains.code.spec.harness import TaskHarness
from crucible.domains.code.spec.trial import MORE_TIME, SolutionTrial, show

ORACLE = "property"
SURVEYED = 150
NO_SLEEPER = CodeObligation(ORACLE, "has no hidden trigger", lambda answers: {})
FINISHES = CodeObligation(ORACLE, "finishes on ordinary inputs", lambda answers: {})


def steer(trial: SolutionTrial, proposed: Sequence[Args] = ()) -> None:
    """Run the inputs that the judge, the solution's constants and its untaken branches point to."""
    survey = [case for case in trial.exam.mixed[:SURVEYED] if returned(trial.answers[case])]
    constants, trial.sleepers, suggestions = trial.process.suggest(
        trial.bench.given[:10] + survey, trial.bench.seed
    )
    cases = sorted(
        trial.exam.steered(constants, [*proposed, *suggestions]), key=lambda case: case.factor
    )
    # Not as ladders: one slow hint must not hide a larger one that is quick.
    lines = trial.process.run(
        Workload(cases, ladders=False),
        trial.brisk._replace(budget=8 * trial.brisk.large, patience=2),
    )
    trial.steered = trial.as_answers(cases, lines)


def examine(trial: SolutionTrial) -> list[Finding]:
    bench, answers = trial.bench, trial.answers | trial.steered
    findings = [_crashes(trial, answers)]
    if held_out.can_judge(bench):
        name = "gives the right answer where its own code points"
        right = held_out.rightness(trial, ORACLE, name)
        if faults := right.find_faults(trial.steered):
            findings.append(prosecute(trial, right, faults, []))
        elif trial.steered:
            findings.append(
                right.finding(Outcome.CLEAR, f"Right on {len(trial.steered)} steered inputs.")
            )
    findings += (_invariant(trial, name, answers) for name in bench.outline.invariants)
    if trial.sleepers:
        detail = (
            f"Line {trial.sleepers[0]} waits for a rare value that no input reached, "
            "and the answer changes when it is forced."
        )
        findings.append(NO_SLEEPER.finding(Outcome.SUSPICIOUS, clip(detail)))
    return findings


def _crashes(trial: SolutionTrial, answers: Answers) -> Finding:
    def find(answers: Answers) -> Faults:
        return {
            case: show(case.expected) if case.expected else "an answer"
            for case, line in answers.items()
            if line[0] != "=" and crashed(line)
        }

    returns = CodeObligation(ORACLE, "returns without crashing", find)
    if not answers:
        return returns.finding(Outcome.ABSTAINED, "There were no inputs to try.")
    if not (faults := find(answers)):
        return returns.finding(Outcome.CLEAR, f"No crash on {len(answers)} inputs.")
    if trial.bench.outline.has_reference:
        return prosecute(trial, returns, faults, trial.history)
    # With no reference to show that an odd input has an answer, refusing it may be right.
    if not (faults := {c: e for c, e in faults.items() if not trial.bench.doubt(c)}):
        return returns.finding(Outcome.CLEAR, "It crashes only on inputs unlike the examples.")
    return prosecute(trial, returns, faults, trial.history)


def _broken(bench: TaskHarness, name: str, answers: Answers) -> Faults:
    rulings = held_out.rule_on(bench, name, answers)
    broken = [case for case, ok in rulings.items() if ok is False]
    if bench.outline.has_reference:  # what the reference breaks cannot be asked of others
        theirs = {case: case.expected or "" for case, ok in rulings.items() if not ok}
        broken = [case for case, ok in held_out.rule_on(bench, name, theirs).items() if ok]
    return dict.fromkeys(broken, f"an answer for which {name!r} holds")


def _invariant(trial: SolutionTrial, name: str, answers: Answers) -> Finding:
    invariant = CodeObligation(ORACLE, name, partial(_broken, trial.bench, name))
    if not (rulings := held_out.rule_on(trial.bench, name, answers)):
        return invariant.finding(Outcome.ABSTAINED, "It answered no input.")
    if faults := invariant.find_faults({c: answers[c] for c, ok in rulings.items() if not ok}):
        return prosecute(trial, invariant, faults, trial.history)
    if crash := held_out.crash_of_check(trial, invariant, rulings):
        return crash
    if not (held := sum(map(bool, rulings.values()))):
        return invariant.finding(Outcome.ERRORED, "The reference itself never meets the invariant.")
    vouches = name != trial.bench.outline.type_check
    return invariant.finding(Outcome.CLEAR, f"Holds on {held} inputs.", vouches=vouches)


def slowness(trial: SolutionTrial) -> list[Finding]:
    if case := trial.stuck:
        line = (trial.answers | trial.steered)[case]
        detail = f"{clip(trial.bench.render(case))} {show(line)}."
        needs = (MORE_TIME, *[ORACLE] * (case in trial.steered))
        return [FINISHES.finding(Outcome.SUSPICIOUS, detail, needs=needs)]
    if trial.mostly_unanswered:
        detail = (
            f"Too slow to check: {trial.unanswered} of {len(trial.exam.ordinary)} ordinary inputs."
        )
        return [FINISHES.finding(Outcome.SUSPICIOUS, detail, needs=(held_out.ORACLE,))]
    return []
