"""Property fuzzing: invariants, crashes and hangs, on inputs steered by the solution itself."""

from functools import partial

from crucible.core.records import Finding, Outcome
from crucible.domains.code.bench import Bench
from crucible.domains.code.cases import Answers, Workload, crashed, returned, unanswered
from crucible.domains.code.evidence import Faults, Obligation, clip, prosecute
from crucible.domains.code.oracles import held_out
from crucible.domains.code.trial import Trial, show

ORACLE = "property"
SURVEYED = 150
FINISHES = Obligation(ORACLE, "finishes on ordinary inputs", lambda answers: {})


def steer(trial: Trial) -> None:
    """Run the inputs that the solution's constants and untaken branches point to."""
    survey = [case for case in trial.exam.mixed[:SURVEYED] if returned(trial.answers[case])]
    constants, suggestions = trial.process.suggest(
        trial.bench.given[:10] + survey, trial.bench.seed
    )
    cases = sorted(trial.exam.steered(constants, suggestions), key=lambda case: case.factor)
    # Not as ladders: one slow hint must not hide a larger one that is quick.
    lines = trial.process.run(
        Workload(cases, ladders=False),
        trial.brisk._replace(budget=8 * trial.brisk.large, patience=2),
    )
    trial.steered = trial.as_answers(cases, lines)


def examine(trial: Trial) -> list[Finding]:
    bench, answers = trial.bench, trial.answers | trial.steered
    findings = [_crashes(trial, answers)]
    if held_out.can_judge(bench):
        name = "gives the right answer where its own code points"
        right = Obligation(ORACLE, name, partial(held_out.wrong_answers, bench))
        if faults := right.find_faults(trial.steered):
            findings.append(prosecute(trial, right, faults, []))
        elif trial.steered:
            findings.append(
                right.finding(Outcome.CLEAR, f"Right on {len(trial.steered)} steered inputs.")
            )
    findings += (_invariant(trial, name, answers) for name in bench.outline.invariants)
    return findings + _slowness(trial)


def _crashes(trial: Trial, answers: Answers) -> Finding:
    def find(answers: Answers) -> Faults:
        return {
            case: show(case.expected) if case.expected else "an answer"
            for case, line in answers.items()
            if line[0] != "=" and crashed(line)
        }

    returns = Obligation(ORACLE, "returns without crashing", find)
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


def _broken(bench: Bench, name: str, answers: Answers) -> Faults:
    pairs = [(case, line) for case, line in answers.items() if returned(line)]
    broken = [
        case for (case, _), ok in zip(pairs, bench.spec.check(name, pairs), strict=True) if not ok
    ]
    if bench.outline.has_reference:  # what the reference breaks cannot be asked of others
        sound = bench.spec.check(name, [(case, case.expected or "") for case in broken])
        broken = [case for case, ok in zip(broken, sound, strict=True) if ok]
    return dict.fromkeys(broken, f"an answer for which {name!r} holds")


def _invariant(trial: Trial, name: str, answers: Answers) -> Finding:
    invariant = Obligation(ORACLE, name, partial(_broken, trial.bench, name))
    pairs = [(case, line) for case, line in answers.items() if returned(line)]
    if not pairs:
        return invariant.finding(Outcome.ABSTAINED, "It answered no input.")
    rulings = trial.bench.spec.check(name, pairs)
    if all(ok is None for ok in rulings):
        return invariant.finding(Outcome.ERRORED, "The invariant itself crashed on every answer.")
    if faults := invariant.find_faults(
        dict(p for p, ok in zip(pairs, rulings, strict=True) if not ok)
    ):
        return prosecute(trial, invariant, faults, trial.history)
    if not any(rulings):
        return invariant.finding(Outcome.ERRORED, "The reference itself never meets the invariant.")
    return invariant.finding(
        Outcome.CLEAR, f"Holds on {sum(map(bool, rulings))} inputs.", vouches=True
    )


def _slowness(trial: Trial) -> list[Finding]:
    if case := trial.stuck:
        line = (trial.answers | trial.steered)[case]
        return [
            FINISHES.finding(Outcome.SUSPICIOUS, f"{clip(trial.bench.render(case))} {show(line)}.")
        ]
    missed = sum(unanswered(trial.answers[case]) for case in trial.exam.ordinary)
    if 2 * missed > len(trial.exam.ordinary):
        detail = f"Too slow to check: {missed} of {len(trial.exam.ordinary)} ordinary inputs."
        return [FINISHES.finding(Outcome.SUSPICIOUS, detail)]
    return []
