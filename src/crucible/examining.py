"""Hand artifacts to a domain's oracles across workers, and turn findings into verdicts."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from crucible.core.hashing import digest
from crucible.core.protocols import Examination
from crucible.core.records import Artifact, Finding, Outcome, Verdict, decide, first_witness
from crucible.core.runs import Run
from crucible.domains.registry import verifier_for
from crucible.workers import Failure, Workers

BATCH_SIZE = 50
PEERS_PER_FAMILY, MAX_PEERS = 6, 24


class Batch(NamedTuple):
    examination: Examination
    placed: list[tuple[int, Artifact]]


def choose_peers(artifacts: Iterable[Artifact]) -> tuple[Artifact, ...]:
    """The first few distinct artifacts of each known family."""
    peers: dict[tuple[str, str], Artifact] = {}
    seats: Counter[str] = Counter()
    for artifact in artifacts:
        if artifact.problem or not artifact.family or (artifact.family, artifact.content) in peers:
            continue
        if seats[artifact.family] < (PEERS_PER_FAMILY if len(peers) < MAX_PEERS else 1):
            seats[artifact.family] += 1
            peers[artifact.family, artifact.content] = artifact
        if len(peers) == 2 * MAX_PEERS:
            break
    return tuple(peers.values())


def examine_all(
    pool: Workers, batches: Iterable[Batch]
) -> Iterator[tuple[Batch, list[list[Finding]]]]:
    """A batch on which we fail is tried again one by one, so that only its cause is affected."""
    retries = []
    for batch, found in pool.map(_examine, batches):
        if isinstance(found, Failure):
            retries += [Batch(batch.examination, [placed]) for placed in batch.placed]
        else:
            yield batch, found
    for batch, found in pool.map(_examine, retries):
        if isinstance(found, Failure):
            found = [[errored("verifier", "the check runs", f"Crucible failed: {found.reason}.")]]
        yield batch, found


def _examine(batch: Batch) -> list[list[Finding]]:
    artifacts = [artifact for _, artifact in batch.placed]
    return verifier_for(batch.examination.kind).examine(batch.examination, artifacts)


def errored(oracle: str, obligation: str, detail: str) -> Finding:
    return Finding(oracle=oracle, outcome=Outcome.ERRORED, obligation=obligation, detail=detail)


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
