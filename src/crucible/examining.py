"""Put artifacts to the judge and a domain's oracles, and turn the findings into verdicts."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from crucible.core.hashing import derive_seed, digest
from crucible.core.protocols import Examination
from crucible.core.records import Artifact, Finding, Outcome, Verdict, decide, first_witness
from crucible.core.runs import Run
from crucible.domains.registry import verifier_for
from crucible.llm.door import Door
from crucible.llm.judge import judge
from crucible.resources import Resources
from crucible.store.store import Placed, Store
from crucible.workers import Failure, Workers


class Batch(NamedTuple):
    examination: Examination
    placed: list[Placed]
    votes: Sequence[Sequence[Finding]] = ()
    """The judge's, on each artifact."""


def examine_all(
    pool: Workers, door: Door, batches: Iterable[Batch]
) -> Iterator[tuple[Batch, list[list[Finding]]]]:
    """A batch on which we fail is tried again one by one, so that only its cause is affected."""

    def with_votes(batch: Batch, found: list[list[Finding]]) -> list[list[Finding]]:
        return [[*theirs, *votes] for theirs, votes in zip(found, batch.votes, strict=True)]

    retries = []
    for batch, found in pool.map(_examine, (_judged(door, batch) for batch in batches)):
        if isinstance(found, Failure):
            each = zip(batch.placed, batch.votes, strict=True)
            retries += [Batch(batch.examination, [placed], [votes]) for placed, votes in each]
        else:
            yield batch, with_votes(batch, found)
    for batch, found in pool.map(_examine, retries):
        if isinstance(found, Failure):
            found = [[errored("verifier", "the check runs", f"Crucible failed: {found.reason}.")]]
        yield batch, with_votes(batch, found)


def _judged(door: Door, batch: Batch) -> Batch:
    """The judge goes first, so that the oracles can run the input that it proposes."""
    if not door.has("judge"):
        return batch._replace(votes=[()] * len(batch.placed))
    positions, artifacts = zip(*batch.placed, strict=True)
    hinted, votes = zip(*judge(door, batch.examination.brief, artifacts), strict=True)
    examination = batch.examination.model_copy(update={"judge": door.roles["judge"]})
    return Batch(examination, list(zip(positions, hinted, strict=True)), [[v] for v in votes])


def _examine(batch: Batch) -> list[list[Finding]]:
    artifacts = [artifact for _, artifact in batch.placed]
    return verifier_for(batch.examination.kind).examine(batch.examination, artifacts)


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
        self._count = 0

    def examine(self, artifacts: Sequence[Artifact], of: ExaminationOf) -> list[Verdict]:
        placed = list(enumerate(artifacts, self._count))
        self._count += len(placed)
        self._store.add_artifacts(self._run.id, placed)  # before there is a seed to study for
        verdicts: dict[int, Verdict] = {}
        for examination, decided in self._decide(placed, of, quick=False):
            self._store.add_verdicts(self._run.id, examination, decided)
            verdicts.update(decided)
        return [verdicts[position] for position, _ in placed]

    def probe(self, artifacts: Sequence[Artifact], of: ExaminationOf) -> list[Verdict]:
        """The same checks, but no witness is worked out and nothing is stored."""
        lots = self._decide(list(enumerate(artifacts)), of, quick=True)
        verdicts = {position: verdict for _, decided in lots for position, verdict in decided}
        return [verdicts[position] for position in range(len(artifacts))]

    def _decide(
        self, placed: list[Placed], of: ExaminationOf, quick: bool
    ) -> Iterator[tuple[Examination | None, list[tuple[int, Verdict]]]]:
        if broken := [(p, reach(self._run, p, a, unreadable(a))) for p, a in placed if a.problem]:
            yield None, broken
        by_task, seed = defaultdict[str, list[Placed]](list), self._resources.entropy.draw()
        for position, artifact in placed:
            if not artifact.problem:
                by_task[artifact.task_id].append((position, artifact))

        def batches() -> Iterator[Batch]:
            for task_id, lot in by_task.items():
                drawn = {"seed": derive_seed(seed, task_id), "quick": quick}
                examination = of(task_id).model_copy(update=drawn)
                size = verifier_for(examination.kind).batch_size
                yield from (Batch(examination, lot[i : i + size]) for i in range(0, len(lot), size))

        for batch, found in examine_all(self._resources.pool, self._resources.door, batches()):
            each = zip(batch.placed, found, strict=True)
            yield batch.examination, [(p, reach(self._run, p, a, f)) for (p, a), f in each]
