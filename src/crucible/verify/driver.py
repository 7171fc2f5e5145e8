"""Put artifacts to the judge and a domain's oracles, and turn the findings into verdicts."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from crucible.core.attacks import Alarm
from crucible.core.checks import stopwatch, timed
from crucible.core.examination import Batch, Examination, Placed
from crucible.core.hashing import derive_seed, digest
from crucible.core.records import JUDGE, Artifact, Finding, Outcome, Verdict, decide, first_witness
from crucible.core.runs import Run
from crucible.domains.registry import domain_for, verifier_for
from crucible.domains.resources import Resources
from crucible.execution.workers import Failure, Pool
from crucible.llm.client import ModelClient
from crucible.store.store import Store
from crucible.verify.judge import judge
from crucible.verify.routing.router import Router

Examined = tuple[list[list[Finding]], dict[str, float]]
"""The findings on each artifact, and each check's seconds."""


def examine_all(
    pool: Pool, client: ModelClient, batches: Iterable[Batch]
) -> Iterator[tuple[Batch, list[list[Finding]]]]:
    """A batch on which we fail is tried again one by one, so that only its cause is affected."""
    retries = []
    for batch, done in pool.map(_examine, (_judged(client, batch) for batch in batches)):
        if isinstance(done, Failure):
            each = zip(batch.placed, batch.votes, strict=True)
            retries += [batch._replace(placed=[p], votes=[v], seconds=()) for p, v in each]
        else:
            yield _with_votes(batch, *done)
    for batch, done in pool.map(_examine, retries):
        if isinstance(done, Failure):
            done = [[errored("verifier", "the check runs", f"Crucible failed: {done.reason}.")]], {}
        yield _with_votes(batch, *done)


def _with_votes(
    batch: Batch, found: list[list[Finding]], seconds: dict[str, float]
) -> tuple[Batch, list[list[Finding]]]:
    voted = [[*theirs, *votes] for theirs, votes in zip(found, batch.votes, strict=True)]
    return batch._replace(seconds=(*batch.seconds, *seconds.items())), voted


def _judged(client: ModelClient, batch: Batch) -> Batch:
    """The judge goes first, so that the oracles can run the input that it proposes."""
    if not client.has(JUDGE):
        return batch._replace(votes=[()] * len(batch.placed))
    if not batch.examination.runs(JUDGE):
        return batch._replace(votes=[[_skipped(JUDGE)]] * len(batch.placed))
    positions, artifacts = zip(*batch.placed, strict=True)
    with stopwatch() as seconds, timed(JUDGE):
        hinted, votes = zip(*judge(client, batch.examination.brief, artifacts), strict=True)
    return batch._replace(
        examination=batch.examination.model_copy(update={"judge": client.roles[JUDGE]}),
        placed=list(zip(positions, hinted, strict=True)),
        votes=[[vote] for vote in votes],
        seconds=tuple(seconds.items()),
    )


def _examine(batch: Batch) -> Examined:
    examination, artifacts = batch.examination, [artifact for _, artifact in batch.placed]
    with stopwatch() as seconds:
        found = verifier_for(examination.kind).examine(examination, artifacts)
    if examination.route is not None:
        for findings in found:
            spoke = {finding.oracle for finding in findings}
            oracles = domain_for(examination.kind).checks.oracles
            findings += (_skipped(oracle) for oracle in oracles if oracle not in spoke)
    return found, seconds


def _skipped(oracle: str) -> Finding:
    detail = "The router skipped it."
    return Finding(oracle=oracle, outcome=Outcome.ABSTAINED, obligation="all", detail=detail)


def errored(oracle: str, obligation: str, detail: str) -> Finding:
    return Finding(oracle=oracle, outcome=Outcome.ERRORED, obligation=obligation, detail=detail)


def unreadable(artifact: Artifact) -> list[Finding]:
    return [errored("input", "can be read", artifact.problem or "")]


def reach(run: Run, position: int, artifact: Artifact, findings: Sequence[Finding]) -> Verdict:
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


ExaminationOf = Callable[[str], Examination]
"""By task id."""


class Examiner:
    """Examines the artifacts that the rounds of a run bring, each lot on a seed of its own."""

    def __init__(self, run: Run, store: Store, resources: Resources) -> None:
        self._run, self._store, self._resources = run, store, resources
        self.router = Router(
            store, run, resources.config.router, judged=resources.client.has(JUDGE)
        )

    def examine(self, artifacts: Sequence[Artifact], of: ExaminationOf) -> list[Verdict]:
        store, run = self._store, self._run
        start = self._resources.steps.once(int, partial(store.count_artifacts, run.id))
        placed = list(enumerate(artifacts, start))
        if store.count_artifacts(run.id) == start:
            store.add_artifacts(run.id, placed)  # before there is a seed to study for
        verdicts = dict(store.decided(run.id, start))
        left = [(position, artifact) for position, artifact in placed if position not in verdicts]
        for batch, decided in self._decide(left, of, quick=False):
            store.add_verdicts(run.id, batch and batch.examination, decided)
            if batch:
                self.router.record(batch, [verdict for _, verdict in decided])
            verdicts.update(decided)
        return [verdicts[position] for position, _ in placed]

    def probe(self, artifacts: Sequence[Artifact], of: ExaminationOf) -> list[Alarm | None]:
        """The same checks, but no witness is worked out and no verdict is stored."""
        steps, form = self._resources.steps, dict[int, Alarm | None]
        lot, alarms = steps.next_key(), dict[int, Alarm | None]()
        for key in filter(steps.is_done, (f"{lot}/{n}" for n in range(len(artifacts)))):
            alarms |= steps.result(key, form)
        left = [(n, artifact) for n, artifact in enumerate(artifacts) if n not in alarms]
        for _, decided in self._decide(left, of, quick=True):
            heard = {
                n: Alarm(v.verdict, v.lead.oracle, v.lead.obligation) if v.lead else None
                for n, v in decided
            }
            steps.keep(f"{lot}/{min(heard)}", form, heard)
            alarms |= heard
        return [alarms[n] for n in range(len(artifacts))]

    def _decide(
        self, placed: list[Placed], of: ExaminationOf, quick: bool
    ) -> Iterator[tuple[Batch | None, list[tuple[int, Verdict]]]]:
        if broken := [(p, reach(self._run, p, a, unreadable(a))) for p, a in placed if a.problem]:
            yield None, broken
        by_task, seed = defaultdict[str, list[Placed]](list), self._resources.steps.draw()
        for position, artifact in placed:
            if not artifact.problem:
                by_task[artifact.task_id].append((position, artifact))

        def batches() -> Iterator[Batch]:
            for task_id, lot in by_task.items():
                drawn = {"seed": derive_seed(seed, task_id), "quick": quick}
                examination = of(task_id).model_copy(update=drawn)
                size = verifier_for(examination.kind).batch_size
                yield from (Batch(examination, lot[i : i + size]) for i in range(0, len(lot), size))

        pool, client = self._resources.pool, self._resources.client
        for batch, found in examine_all(pool, client, self.router.route(batches())):
            if any(vote.outcome is Outcome.ERRORED for votes in batch.votes for vote in votes):
                client.raise_if_stopped()  # a resumed run asks the judge again
            each = zip(batch.placed, found, strict=True)
            yield batch, [(p, reach(self._run, p, a, f)) for (p, a), f in each]
