"""An answer as a page shows it: each claim, with its passage marked in its source."""

from crucible.core.blocks import Block, Heading, Items, Passage, Text, table
from crucible.core.examination import Evidence
from crucible.domains.research.common.answers import Answer

CONTEXT, SHOWN_CLAIMS = 160, 50


def display(evidence: Evidence, start: str | None) -> list[Block]:
    answer = Answer.model_validate_json(evidence.artifact.content)
    said = {
        "question": answer.question,
        "answer": answer.answer,
        "with its source changed": answer.after_change,
        "with its source removed": answer.after_removal,
    }
    blocks: list[Block] = [
        Heading(text="Answer"),
        table([], (row for row in said.items() if row[1])),
    ]
    parts = [part for finding in evidence.verdict.findings for part in finding.parts]
    blocks += [Heading(text="Claims")] * bool(parts)
    for number, part in enumerate(parts[:SHOWN_CLAIMS], 1):
        score = "unscored" if part.score is None else f"support {part.score:.2f}"
        cited = f"cites {', '.join(part.sources) or 'nothing'}"
        blocks.append(Text(text=f"Claim {number}: {part.name}"))
        blocks.append(Text(text=f"{part.outcome} · {score} · {cited}. {part.detail}", tone="aside"))
        if part.evidence:
            texts = (source.text or "" for source in answer.sources or ())
            before, marked, after = next(t for t in texts if part.evidence in t).partition(
                part.evidence
            )
            blocks.append(Passage(before=before[-CONTEXT:], marked=marked, after=after[:CONTEXT]))
    if answer.steps:
        blocks += [Heading(text="The agent's steps"), Items(items=list(answer.steps))]
    return blocks
