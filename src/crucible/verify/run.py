"""A `verify` run: store the artifacts, draw a seed, and store each verdict as it arrives."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest

from crucible.core.config import Budget, ModelSpec, Routing
from crucible.core.examination import Batch, Examination, Placed
from crucible.core.hashing import derive_seed, fresh_seed, seal
from crucible.core.peers import choose_peers
from crucible.core.records import JUDGE, Artifact, Finding, Verdict
from crucible.core.runs import Run
from crucible.domains.registry import verifier_for
from crucible.execution.workers import Pool
from crucible.llm.client import ModelClient
from crucible.metrics.summary import Summariser, Summary, summarise
from crucible.store.journal import Journal
from crucible.store.store import Store
from crucible.verify.driver import errored, examine_all, reach, unreadable
from crucible.verify.routing.router import Router

LIVE_SECONDS = 2
"""How often the stored figures are brought up to date, for the dashboard."""

Progress = Callable[[int, int], None]
"""Called with the number of verdicts so far and the total."""


@dataclass(frozen=True)
class Verification:
    """A `verify` run. Its verdicts are read from the store as they are needed."""

    summary: Summary
    _store: str = field(repr=False)

    def verdicts(self) -> Iterator[Verdict]:
        """One for each input line, in order."""
        with Store(self._store, create=False) as store:
            yield from store.verdicts(self.summary.run)


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with the verdicts that had been reached. The other lines are `error`."""

    def __init__(self, verification: Verification) -> None:
        self.verification = verification


class Verifying:
    def __init__(
        self,
        examinations: Mapping[str, Examination] | Examination,
        store: Store,
        judge: ModelSpec | None,
        notes: Sequence[str] = (),
        routing: Routing | None = None,
    ) -> None:
        """`examinations` are by task id, or one for all. Peers and seeds are still to be chosen."""
        self._examinations, self._store, self._routing = examinations, store, routing
        named = {"": examinations} if isinstance(examinations, Examination) else examinations
        first = next(iter(named.values()))
        self._run = Run(
            command="verify",
            kind=first.kind,
            spec_hash=seal({name: each.task for name, each in named.items()}),
            sandbox=first.settings.confinement,
            notes=tuple(notes),
            options={
                "--model": judge and judge.name,
                "--router": routing and routing.recall,
                "--time-limit": first.settings.time_limit,
                "--memory-mb": first.settings.memory_mb,
            },
        )
        self._judge, self._notes = judge, tuple(notes)
        self._done, self._so_far, self._shown_at = 0, Summariser(), 0.0

    def verify(
        self,
        artifacts: Iterable[Artifact],
        pool: Pool,
        seed: int | None,
        progress: Progress | None,
        resume: str | None = None,
    ) -> Verification:
        store = self._store
        self._run = self._run.model_copy(update={"seed": seed, "seed_fixed": seed is not None})
        if resume:
            self._take_up(store.run(resume), artifacts)
        else:
            store.begin_run(self._run, artifacts)
        # Only now, with every artifact's hash stored, is there a seed that anyone could study for.
        drawn = fresh_seed() if self._run.seed is None else self._run.seed
        self._run = store.update_run(self._run, seed=drawn, status="unfinished")
        client = ModelClient({JUDGE: self._judge}, Budget(), Journal(store, self._run.id))
        router = Router(store, self._run, self._routing, judged=client.has(JUDGE))
        total = store.count_artifacts(self._run.id)
        try:
            for batch, found in examine_all(pool, client, router.route(self._batches(drawn))):
                router.record(batch, self._record(batch.examination, batch.placed, found))
                if progress:
                    progress(self._done, total)
        except KeyboardInterrupt:
            unchecked = errored("verifier", "the check runs", "The run was interrupted before it.")
            for page in self._store.undecided_pages(self._run.id):
                self._record(None, page, [[unchecked]] * len(page))
            raise Interrupted(self._finish("interrupted", router)) from None
        return self._finish("finished", router)

    def _take_up(self, earlier: Run, artifacts: Iterable[Artifact]) -> None:
        earlier.require_same(self._run)
        pairs = zip_longest(self._store.artifacts(earlier.id), artifacts)
        for number, (then, now) in enumerate(pairs, 1):
            if not (then and now and _identity(then) == _identity(now)):
                raise earlier.changed(f"item {number} of the input (by its hash)")
        self._store.forget_errors(earlier.id)
        self._run = earlier
        for verdict in self._store.verdicts(earlier.id):
            self._done += 1
            self._so_far.add([verdict])

    def _batches(self, seed: int) -> Iterator[Batch]:
        store, run_id, size = self._store, self._run.id, verifier_for(self._run.kind).batch_size
        if isinstance(self._examinations, Examination):
            shared = self._examinations.model_copy(update={"seed": seed})
            yield from self._readable(shared, store.undecided_pages(run_id, size))
            return
        for task_id in store.task_ids(run_id):
            if not next(store.undecided_pages(run_id, 1, task_id), None):
                continue
            examination = self._examinations.get(task_id)
            if examination:
                everyone = chain.from_iterable(store.artifact_pages(run_id, task_id, size))
                peers = choose_peers(artifact for _, artifact in everyone)
                drawn = {"peers": peers, "seed": derive_seed(seed, task_id)}
                examination = examination.model_copy(update=drawn)
            yield from self._readable(examination, store.undecided_pages(run_id, size, task_id))

    def _readable(
        self, examination: Examination | None, pages: Iterable[list[Placed]]
    ) -> Iterator[Batch]:
        for page in pages:
            if broken := [(p, a) for p, a in page if a.problem]:
                self._record(None, broken, [unreadable(a) for _, a in broken])
            if examination and (usable := [(p, a) for p, a in page if not a.problem]):
                yield Batch(examination, usable)

    def _record(
        self, examination: Examination | None, placed: list[Placed], found: list[list[Finding]]
    ) -> list[Verdict]:
        decided = [(p, reach(self._run, p, a, f)) for (p, a), f in zip(placed, found, strict=True)]
        self._store.add_verdicts(self._run.id, examination, decided)
        self._done += len(decided)
        self._so_far.add(verdict for _, verdict in decided)
        if time.monotonic() > self._shown_at + LIVE_SECONDS:
            result = self._so_far.summary(self._run).model_dump(mode="json")
            self._store.update_run(self._run, result=result, step=f"{self._done:,} verdicts")
            self._shown_at = time.monotonic()
        return [verdict for _, verdict in decided]

    def _finish(self, status: str, router: Router) -> Verification:
        notes = (*self._notes, *router.notes())
        run = self._run.model_copy(update={"status": status, "notes": notes})
        summary = summarise(run, self._store.verdicts(run.id))
        self._store.update_run(run, result=summary.model_dump(mode="json"))
        return Verification(summary, self._store.location)


def _identity(artifact: Artifact) -> tuple[object, ...]:
    return artifact.task_id, artifact.hash, artifact.model, artifact.family
