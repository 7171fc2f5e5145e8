"""The one way from artifacts to verdicts: the router, the judge, the oracles, and the rule."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from crucible.core.checks import stopwatch, timed
from crucible.core.examination import Batch, Examination, Placed
from crucible.core.hashing import derive_seed, digest
from crucible.core.records import JUDGE, Artifact, Finding, Outcome, Verdict, decide, first_witness
from crucible.core.runs import Run
from crucible.domains.registry import domain_for, verifier_for
from crucible.execution.workers import Failure, Pool
from crucible.llm.client import ModelClient
from crucible.verify.judge import judge
from crucible.verify.routing.router import Router

ExaminationOf = Callable[[str], Examination]
"""By task id."""

Keep = Callable[[Batch | None, dict[int, Verdict]], None]
"""Takes verdicts by position, and the batch that they come from unless none could be read."""


class Group(NamedTuple):
    """Artifacts that get the same examination. There is none if no task is known for them."""

    examination: Examination | None
    placed: list[Placed]


class _Examined(NamedTuple):
    findings: list[list[Finding]]
    seconds: dict[str, float]


@dataclass(frozen=True)
class Driver:
    run: Run
    pool: Pool
    client: ModelClient
    router: Router | None = None

    def verify(self, groups: Iterable[Group], keep: Keep) -> None:
        """Hand each verdict to `keep` as soon as it is reached, in no set order."""
        batches = self._batches(groups, keep)
        if self.router:
            batches = self.router.route(batches)
        # A batch on which we fail is tried again one by one, so that only its cause is affected.
        retries: list[Batch] = []
        for batch, examined in self.pool.map(_examine, map(self._judged, batches)):
            if isinstance(examined, Failure):
                retries += _one_by_one(batch)
            else:
                self._decide(batch, examined, keep)
        for batch, examined in self.pool.map(_examine, retries):
            if isinstance(examined, Failure):
                examined = _Examined([[unchecked(f"Crucible failed: {examined.reason}.")]], {})
            self._decide(batch, examined, keep)

    def verdicts(self, groups: Iterable[Group]) -> list[Verdict]:
        """All of them, in the order of their positions."""
        reached: dict[int, Verdict] = {}
        self.verify(groups, lambda _, verdicts: reached.update(verdicts))
        return [reached[position] for position in sorted(reached)]

    def _batches(self, groups: Iterable[Group], keep: Keep) -> Iterator[Batch]:
        size = verifier_for(self.run.kind).batch_size
        for examination, placed in groups:
            unreadable = {
                position: reach(self.run, position, artifact, [_unreadable(artifact.problem)])
                for position, artifact in placed
                if artifact.problem
            }
            if unreadable:
                keep(None, unreadable)
            readable = [each for each in placed if each[0] not in unreadable]
            for start in range(0, len(readable), size):
                assert examination
                yield Batch(examination, readable[start : start + size])

    def _judged(self, batch: Batch) -> Batch:
        """The judge goes first, so that the oracles can run the input that it proposes."""
        if not self.client.has(JUDGE):
            return batch._replace(votes=[()] * len(batch.placed))
        if not batch.examination.runs(JUDGE):
            return batch._replace(votes=[[_skipped(JUDGE)]] * len(batch.placed))
        batch = batch._replace(
            examination=domain_for(self.run.kind).consult(self.client, batch.examination)
        )
        positions, artifacts = zip(*batch.placed, strict=True)
        with stopwatch() as seconds, timed(JUDGE):
            judged = judge(self.client, batch.examination.brief, artifacts)
        hinted, votes = zip(*judged, strict=True)
        return batch._replace(
            examination=batch.examination.model_copy(update={"judge": self.client.roles[JUDGE]}),
            placed=list(zip(positions, hinted, strict=True)),
            votes=[[vote] for vote in votes],
            seconds=tuple(seconds.items()),
        )

    def _decide(self, batch: Batch, examined: _Examined, keep: Keep) -> None:
        effort = {"effort": batch.examination.settings.effort}
        each = zip(batch.placed, examined.findings, batch.votes, strict=True)
        verdicts = {
            position: reach(self.run, position, artifact, [*findings, *votes]).model_copy(
                update=effort
            )
            for (position, artifact), findings, votes in each
        }
        keep(batch._replace(seconds=(*batch.seconds, *examined.seconds.items())), verdicts)


def by_task(placed: Iterable[Placed], examination_of: ExaminationOf, seed: int) -> Iterator[Group]:
    """Each task gets a seed of its own."""
    tasks = defaultdict[str, list[Placed]](list)
    for position, artifact in placed:
        if artifact.problem:
            yield Group(None, [(position, artifact)])
        else:
            tasks[artifact.task_id].append((position, artifact))
    for task_id, members in tasks.items():
        seeded = examination_of(task_id).model_copy(update={"seed": derive_seed(seed, task_id)})
        yield Group(seeded, members)


def reach(run: Run, position: int, artifact: Artifact, findings: Sequence[Finding]) -> Verdict:
    """The verdict that follows from these findings."""
    return Verdict(
        id=digest(f"{run.id}/{position}")[:12],
        verdict=decide(findings),
        task_id=artifact.task_id,
        witness=first_witness(findings),
        findings=tuple(findings),
        source=artifact.source,
        model=artifact.model,
        sandbox=run.sandbox,
    )


def _one_by_one(batch: Batch) -> Iterator[Batch]:
    for placed, votes in zip(batch.placed, batch.votes, strict=True):
        yield batch._replace(placed=[placed], votes=[votes], seconds=())


def _examine(batch: Batch) -> _Examined:
    """Runs in a worker."""
    examination = batch.examination
    artifacts = [artifact for _, artifact in batch.placed]
    with stopwatch() as seconds:
        found = verifier_for(examination.kind).examine(examination, artifacts)
    if examination.route is not None:
        oracles = domain_for(examination.kind).checks.oracles
        for findings in found:
            spoke = {finding.oracle for finding in findings}
            findings += (_skipped(oracle) for oracle in oracles if oracle not in spoke)
    return _Examined(found, seconds)


def _skipped(oracle: str) -> Finding:
    detail = "The router skipped it."
    return Finding(oracle=oracle, outcome=Outcome.ABSTAINED, obligation="all", detail=detail)


def _unreadable(why: str) -> Finding:
    return Finding(oracle="input", outcome=Outcome.ERRORED, obligation="can be read", detail=why)


def unchecked(why: str) -> Finding:
    obligation = "the check runs"
    return Finding(oracle="verifier", outcome=Outcome.ERRORED, obligation=obligation, detail=why)
