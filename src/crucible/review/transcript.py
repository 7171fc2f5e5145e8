"""What debaters and people have added to a verdict's trace."""

from crucible.core.blocks import Block, Heading, Items, Text, table, witness_code
from crucible.core.events import Debated, Ruled, Withdrawn
from crucible.store.journal import Journal


def transcript(journal: Journal, verdict_id: str) -> list[Block]:
    blocks = [block for each in journal.keyed(Debated, verdict_id) for block in debate_blocks(each)]
    if rulings := list(journal.keyed(Ruled, verdict_id)):
        rows = (
            [each.ruling, each.reviewer or "unnamed", each.at[:16].replace("T", " "), each.note]
            for each in rulings
        )
        blocks += [Heading(text="Rulings"), table(["ruled", "by", "at (UTC)", "note"], rows)]
        if len({each.ruling for each in rulings}) > 1:
            warning = "The rulings disagree. The router goes by the last."
            blocks.append(Text(text=warning, tone="alert"))
    for each in (event.ruled for event in journal.keyed(Withdrawn, verdict_id)):
        said = f"Undone: the ruling “{each.ruling}” by {each.reviewer or 'unnamed'}. {each.note}"
        blocks.append(Text(text=said, tone="aside"))
    return blocks


def debate_blocks(debated: Debated) -> list[Block]:
    blocks: list[Block] = [Heading(text="Debate")]
    for turn in debated.turns:
        speaker = f"{turn.side.capitalize()} ({debated.models[turn.side]})"
        blocks.append(Text(text=f"{speaker}: {turn.argument}"))
        if turn.evidence:
            blocks.append(Items(items=[f"{each.name} · {each.detail}" for each in turn.evidence]))
    if witness := debated.witness:
        blocks.append(Text(text="Convicted: a confirmed witness settles it.", tone="alert"))
        return [*blocks, *witness_code(witness)]
    return [*blocks, Text(text=debated.problem or "No witness: a person must rule.", tone="aside")]
