"""Show an answer's claims and their passages, on a page and in a line of `--out`."""

from typing import Any

from crucible.core.blocks import Block, Heading, Items, Passage, Text, table
from crucible.core.examination import Evidence
from crucible.core.records import Part, Verdict
from crucible.domains.research.common.answers import Answer
from crucible.domains.research.oracles.citations import REFUSED

CONTEXT = 160
SHOWN_CLAIMS = 50


def display(evidence: Evidence, start: str | None) -> list[Block]:
    answer = Answer.model_validate_json(evidence.artifact.content)
    said = {
        "question": answer.question,
        "answer": answer.answer,
        "with its source changed": answer.after_change,
        "with its source removed": answer.after_removal,
    }
    filled = [row for row in said.items() if row[1]]
    blocks: list[Block] = [Heading(text="Answer"), table([], filled)]
    if parts := _claims(evidence.verdict):
        blocks.append(Heading(text="Claims"))
    for number, part in enumerate(parts[:SHOWN_CLAIMS], 1):
        score = "unscored" if part.score is None else f"support {part.score:.2f}"
        cited = f"cites {', '.join(part.sources) or 'nothing'}"
        blocks.append(Text(text=f"Claim {number}: {part.name}"))
        blocks.append(Text(text=f"{part.outcome} · {score} · {cited}. {part.detail}", tone="aside"))
        if part.evidence:
            texts = (source.text or "" for source in answer.sources or ())
            text = next(text for text in texts if part.evidence in text)
            before, marked, after = text.partition(part.evidence)
            blocks.append(Passage(before=before[-CONTEXT:], marked=marked, after=after[:CONTEXT]))
    if answer.steps:
        blocks += [Heading(text="The agent's steps"), Items(items=list(answer.steps))]
    return blocks


def line_fields(verdict: Verdict) -> dict[str, Any]:
    parts = _claims(verdict)
    scores = [part.score for part in parts if part.score is not None]
    claims = [
        {
            "text": part.name,
            "citations": part.sources,
            "outcome": part.outcome,
            "support": part.score,
            "passage": part.evidence,
            "detail": part.detail,
        }
        for part in parts
    ]
    support = 0.0 if verdict.witness else min(scores, default=None)
    refused = any((REFUSED, True) in finding.tallies for finding in verdict.findings)
    return {"claims": claims, "support": support, "refusal": refused}


def _claims(verdict: Verdict) -> list[Part]:
    return [part for finding in verdict.findings for part in finding.parts]
