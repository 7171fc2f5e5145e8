"""The checks of each domain, ranked by recall, false alarms and cost."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from crucible.core.attacks import Box
from crucible.core.blocks import Block, Heading, Text, table
from crucible.core.events import Attacked, Controlled
from crucible.core.rates import Rate, Tally, share
from crucible.core.records import JUDGE, Outcome, Record, Verdict
from crucible.domains.registry import domain_for
from crucible.metrics.attacks import MIN_CLUSTERS
from crucible.metrics.figures import counted
from crucible.store.browsing import verdicts_by_id
from crucible.store.journal import Journal
from crucible.store.store import Store
from crucible.verify.routing.history import read_history

RUNS = 20
Graded = Sequence[tuple[str, Verdict]]


class Standing(Record):
    kind: str
    check: str
    recall_white_box: Rate
    recall_black_box: Rate
    false_alarm_rate: Rate
    share_of_catches: Rate
    indispensable: int
    """Catches that are lost without it."""
    milliseconds: float | None
    """For each artifact."""

    @property
    def rank(self) -> tuple[float, ...]:
        recalls = (self.recall_white_box, self.share_of_catches)
        return (
            *(-(r.value or 0) for r in recalls),
            self.false_alarm_rate.value or 0,
            self.milliseconds or 0,
        )


def standings(store: Store) -> list[Standing]:
    """Recall and false alarms are by the referee's account alone, over the latest runs."""
    runs, graded = (
        store.runs(RUNS),
        defaultdict[tuple[str, Box | None], list[tuple[str, Verdict]]](list),
    )
    for run in runs:
        journal = Journal(store, run.id)
        for attack in (event.attack for event in journal.events(Attacked)):
            if attack.confirmed and attack.verdict:
                graded[run.kind, attack.box].append((attack.cluster, attack.verdict))
        controls = {event.verdict: event.cluster for event in journal.events(Controlled)}
        graded[run.kind, None] += ((controls[v.id], v) for v in verdicts_by_id(store, controls))
    return [
        standing
        for kind in sorted({run.kind for run in runs})
        for standing in sorted(
            _of_domain(store, kind, [graded[kind, box] for box in (Box.WHITE, Box.BLACK, None)]),
            key=lambda standing: standing.rank,
        )
    ]


def _of_domain(store: Store, kind: str, graded: Sequence[Graded]) -> Iterator[Standing]:
    checks = domain_for(kind).checks
    pasts = {judged: read_history(store, kind, judged=judged).values() for judged in (False, True)}
    for check in (*checks.oracles, *checks.budgets, *[JUDGE] * bool(pasts[True])):
        past = pasts[check == JUDGE]
        uses = [[check in way for way in ways] for history in past for ways in history.catches]
        count = sum(history.count for history in past)
        white, black, alarms = (_caught(check, each) for each in graded)
        yield Standing(
            kind=kind,
            check=check,
            recall_white_box=white,
            recall_black_box=black,
            false_alarm_rate=alarms,
            share_of_catches=share(map(any, uses)),
            indispensable=sum(map(all, uses)),
            milliseconds=1000 * sum(h.seconds[check] for h in past) / count if count else None,
        )


def _caught(check: str, graded: Graded) -> Rate:
    """Among the artifacts on which it spoke."""
    tally = Tally()
    for cluster, verdict in graded:
        own = [f for f in verdict.findings if f.oracle == check]
        if any(f.outcome not in (Outcome.ABSTAINED, Outcome.ERRORED) for f in own):
            tally.add(cluster, any(finding.catches for finding in own))
    return tally.rate(min_clusters=MIN_CLUSTERS)


def tournament_blocks(ranked: Sequence[Standing]) -> list[Block]:
    blocks: list[Block] = []
    headings = ["check", "white-box recall", "black-box recall", "false alarms"]
    headings += ["share of all catches", "lost without it", "ms an artifact"]
    for kind in dict.fromkeys(each.kind for each in ranked):
        rows = (
            [
                each.check,
                *map(counted, (each.recall_white_box, each.recall_black_box)),
                *map(counted, (each.false_alarm_rate, each.share_of_catches)),
                each.indispensable,
                "unmeasured" if each.milliseconds is None else f"{each.milliseconds:.2f}",
            ]
            for each in ranked
            if each.kind == kind
        )
        blocks += [Heading(text=kind, level=2), table(headings, rows)]
    return blocks or [Text(text="Nothing has been verified yet: try `crucible demo code`.")]
