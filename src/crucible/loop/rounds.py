"""From a spec to a decision: red attacks, the oracles verify, blue hardens, and again."""

from collections.abc import Iterator, Sequence

from crucible.core.attacks import Attack
from crucible.core.audit import Target
from crucible.core.events import PatchTried
from crucible.loop import gate
from crucible.loop.steps import RoundSteps
from crucible.metrics.results import Round

STAND_IN = (
    "The target yields too few wrong outputs, so white-box recall and false alarms are measured "
    "on a target of its kind with a seeded fault."
)
CRASHED = "The target crashed on {} of red's attempts, which are in no rate."


def play(steps: RoundSteps[Target]) -> Iterator[Round]:
    """A halt blocks the certificate, never the experiment: every round is played."""
    audit = steps.audit
    target = audit.submitted()
    attacks: Sequence[Attack] = ()
    patches: list[PatchTried] = []
    for number in range(steps.config.rounds + 1):
        steps.begin_round(number)
        if number:
            target, patches = steps.harden(target, attacks)

        assessment = steps.assess(target)
        claims = steps.attack_black_box(target)
        if stand_in := steps.stand_in(target):
            attacks, controls = steps.test_on(stand_in, target, claims)
        else:
            claims += steps.attack_white_box(target)
            attacks, controls = steps.grade(target, claims, steps.controls(target))
        steps.keep_exports(target, attacks)

        figures = steps.measure(assessment, attacks, controls, patches)
        recalls = {name: each["recall_white_box"] for name, each in figures["tactics"].items()}
        crashed = [attack.attempt.tactic for attack in attacks if attack.failed]
        judged = gate.RoundFigures(
            metrics=figures["metrics"],
            floor=audit.floor,
            tactics=recalls,
            left_out=[tactic.name for tactic in audit.tactics if tactic.name not in recalls],
            caveats=assessment.caveats,
            crashed=crashed,
            threat_model=audit.threat_model,
        )
        crashes = [CRASHED.format(len(crashed))] if crashed else []
        yield Round(
            round=number,
            target_hash=audit.fingerprint(target),
            patches=patches,
            notes=[*assessment.notes, *crashes, *([STAND_IN] if stand_in else []), *steps.notes()],
            evidence=list(assessment.evidence),
            findings=list(assessment.findings),
            tested=[] if number else list(assessment.tested),
            validation=[] if number else list(assessment.validation),
            **gate.decide(steps.config.gate, judged)._asdict(),
            **figures,
        )
