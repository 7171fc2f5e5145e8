"""Verify stored artifacts across workers, and replay a stored verdict. Knows no domain."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from crucible.core.errors import InputError
from crucible.core.hashing import derive_seed, digest, fresh_seed
from crucible.core.protocols import Examination, Settings
from crucible.core.records import Artifact, Finding, Outcome, Verdict, decide, first_witness
from crucible.core.runs import Run
from crucible.domains.registry import verifier_for
from crucible.measure.summary import Summary, summarise
from crucible.store.store import Placed, Store
from crucible.workers import Failure, Workers

BATCH_SIZE = 50
PEERS_PER_FAMILY, MAX_PEERS = 6, 24

Progress = Callable[[int, int], None]
"""Called with the number of verdicts so far and the total."""


class Batch(NamedTuple):
    examination: Examination
    placed: list[Placed]


@dataclass(frozen=True)
class Verification:
    """A finished `verify` run. Its verdicts are read from the store as they are needed."""

    summary: Summary
    store: str | Path

    def verdicts(self) -> Iterator[Verdict]:
        """One for each input line, in order."""
        with Store(self.store, create=False) as store:
            yield from store.verdicts(self.summary.run)


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with the verdicts that had been reached."""

    def __init__(self, summary: Summary) -> None:
        self.summary = summary


def seal(tasks: Mapping[str, str]) -> str:
    return digest("".join(sorted(map(digest, tasks.values()))))


def verify(
    kind: str,
    tasks: Mapping[str, str],
    artifacts: Iterable[Artifact],
    store: Store,
    settings: Settings,
    *,
    seed: int | None,
    workers: int | None,
    progress: Progress | None,
) -> Summary:
    if workers is not None and workers < 1:
        raise InputError("--workers must be at least 1.")
    run = Run(command="verify", kind=kind, spec_hash=seal(tasks), sandbox=settings.confinement)
    total, done = store.begin_run(run, artifacts), 0
    # Only now, with every artifact's hash stored, is there a seed that anyone could study for.
    drawn = fresh_seed() if seed is None else seed
    run = store.update_run(run, seed=drawn, seed_fixed=seed is not None)

    def record(
        examination: Examination | None, placed: list[Placed], found: list[list[Finding]]
    ) -> None:
        nonlocal done
        decided = [(p, reach(run, p, a, f)) for (p, a), f in zip(placed, found, strict=True)]
        store.add_verdicts(run.id, examination, decided)
        done += len(decided)
        if progress:
            progress(done, total)

    def batches() -> Iterator[Batch]:
        for task_id in store.task_ids(run.id):
            everyone = (
                a for page in store.artifact_pages(run.id, task_id, BATCH_SIZE) for _, a in page
            )
            peers = choose_peers(everyone)
            for page in store.artifact_pages(run.id, task_id, BATCH_SIZE):
                if broken := [(p, a) for p, a in page if a.problem]:
                    record(
                        None,
                        broken,
                        [
                            [_errored("input", "the line can be read", a.problem or "")]
                            for _, a in broken
                        ],
                    )
                if usable := [(p, a) for p, a in page if not a.problem]:
                    task_seed = derive_seed(drawn, task_id)
                    yield Batch(
                        Examination(
                            kind=kind,
                            task=tasks[task_id],
                            peers=peers,
                            seed=task_seed,
                            settings=settings,
                        ),
                        usable,
                    )

    try:
        with Workers(workers) as pool:
            for batch, found in examine_all(pool, batches()):
                record(batch.examination, batch.placed, found)
    except KeyboardInterrupt:
        raise Interrupted(
            _finish(store, run.model_copy(update={"status": "interrupted"}))
        ) from None
    return _finish(store, run.model_copy(update={"status": "finished"}))


def _finish(store: Store, run: Run) -> Summary:
    summary = summarise(run, store.verdicts(run.id))
    store.update_run(run, result=summary.model_dump(mode="json"))
    return summary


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
    """Our own failure on a batch is retried one artifact at a time, so that it stays its cause's."""
    retries = []
    for batch, found in pool.map(_examine, batches):
        if isinstance(found, Failure):
            retries += [Batch(batch.examination, [placed]) for placed in batch.placed]
        else:
            yield batch, found
    for batch, found in pool.map(_examine, retries):
        failed = isinstance(found, Failure) and _errored(
            "verifier", "the check runs", f"Crucible failed: {found.reason}."
        )
        yield batch, [[failed]] if failed else found  # type: ignore[misc]


def _examine(batch: Batch) -> list[list[Finding]]:
    artifacts = [artifact for _, artifact in batch.placed]
    return verifier_for(batch.examination.kind).examine(batch.examination, artifacts)


def _errored(oracle: str, obligation: str, detail: str) -> Finding:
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
