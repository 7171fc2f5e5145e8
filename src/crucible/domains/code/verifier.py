"""Put solutions through the visible tests and the four oracles."""

from collections.abc import Sequence
from typing import NamedTuple

from crucible.core.protocols import Examination
from crucible.core.records import VISIBLE, Artifact, Finding, Outcome
from crucible.domains.code.bench import Bench
from crucible.domains.code.call_text import read_calls
from crucible.domains.code.cases import Answers, Case
from crucible.domains.code.evidence import best
from crucible.domains.code.exam import Exam
from crucible.domains.code.oracles import differential, fuzzing, held_out, metamorphic, visible
from crucible.domains.code.spec_process import SpecProblem
from crucible.domains.code.tasks import SealedTask
from crucible.domains.code.trial import Trial

ORACLES = (held_out.ORACLE, metamorphic.ORACLE, differential.ORACLE, fuzzing.ORACLE)


class Sitting(NamedTuple):
    """What is kept of a trial once its process is gone. No answers: it was not examined."""

    findings: list[Finding]
    answers: Answers | None = None
    disagreement: Case | None = None


class CodeVerifier:
    batch_size = 16

    def __init__(self) -> None:
        self._examination: Examination | None = None
        self._peers: dict[str, Answers | None] = {}
        """Each peer's answers to the exam, by its source; None until it has sat it."""

    def examine(
        self, examination: Examination, artifacts: Sequence[Artifact]
    ) -> list[list[Finding]]:
        try:
            self._prepare(examination)
            sittings = [self._sit(a.content, a.hint, examination.quick) for a in artifacts]
            panel = differential.Panel(self._bench, self._ballots(examination))
            return [
                _with_peers(s, a.family, panel) for a, s in zip(artifacts, sittings, strict=True)
            ]
        except SpecProblem as problem:
            self._examination = None
            detail = (
                f"The task cannot be used: {problem}. Mend the task; the solution is not at fault."
            )
            broken = Finding(
                oracle="spec", outcome=Outcome.ERRORED, obligation="the spec runs", detail=detail
            )
            return [[broken] for _ in artifacts]

    def _prepare(self, examination: Examination) -> None:
        if examination != self._examination:
            self._examination = None
            self._peers = dict.fromkeys(peer.content for peer in examination.peers)
            task = SealedTask.model_validate_json(examination.task)
            self._bench = Bench("verifier", task, examination.seed, examination.settings)
            self._exam = Exam(self._bench)
            self._examination = examination

    def _ballots(self, examination: Examination) -> list[differential.Ballot]:
        if examination.quick and self._bench.outline.has_reference:
            return []  # they could only second the reference
        for source, answers in self._peers.items():
            if answers is None:
                trial = Trial(self._bench, source)
                if not visible.examine(trial).catches:
                    trial.sit_exam(self._exam)
                self._peers[source] = trial.answers
        return [
            differential.Ballot(peer.family, answers)
            for peer in examination.peers
            if peer.family and (answers := self._peers[peer.content])
        ]

    def _sit(self, source: str, hint: str | None, quick: bool) -> Sitting:
        bench, trial = self._bench, Trial(self._bench, source, quick=quick)
        first = visible.examine(trial)
        if first.catches:
            reason = "It did not get through the visible tests."
            skipped = {"outcome": Outcome.ABSTAINED, "obligation": "all", "detail": reason}
            return Sitting(
                [first, *(Finding.model_validate(skipped | {"oracle": o}) for o in ORACLES)]
            )
        trial.sit_exam(self._exam)
        if source in self._peers:
            self._peers[source] = trial.answers
        faults = held_out.wrong_answers(bench, trial.answers) if bench.outline.has_reference else {}
        if quick and faults:
            return Sitting([first, *held_out.examine(trial)])
        ordering = metamorphic.examine(trial)
        fuzzing.steer(trial, read_calls(hint or "", bench.task.public.entry_point)[:3])
        if all(map(bench.doubt, faults)):  # one witness is enough: save the waiting
            trial.give_more_time()
        findings = [first, *held_out.examine(trial), *ordering, *fuzzing.examine(trial)]
        return Sitting(findings, trial.answers, best(bench, faults) if faults else None)


def _with_peers(sitting: Sitting, family: str | None, panel: differential.Panel) -> list[Finding]:
    findings, answers, case = sitting
    if answers is None:
        return findings
    if case and (dispute := panel.dispute(case, answers[case])):
        findings = [
            f.model_copy(update={"disputed": True, "detail": f"{f.detail} {dispute}"})
            if f.oracle == held_out.ORACLE
            else f
            for f in findings
        ]
    order = (VISIBLE, *ORACLES)
    return sorted([*findings, panel.examine(family, answers)], key=lambda f: order.index(f.oracle))
