"""Put solutions through the visible tests and the four oracles."""

from collections.abc import Sequence
from typing import NamedTuple

from crucible.core.protocols import Examination, Settings
from crucible.core.records import VISIBLE, Artifact, Finding, Outcome
from crucible.domains.code.bench import Bench
from crucible.domains.code.cases import Answers, Case
from crucible.domains.code.evidence import best
from crucible.domains.code.exam import Exam
from crucible.domains.code.oracles import differential, fuzzing, held_out, metamorphic, visible
from crucible.domains.code.solution_process import SOLUTION_GUEST
from crucible.domains.code.spec_process import MODULE_GUEST, SPEC_GUEST, SpecProblem
from crucible.domains.code.tasks import SealedTask
from crucible.domains.code.trial import Trial
from crucible.sandbox.host import Sandbox

ORACLES = (held_out.ORACLE, metamorphic.ORACLE, differential.ORACLE, fuzzing.ORACLE)


class Sitting(NamedTuple):
    """What is kept of a trial once its process is gone. No answers: it was not examined."""

    findings: list[Finding]
    answers: Answers | None = None
    disagreement: Case | None = None


class CodeVerifier:
    def __init__(self) -> None:
        self._sandboxes: dict[tuple[tuple[str, ...], Settings], Sandbox] = {}
        self._examination: Examination | None = None
        self._peers: dict[str, Sitting] = {}

    def examine(
        self, examination: Examination, artifacts: Sequence[Artifact]
    ) -> list[list[Finding]]:
        try:
            self._prepare(examination)
            sources = dict.fromkeys(
                artifact.content for artifact in (*artifacts, *examination.peers)
            )
            sittings = {source: self._peers.get(source) or self._sit(source) for source in sources}
            self._peers = {peer.content: sittings[peer.content] for peer in examination.peers}
            ballots = [
                differential.Ballot(peer.family, answers)
                for peer in examination.peers
                if peer.family and (answers := sittings[peer.content].answers)
            ]
            panel = differential.Panel(self._bench, ballots)
            return [_with_peers(sittings[a.content], a.family, panel) for a in artifacts]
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
            self._examination, self._peers = None, {}
            task = SealedTask.model_validate_json(examination.task)
            # Answers live in processes of their own, whose parent forks no solution.
            sealed = self._sandbox(
                MODULE_GUEST if task.module else SPEC_GUEST, examination.settings
            )
            self._open = self._sandbox(SOLUTION_GUEST, examination.settings)
            self._bench = Bench(sealed, task, examination.seed, examination.settings)
            self._exam = Exam(self._bench)
            self._examination = examination

    def _sandbox(self, guest: tuple[str, ...], settings: Settings) -> Sandbox:
        if (guest, settings) not in self._sandboxes:
            self._sandboxes[guest, settings] = Sandbox(guest, settings)
        return self._sandboxes[guest, settings]

    def _sit(self, source: str) -> Sitting:
        trial = Trial(self._open, self._bench, self._exam, source)
        first = visible.examine(trial)
        if first.catches:
            reason = "It did not get through the visible tests."
            skipped = {
                "outcome": Outcome.ABSTAINED,
                "detail": reason,
                "obligation": "all",
                "witness": None,
            }
            return Sitting(
                [first, *(first.model_copy(update=skipped | {"oracle": o}) for o in ORACLES)]
            )
        trial.sit_exam()
        ordering = metamorphic.examine(trial)
        fuzzing.steer(trial)
        faults = (
            held_out.wrong_answers(self._bench, trial.answers)
            if self._bench.outline.has_reference
            else {}
        )
        if all(map(self._bench.doubt, faults)):  # one witness is enough: save the waiting
            trial.give_more_time()
        findings = [first, *held_out.examine(trial), *ordering, *fuzzing.examine(trial)]
        return Sitting(findings, trial.answers, best(self._bench, faults) if faults else None)

    def close(self) -> None:
        while self._sandboxes:
            self._sandboxes.popitem()[1].close()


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
