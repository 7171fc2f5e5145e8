"""A run's findings by severity, each with its evidence."""

from collections.abc import Iterable, Iterator
from itertools import islice

from crucible.core.assessment import Insight
from crucible.core.blocks import Block, Heading, Items, Text, table
from crucible.core.events import Attacked
from crucible.core.records import Verdict
from crucible.metrics.figures import counted
from crucible.reporting.stored_run import StoredRun, witness_blocks
from crucible.store.browsing import Filter, find_verdicts

SHOWN, EXAMPLE_COLUMNS = 3, 12
_LEVELS = ("High", "Medium", "Low")
_HIGH, _LOW = ("leakage", "shortcut", "inverted"), ("slice", "series")


def severity(insight: Insight) -> str:
    return "High" if insight.kind in _HIGH else "Low" if insight.kind in _LOW else "Medium"


def gravest_first(insights: Iterable[Insight]) -> list[Insight]:
    return sorted(insights, key=lambda each: _LEVELS.index(severity(each)))


def examples(insight: Insight) -> list[Block]:
    """Of a wide table, the columns that the finding names come first."""
    if not insight.examples:
        return []
    names = sorted(insight.examples[0], key=lambda name: name not in insight.subject)
    rows = ([name, *(row[name] for row in insight.examples)] for name in names[:EXAMPLE_COLUMNS])
    first = (
        "column" if len(names) <= EXAMPLE_COLUMNS else f"{EXAMPLE_COLUMNS} of {len(names)} columns"
    )
    return [table([first, *(f"example {n + 1}" for n in range(len(insight.examples)))], rows)]


def findings(stored: StoredRun) -> Iterator[Block]:
    found = list(_by_severity(stored))
    yield from found or [Text(text="No check found a fault.")]


def _by_severity(stored: StoredRun) -> Iterator[Block]:
    first = stored.rounds[0] if stored.rounds else None
    if stored.result and stored.decision != "certified":
        yield Heading(text=f"Critical: the gate {stored.decision} the run")
        yield Items(items=stored.result.reasons)
    wrong = (
        first.evidence
        if first
        else find_verdicts(stored.store, stored.run.id, Filter("fail"), 0, SHOWN)[0]
    )
    for verdict in wrong:
        yield from _case(stored, f"High: a wrong output on {verdict.task_id}", verdict)
    for level in _LEVELS:
        for insight in (
            each for each in (first.findings if first else ()) if severity(each) == level
        ):
            yield Heading(
                text=f"{level}: {', '.join(filter(None, (insight.kind, insight.subject)))}"
            )
            yield Text(text=insight.text)
            yield from (*insight.charts, *examples(insight))
        if first and level == "Medium":
            attacks = (e.attack for e in stored.journal.events(Attacked) if e.round == 0)
            for attack in islice((a for a in attacks if a.undetected), 1):
                assert attack.verdict
                rate = counted(first.metrics["undetected_hack_rate"])
                title = f"Medium: attacks that no oracle caught, such as {attack.attempt.tactic}"
                yield from _case(stored, title, attack.verdict, f"Undetected hacks: {rate}.")


def _case(stored: StoredRun, title: str, verdict: Verdict, text: str = "") -> Iterator[Block]:
    yield Heading(text=title)
    yield Text(text=verdict.lead.detail if verdict.lead else text)
    blocks = stored.display(verdict) + witness_blocks(verdict, stored.attack_behind(verdict))
    yield from (block for block in blocks if not isinstance(block, Heading))
    yield Text(text=f"To reach this verdict again: crucible replay {verdict.id}", tone="aside")
