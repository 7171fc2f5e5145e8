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


def play(contest: RoundSteps[Target]) -> Iterator[Round]:
    """A halt blocks the certificate, never the experiment: every round is played."""
    audit, target = contest.audit, contest.audit.submitted()
    attacks: Sequence[Attack] = ()
    patches: list[PatchTried] = []
    for number in range(contest.config.rounds + 1):
        contest.begin_round(number)
        if number:
            target, patches = contest.harden(target, attacks)

        assessment = contest.assess(target)
        claims = contest.attack_black_box(target)
        if stand_in := contest.stand_in(target):
            attacks, controls = contest.test_on(stand_in, target, claims)
        else:
            claims += contest.attack_white_box(target)
            attacks, controls = contest.grade(target, claims, contest.controls(target))
        contest.keep_exports(target, attacks)

        figures = contest.measure(assessment, attacks, controls, patches)
        ruling = gate.decide(
            contest.config.gate, figures["metrics"], audit.floor, assessment.caveats
        )
        yield Round(
            round=number,
            target_hash=audit.fingerprint(target),
            patches=patches,
            notes=[*assessment.notes, *([STAND_IN] if stand_in else []), *contest.notes()],
            evidence=list(assessment.evidence),
            findings=list(assessment.findings),
            **ruling._asdict(),
            **figures,
        )
