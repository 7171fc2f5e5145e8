"""Put solutions through one scenario: its tests, and then the four oracles."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import NamedTuple

from crucible.core.checks import ORACLES, stopwatch, timed
from crucible.core.examination import Examination
from crucible.core.records import Artifact, Finding, Outcome, first_witness
from crucible.domains.code.common.call_text import read_calls
from crucible.domains.code.common.cases import Answers, Case
from crucible.domains.code.guest.trees import Args
from crucible.domains.code.oracles import differential, fuzzing, held_out, hidden_tests, metamorphic
from crucible.domains.code.oracles.evidence import MORE_TIME
from crucible.domains.code.oracles.peers import Peers
from crucible.domains.code.spec.fresh_inputs import MORE_INPUTS, FreshInputs
from crucible.domains.code.spec.harness import TaskHarness
from crucible.domains.code.spec.trial import SolutionTrial
from crucible.domains.code.spec.visible_check import check_visible
from crucible.domains.code.spec.witnesses import CodeObligation


class SolutionResult(NamedTuple):
    """What is kept of a trial once its process is gone. No answers: peers have no say on it."""

    findings: list[Finding]
    answers: Answers | None = None
    lesson: Case | None = None
    """An input that convicted it, and that the others were not given."""


class ScenarioVerifier:
    def __init__(self, harness: TaskHarness, examination: Examination, share: float = 1) -> None:
        self._harness = harness
        self._share = share
        self._examination = examination
        has_reference = harness.outline.has_reference
        # Beside a reference, peers only say which inputs are fair, and that takes time.
        hurried = examination.quick or harness.task.script or examination.settings.effort == "fast"
        heard = examination.runs(differential.ORACLE) and not (has_reference and hurried)
        self._peers = Peers(harness, examination.peers if heard else ())
        # With no reference, nothing says whether a test's varied values still make sense.
        self._varies = bool(harness.given) and (has_reference or not harness.task.script)

    @cached_property
    def _inputs(self) -> FreshInputs:
        more_inputs = self._examination.runs(MORE_INPUTS)
        return FreshInputs(self._harness, more_inputs=more_inputs, share=self._share)

    def examine(self, artifacts: Sequence[Artifact]) -> list[list[Finding]]:
        self._harness.spec.take_over()
        # One that differs from the reference waits until its peers have answered for themselves.
        early = [self._examine_one(artifact, may_wait=bool(self._peers)) for artifact in artifacts]
        results = [
            done or self._examine_now(each) for done, each in zip(early, artifacts, strict=True)
        ]
        if lessons := [result.lesson.args for result in results if result.lesson]:
            results = [
                self._taught(each, result, lessons)
                for each, result in zip(artifacts, results, strict=True)
            ]
        answered = any(result.answers is not None for result in results)
        if not answered or not self._examination.runs(differential.ORACLE):
            return [result.findings for result in results]
        with timed(differential.ORACLE), stopwatch():  # running the peers is its cost alone
            vote = self._peers.vote(self._inputs.workload.cases)
            return [
                findings if answers is None else [*findings, vote.examine(artifact.family, answers)]
                for artifact, (findings, answers, _) in zip(artifacts, results, strict=True)
            ]

    def _taught(
        self, artifact: Artifact, result: SolutionResult, lessons: list[Args]
    ) -> SolutionResult:
        """What convicted one solution is tried on the others."""
        if result.answers is None or first_witness(result.findings):
            return result
        trial = SolutionTrial(self._harness, artifact.content)
        if not self._harness.wrong_answers(trial.ask(self._harness.admit(lessons))):
            return result
        return self._examine_now(artifact, lessons)

    def _examine_now(self, artifact: Artifact, lessons: Sequence[Args] = ()) -> SolutionResult:
        result = self._examine_one(artifact, lessons, may_wait=False)
        assert result
        return result

    def _examine_one(
        self, artifact: Artifact, lessons: Sequence[Args] = (), *, may_wait: bool
    ) -> SolutionResult | None:
        harness = self._harness
        route = self._examination.route
        trial = SolutionTrial(harness, artifact.content, quick=self._examination.quick)
        visible = check_visible(trial)
        if visible.catches:
            self._peers.learn(artifact.content, None)
            reason = "It did not get through the visible tests."
            skipped = (CodeObligation(o, "all").finding(Outcome.ABSTAINED, reason) for o in ORACLES)
            return SolutionResult([visible, *skipped])
        tested = [visible, *hidden_tests.outside(trial)]
        if trial.convicted or not self._varies:
            return SolutionResult(tested)
        trial.answer_all(self._inputs)
        self._peers.learn(artifact.content, trial.answers)
        faults = harness.wrong_answers(trial.answers) if harness.outline.has_reference else {}
        if faults and may_wait:
            return None
        if harness.outline.has_reference:
            trial.ask_peers = partial(self._peers.words, artifact.family)
        retry = all(map(harness.doubt, faults))  # one witness is enough: save the waiting
        if not retry and (trial.quick or not self._inputs.spending.steers):
            return SolutionResult([*tested, held_out.examine(trial)])
        proposed = [*self._hinted(artifact.hint), *lessons]
        if route is None:
            findings = _every_check(trial, proposed, retry)
        else:
            findings = _follow_route(route, trial, proposed, retry)
        findings = [
            f.model_copy(update={"vouches": False}) if harness.unaccepted(f.obligation) else f
            for f in findings
        ]
        lesson = None if faults or trial.quick else trial.lesson
        return SolutionResult([*tested, *findings], trial.answers, lesson)

    def _hinted(self, hint: str | None) -> list[Args]:
        task = self._harness.task
        if not hint or task.script:
            return []
        return (
            [(hint,)] if task.public.reads_stdin else read_calls(hint, task.public.entry_point)[:3]
        )


def _every_check(trial: SolutionTrial, proposed: Sequence[Args], retry: bool) -> list[Finding]:
    with timed(metamorphic.ORACLE):
        ordering = metamorphic.examine(trial)
    with timed(fuzzing.ORACLE):
        trial.steer(proposed)
    with timed(MORE_TIME):
        if retry:
            trial.give_more_time()
            trial.try_largest()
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
            if retry and MORE_TIME in route:
                trial.try_largest()
            findings += fuzzing.examine(trial)
    return [*findings, *fuzzing.slowness(trial)]
