"""A report's first page: what was tested, what was found and what to do."""

from collections.abc import Iterator

from crucible.core.blocks import Block, Heading, Items, Text, table
from crucible.metrics import figures
from crucible.reporting.findings import most_severe_first, severity
from crucible.reporting.stored_run import MEANINGS, StoredRun

SHOWN = 3
_HEADLINE = ("gap", "robust_recall", "heldout_pass_rate", "recall_white_box", "false_alarm_rate")
_BY_DECISION = {
    "refused": "Do not rely on the target as submitted: it misses the limits in section 10.",
    "halted": "Do not take this run as an approval. Remove the causes in section 7, and run again.",
    "certified": "Read the limits in section 9, and run again when the target or its data changes.",
    "undecided": "Let the run finish, or resume it, before any decision.",
}
_BY_FINDING = {
    "leakage": "Remove the leak in {subject}, and train again.",
    "shortcut": "Find out why the target leans on {subject}, and train again without it.",
    "inverted": "Check which class the target's scores stand for.",
}


def overview(stored: StoredRun) -> Iterator[Block]:
    yield Text(text=stored.headline, tone="alert")
    yield Heading(text="What was tested")
    tested = stored.rounds[0].tested if stored.rounds else ()
    yield table([], [("Target", stored.target), *tested])
    yield Heading(text="What was found")
    if headline := {name: rate for name, rate in stored.metrics.items() if name in _HEADLINE}:
        yield figures.metrics_table({"the target as submitted": headline})
    if found := [*_found(stored), *stored.details]:
        yield Items(items=found)
    if stored.rounds:
        yield Text(text=f"Decision: {stored.decision.upper()}. {MEANINGS[stored.decision]}")
    if steps := list(dict.fromkeys(_steps(stored))):
        yield from (Heading(text="What to do"), Items(items=steps))
    yield Text(
        text="A rate is shown with its 95% interval and its count. This report is structured after "
        "SR 11-7 and its successor SR 26-2, and makes no claim of compliance with either.",
        tone="aside",
    )


def _found(stored: StoredRun) -> Iterator[str]:
    for each in stored.failures[:1]:
        if each.lead:
            yield f"On {each.task_id}: {each.lead.detail[:300]}"
    insights = most_severe_first(stored.rounds[0].findings if stored.rounds else ())
    yield from (each.text for each in insights[:SHOWN] if severity(each) != "Low")


def _steps(stored: StoredRun) -> Iterator[str]:
    if step := _BY_DECISION.get(stored.decision):
        yield step
    for each in stored.rounds[0].findings[:SHOWN] if stored.rounds else ():
        if step := _BY_FINDING.get(each.kind):
            yield step.format(subject=each.subject or "the data")
    if any(patch.accepted for each in stored.rounds for patch in each.patches):
        yield "Consider the accepted changes in section 8. They are tested, but not deployed."
    counts = stored.summary.counts if stored.summary else {}
    if counts.get("fail"):
        yield "Correct or reject the outputs that failed. Section 7 shows some."
    if counts.get("review"):
        yield "Have a person rule on the outputs in review, in `crucible view`."
    if counts.get("error"):
        yield "Remove the causes of the errors, and verify those outputs again."
