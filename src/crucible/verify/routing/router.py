"""One run's router. When it is off it still meters the checks, so that a later one can learn."""

from collections.abc import Iterable, Iterator, Sequence
from random import Random

from crucible.core.config import Routing
from crucible.core.events import Metered, Routed
from crucible.core.examination import Batch, Placed
from crucible.core.hashing import derive_seed
from crucible.core.rates import share
from crucible.core.records import JUDGE, Verdict
from crucible.core.runs import Run
from crucible.domains.registry import domain_for
from crucible.metrics.figures import counted
from crucible.store.journal import Journal
from crucible.store.store import Store
from crucible.verify.routing.choice import MIN_ARTIFACTS, MIN_CATCHES, choose, is_enough
from crucible.verify.routing.history import keeps, meter, read_history

LOT = 16
"""Neighbours are audited together, since they share a task's set-up."""
UNLEARNED = (
    f"The router ran every check on {{:,}} artifacts: for their kind of task it needs a history of "
    f"{MIN_ARTIFACTS} artifacts and {MIN_CATCHES} catches."
)


class Router:
    def __init__(self, store: Store, run: Run, wanted: Routing | None, *, judged: bool) -> None:
        self._journal, self._wanted = Journal(store, run.id), wanted
        self._checks = domain_for(run.kind).checks
        self._plan = next(self._journal.events(Routed), None)
        if wanted and not self._plan:
            self._journal.add(plan := self._learn(store, run.kind, wanted, judged))
            self._plan = plan

    def _learn(self, store: Store, kind: str, wanted: Routing, judged: bool) -> Routed:
        checks, routes, notes = self._checks, {}, []
        known = (*checks.oracles, *checks.budgets, *[JUDGE] * judged)
        optional = [check for check in known if check not in checks.essential]
        for task_kind, history in read_history(store, kind, judged=judged).items():
            if not (checks.oracles and is_enough(history)):
                continue
            routes[task_kind] = route = choose(history, checks.essential, optional, wanted.recall)
            skipped = ", ".join(check for check in optional if check not in route) or "nothing"
            notes.append(
                f"Route for {task_kind}: {', '.join(route)}; it skips {skipped}. It would have "
                f"kept {history.kept(route)} of {len(history.catches)} earlier catches."
            )
        return Routed(routes=routes, notes=tuple(notes))

    def route(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            examination, wanted, plan = batch.examination, self._wanted, self._plan
            route = plan and plan.routes.get(self._checks.task_kind(examination))
            if not (wanted and route):
                yield batch
                continue
            audited, routed = list[Placed](), list[Placed]()
            for placed in batch.placed:
                chance = Random(derive_seed(examination.seed, "audit", placed[0] // LOT)).random()
                (audited if chance < wanted.audit_share else routed).append(placed)
            if audited:
                yield Batch(examination, audited, audits=route)
            if routed:
                yield Batch(examination.model_copy(update={"route": route}), routed)

    @property
    def routes(self) -> tuple[str, ...]:
        """In words."""
        return self._plan.notes if self._plan else ()

    def record(self, batch: Batch, verdicts: Sequence[Verdict]) -> None:
        self._journal.add(meter(batch, verdicts), key=batch.examination.kind)

    def notes(self) -> list[str]:
        """What it chose, and what the audit shows that it misses."""
        if not self._plan:
            return []
        missed, audited, unlearned = list[bool](), 0, 0
        for event in self._journal.events(Metered):
            if event.audits is not None:
                audited += event.count
                missed += (not keeps(event.audits, ways) for ways in event.catches.values())
            elif not event.routed:
                unlearned += event.count
        audit = (
            f"{audited:,} artifacts, drawn at random, got every check. Of their catches, the "
            f"share that the route would have missed is {counted(share(missed))}."
        )
        return [
            *self.routes,
            *[audit] * bool(self._plan.routes),
            *[UNLEARNED.format(unlearned)] * bool(unlearned),
        ]
