"""Put solutions through the visible tests and the four oracles."""

from collections.abc import Sequence
from typing import NamedTuple

from crucible.core.checks import ORACLES, stopwatch, timed
from crucible.core.examination import Examination
from crucible.core.records import VISIBLE, Artifact, Finding, Outcome, first_witness
from crucible.domains.code.common.call_text import read_calls
from crucible.domains.code.common.cases import Answers, Case
from crucible.domains.code.guest.trees import Args
from crucible.domains.code.oracles import differential, fuzzing, held_out, metamorphic
from crucible.domains.code.oracles.evidence import best
from crucible.domains.code.oracles.helpers import Helper
from crucible.domains.code.spec import visible_check as visible
from crucible.domains.code.spec.fresh_inputs import MORE_INPUTS, Exam
from crucible.domains.code.spec.harness import TaskHarness
from crucible.domains.code.spec.process import SpecProblem
from crucible.domains.code.spec.task import SealedTask
from crucible.domains.code.spec.trial import MORE_TIME, SolutionTrial


class Sitting(NamedTuple):
    """What is kept of a trial once its process is gone. No answers: it was not examined."""

    findings: list[Finding]
    answers: Answers | None = None
    disagreement: Case | None = None


class CodeVerifier:
    batch_size = 16

    def __init__(self, purpose: str = "verifier") -> None:
        self._purpose = purpose
        self._examination: Examination | None = None
        self._peers: dict[str, Answers | None] = {}
        """Each peer's answers to the exam, by its source; None until it has sat it."""

    def examine(
        self, examination: Examination, artifacts: Sequence[Artifact]
    ) -> list[list[Finding]]:
        try:
            self._prepare(examination)
            found = self._examine_wholes(examination, artifacts)
            for index, declared in enumerate(self._bench.outline.helpers):
                helper = Helper(self._bench.task, index, declared)
                parts = helper.examine(
                    CodeVerifier(f"{self._purpose}/helper"), examination, artifacts
                )
                found = [whole + part for whole, part in zip(found, parts, strict=True)]
            return found
        except SpecProblem as problem:
            self._examination = None
            detail = (
                f"The task cannot be used: {problem}. Mend the task; the solution is not at fault."
            )
            broken = Finding(
                oracle="spec", outcome=Outcome.ERRORED, obligation="the spec runs", detail=detail
            )
            return [[broken] for _ in artifacts]

    def _examine_wholes(
        self, examination: Examination, artifacts: Sequence[Artifact]
    ) -> list[list[Finding]]:
        sittings = [self._sit(examination, artifact) for artifact in artifacts]
        if not examination.runs(differential.ORACLE):
            return [sitting.findings for sitting in sittings]
        with timed(differential.ORACLE), stopwatch():  # the peers' exams are its cost alone
            panel = differential.PeerVote(self._bench, self._ballots(examination))
            each = zip(artifacts, sittings, strict=True)
            return [_with_peers(sitting, artifact.family, panel) for artifact, sitting in each]

    def _prepare(self, examination: Examination) -> None:
        if examination != self._examination:
            self._examination = None
            self._peers = dict.fromkeys(peer.content for peer in examination.peers)
            task = SealedTask.model_validate_json(examination.task)
            self._bench = TaskHarness(self._purpose, task, examination.seed, examination.settings)
            self._exam = Exam(self._bench, more_inputs=examination.runs(MORE_INPUTS))
            self._examination = examination

    def _ballots(self, examination: Examination) -> list[differential.Ballot]:
        if examination.quick and self._bench.outline.has_reference:
            return []  # they could only second the reference
        for source, answers in self._peers.items():
            if answers is None:
                trial = SolutionTrial(self._bench, source)
                if not visible.examine(trial).catches:
                    trial.sit_exam(self._exam)
                self._peers[source] = trial.answers
        return [
            differential.Ballot(peer.family, answers)
            for peer in examination.peers
            if peer.family and (answers := self._peers[peer.content])
        ]

    def _sit(self, examination: Examination, artifact: Artifact) -> Sitting:
        source, quick = artifact.content, examination.quick
        bench, trial = self._bench, SolutionTrial(self._bench, source, quick=quick)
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
        proposed = read_calls(artifact.hint or "", bench.task.public.entry_point)[:3]
        convicted = not all(map(bench.doubt, faults))  # one witness is enough: save the waiting
        findings = (
            _every_check(trial, proposed, patient=not convicted)
            if examination.route is None
            else _follow(examination.route, trial, proposed, patient=not convicted)
        )
        findings = [
            f.model_copy(update={"vouches": False}) if bench.unaccepted(f.obligation) else f
            for f in findings
        ]
        return Sitting([first, *findings], trial.answers, best(bench, faults) if faults else None)


def _every_check(trial: SolutionTrial, proposed: Sequence[Args], patient: bool) -> list[Finding]:
    with timed(metamorphic.ORACLE):
        ordering = metamorphic.examine(trial)
    with timed(fuzzing.ORACLE):
        fuzzing.steer(trial, proposed)
    with timed(MORE_TIME):
        if patient:
            trial.give_more_time()
    with timed(held_out.ORACLE):
        fresh = held_out.examine(trial)
    with timed(fuzzing.ORACLE):
        return [*fresh, *ordering, *fuzzing.examine(trial), *fuzzing.slowness(trial)]


def _follow(
    route: Sequence[str], trial: SolutionTrial, proposed: Sequence[Args], patient: bool
) -> list[Finding]:
    """It stops at the first witness. No route lets a solution pass on a few answers."""

    def wait() -> None:
        if patient and not trial.stuck and (MORE_TIME in route or trial.mostly_unanswered):
            trial.give_more_time()

    wait()
    findings = held_out.examine(trial)
    for check in route:
        if first_witness(findings):
            break
        if check == metamorphic.ORACLE:
            findings += metamorphic.examine(trial)
        elif check == fuzzing.ORACLE:
            fuzzing.steer(trial, proposed)
            wait()
            findings += fuzzing.examine(trial)
    return findings + fuzzing.slowness(trial)


def task_kind(examination: Examination) -> str:
    task = SealedTask.model_validate_json(examination.task)
    if task.module:
        return f"spec modules with {', '.join(task.declares) or 'only tests'}"
    return "tasks with a reference" if task.reference else "tasks without a reference"


def _with_peers(
    sitting: Sitting, family: str | None, panel: differential.PeerVote
) -> list[Finding]:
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
