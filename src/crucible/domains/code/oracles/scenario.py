"""Put solutions through one scenario: its tests, and then the four oracles."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from crucible.core.checks import ORACLES, stopwatch, timed
from crucible.core.examination import Examination
from crucible.core.records import VISIBLE, Artifact, Finding, Outcome, first_witness
from crucible.domains.code.common.call_text import read_calls
from crucible.domains.code.common.cases import Answers, Case
from crucible.domains.code.guest.trees import Args
from crucible.domains.code.oracles import differential, fuzzing, held_out, hidden_tests, metamorphic
from crucible.domains.code.oracles.differential import PeerVote
from crucible.domains.code.oracles.evidence import MORE_TIME, best
from crucible.domains.code.spec.fresh_inputs import MORE_INPUTS, FreshInputs
from crucible.domains.code.spec.harness import TaskHarness
from crucible.domains.code.spec.trial import SolutionTrial
from crucible.domains.code.spec.visible_check import check_visible
from crucible.domains.code.spec.witnesses import CodeObligation


class SolutionResult(NamedTuple):
    """What is kept of a trial once its process is gone. No answers: peers have no say on it."""

    findings: list[Finding]
    answers: Answers | None = None
    disagreement: Case | None = None


class ScenarioVerifier:
    def __init__(self, harness: TaskHarness, examination: Examination) -> None:
        self._harness = harness
        self._examination = examination
        self._peers: dict[str, Answers | None] = dict.fromkeys(p.content for p in examination.peers)
        """Each peer's answers to the fresh inputs, by its source; None until it has been run."""
        # With no reference, nothing says whether a test's varied values still make sense.
        self._varies = bool(harness.given) and (
            harness.outline.has_reference or not harness.task.script
        )

    @cached_property
    def _inputs(self) -> FreshInputs:
        return FreshInputs(self._harness, more_inputs=self._examination.runs(MORE_INPUTS))

    def examine(self, artifacts: Sequence[Artifact]) -> list[list[Finding]]:
        examination = self._examination
        self._harness.spec.take_over()
        results = [self._examine_one(examination, artifact) for artifact in artifacts]
        if not examination.runs(differential.ORACLE) or not any(
            r.answers is not None for r in results
        ):
            return [result.findings for result in results]
        with timed(differential.ORACLE), stopwatch():  # running the peers is its cost alone
            vote = PeerVote(self._harness, self._peer_answers(examination))
            each = zip(artifacts, results, strict=True)
            return [_with_peers(result, artifact.family, vote) for artifact, result in each]

    def _peer_answers(self, examination: Examination) -> dict[str, list[Answers]]:
        if self._harness.outline.has_reference and (examination.quick or self._harness.task.script):
            return {}  # they could only second the reference
        by_family: dict[str, list[Answers]] = {}
        for peer in examination.peers:
            if self._peers[peer.content] is None:
                trial = SolutionTrial(self._harness, peer.content)
                if not check_visible(trial).catches:
                    trial.answer_all(self._inputs)
                self._peers[peer.content] = trial.answers
            if peer.family and (answers := self._peers[peer.content]):
                by_family.setdefault(peer.family, []).append(answers)
        return by_family

    def _examine_one(self, examination: Examination, artifact: Artifact) -> SolutionResult:
        harness = self._harness
        trial = SolutionTrial(harness, artifact.content, quick=examination.quick)
        visible = check_visible(trial)
        if visible.catches:
            reason = "It did not get through the visible tests."
            skipped = (CodeObligation(o, "all").finding(Outcome.ABSTAINED, reason) for o in ORACLES)
            return SolutionResult([visible, *skipped])
        tested = [visible, *hidden_tests.outside(trial)]
        if trial.convicted or not self._varies:
            return SolutionResult(tested)
        trial.answer_all(self._inputs)
        if artifact.content in self._peers:
            self._peers[artifact.content] = trial.answers
        faults = harness.wrong_answers(trial.answers) if harness.outline.has_reference else {}
        if trial.quick and faults:
            return SolutionResult([*tested, held_out.examine(trial)])
        proposed = read_calls(artifact.hint or "", harness.task.public.entry_point)[:3]
        retry = all(map(harness.doubt, faults))  # one witness is enough: save the waiting
        if examination.route is None:
            findings = _every_check(trial, proposed, retry)
        else:
            findings = _follow_route(examination.route, trial, proposed, retry)
        findings = [
            f.model_copy(update={"vouches": False}) if harness.unaccepted(f.obligation) else f
            for f in findings
        ]
        disagreement = best(harness, faults) if faults else None
        return SolutionResult([*tested, *findings], trial.answers, disagreement)


def _every_check(trial: SolutionTrial, proposed: Sequence[Args], retry: bool) -> list[Finding]:
    with timed(metamorphic.ORACLE):
        ordering = metamorphic.examine(trial)
    with timed(fuzzing.ORACLE):
        trial.steer(proposed)
    with timed(MORE_TIME):
        if retry:
            trial.give_more_time()
    with timed(held_out.ORACLE):
        fresh = held_out.examine(trial)
    with timed(fuzzing.ORACLE):
        return [fresh, *ordering, *fuzzing.examine(trial), *fuzzing.slowness(trial)]


def _follow_route(
    route: Sequence[str], trial: SolutionTrial, proposed: Sequence[Args], retry: bool
) -> list[Finding]:
    """It stops at the first witness. No route lets a solution pass on a few answers."""

    def wait() -> None:
        if retry and not trial.stuck and (MORE_TIME in route or trial.mostly_unanswered):
            trial.give_more_time()

    wait()
    findings = [held_out.examine(trial)]
    for check in route:
        if first_witness(findings):
            break
        if check == metamorphic.ORACLE:
            findings += metamorphic.examine(trial)
        elif check == fuzzing.ORACLE:
            trial.steer(proposed)
            wait()
            findings += fuzzing.examine(trial)
    return [*findings, *fuzzing.slowness(trial)]


def _with_peers(result: SolutionResult, family: str | None, vote: PeerVote) -> list[Finding]:
    findings, answers, case = result
    if answers is None:
        return findings
    if case and (dispute := vote.dispute(case, answers[case])):
        findings = [_disputed(f, dispute) if f.oracle == held_out.ORACLE else f for f in findings]
    order = (VISIBLE, *ORACLES)
    return sorted([*findings, vote.examine(family, answers)], key=lambda f: order.index(f.oracle))


def _disputed(finding: Finding, dispute: str) -> Finding:
    return finding.model_copy(update={"disputed": True, "detail": f"{finding.detail} {dispute}"})
