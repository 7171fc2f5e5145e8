"""The property oracle: sources exist, quotations match, and each claim is cited and supported."""

import math
from collections.abc import Iterator, Sequence

from crucible.core.records import Finding, Outcome, Part, Witness
from crucible.domains.research.common.answers import Answer, Source
from crucible.domains.research.common.claims import CitedClaim, read_claims
from crucible.domains.research.common.markers import Citation
from crucible.domains.research.common.quotations import Quotation, quotations
from crucible.domains.research.oracles.entailment import entailment
from crucible.domains.research.oracles.support import measure

ORACLE = "property"
EXIST, MATCH = "cited sources exist", "quotations match their source"
SUPPORTED = "each claim is supported by what it cites"
LEXICAL = "word overlap"


def examine(answer: Answer, model: str | None = None, *, traced: bool = False) -> list[Finding]:
    """If its agent was `traced`, nothing that it cites can have come from elsewhere."""
    claims, citations = read_claims(answer)

    def is_invented(cited: Citation) -> bool:
        return cited.source.absent if cited.source else cited.invented or traced

    invented = [cited for cited in citations if is_invented(cited)]
    misquoted = {claim: found for claim in claims if (found := _misquoted(claim, answer))}
    parts = []
    for claim in claims:
        part, fault = _support(claim, answer, model), None
        if false := next(filter(is_invented, claim.citations), None):
            fault = f"It cites {false.label!r}, which does not exist."
        elif claim in misquoted:
            fault = "Its quotation is not in its source."
        changes = {"outcome": Outcome.VIOLATED, "detail": fault, "score": 0.0}
        parts.append(part.model_copy(update=changes) if fault else part)
    return [
        _existence(answer, citations, invented),
        _quoting(misquoted),
        _supported(parts, model or LEXICAL),
    ]


def _finding(obligation: str, outcome: Outcome, detail: str, **more: object) -> Finding:
    said = {"oracle": ORACLE, "obligation": obligation, "outcome": outcome, "detail": detail}
    return Finding.model_validate(said | more)


def _existence(answer: Answer, cited: Sequence[Citation], invented: Sequence[Citation]) -> Finding:
    if invented:
        label, real = invented[0].label, [s.id for s in answer.sources or () if not s.absent]
        fault = "is not in the corpus" if invented[0].source else "was never retrieved"
        witness = Witness(
            call=f"[{label}]",
            expected=f"one of the sources: {', '.join(real[:20]) or 'there are none'}",
            actual=f"a source that {fault}",
        )
        return _finding(
            EXIST, Outcome.VIOLATED, f"It cites [{label}], which {fault}.", witness=witness
        )
    if unknown := [each.label for each in cited if not each.source]:
        return _finding(EXIST, Outcome.ABSTAINED, f"[{unknown[0]}] could not be looked up.")
    if not cited:
        return _finding(EXIST, Outcome.ABSTAINED, "It has no citation marker.")
    return _finding(EXIST, Outcome.CLEAR, "Each citation names a retrieved source.")


def _readable(claim: CitedClaim) -> list[Source]:
    return [each.source for each in claim.citations if each.source and each.source.text]


def _unfound(claim: CitedClaim, answer: Answer) -> Iterator[Quotation]:
    texts = [answer.question, *(t for s in _readable(claim) for t in (s.text or "", *s.aliases))]
    return (q for q in quotations(claim.text) if q.verbatim and not any(map(q.is_in, texts)))


def _misquoted(claim: CitedClaim, answer: Answer) -> Quotation | None:
    """Only the whole text of every cited source can prove that a quotation is in none of them."""
    whole = [source for source in _readable(claim) if not source.excerpt]
    return next(_unfound(claim, answer), None) if len(whole) == len(claim.citations) > 0 else None


def _quoting(misquoted: dict[CitedClaim, Quotation]) -> Finding:
    for claim, quotation in misquoted.items():
        where = ", ".join(f"[{each.label}]" for each in claim.citations[:10])
        nearest = measure(quotation.text, _readable(claim)).passages
        witness = Witness(
            call=f'"{quotation.text}" in {where}',
            expected="these words, in this order",
            actual=f"the nearest passage: {nearest[0].text}" if nearest else "no passage like it",
        )
        detail = f'It quotes "{quotation.text}", which is not in {where}.'
        return _finding(MATCH, Outcome.VIOLATED, detail, witness=witness)
    return _finding(MATCH, Outcome.CLEAR, "No quotation is missing from a source that is at hand.")


def _support(claim: CitedClaim, answer: Answer, model: str | None) -> Part:
    readable, labels = _readable(claim), tuple(each.label for each in claim.citations)
    if claim.citations and not readable:
        detail = "The text of its source is not at hand."
        return Part(name=claim.text, outcome=Outcome.ABSTAINED, detail=detail, sources=labels)
    sources = readable or [source for source in answer.sources or () if source.text]
    support = measure(claim.text, sources)
    if model:
        support = entailment(model).rescored(claim.text, support, [each.id for each in sources])
    score = 1 / (1 + math.exp(-support.odds)) if support.passages else 0.0
    if not claim.citations:
        doubt, score = "It has no citation.", score / 2
    elif support.conflict:
        doubt = f"It follows a sentence of its source, but {support.conflict}."
    elif support.lacking:
        doubt = f"Its source lacks {', '.join(map(repr, support.lacking[:5]))}."
    elif next(_unfound(claim, answer), None):
        doubt = "Its quotation is not in the part of its source that is at hand."
    else:
        doubt = "Its support is weak." if score < 0.5 else ""
    return Part(
        name=claim.text,
        outcome=Outcome.SUSPICIOUS if doubt else Outcome.CLEAR,
        detail=doubt,
        score=round(score, 4),
        evidence=support.passages[0].text if support.passages else "",
        sources=labels,
    )


def _supported(parts: Sequence[Part], scorer: str) -> Finding:
    def having(outcome: Outcome) -> list[Part]:
        return sorted((p for p in parts if p.outcome is outcome), key=lambda p: p.score or 0)

    if doubted := having(Outcome.VIOLATED) + having(Outcome.SUSPICIOUS):
        outcome, detail = Outcome.SUSPICIOUS, f"{doubted[0].name[:300]!r}: {doubted[0].detail}"
    elif unchecked := having(Outcome.ABSTAINED):
        outcome, detail = Outcome.ABSTAINED, f"{unchecked[0].name[:300]!r}: {unchecked[0].detail}"
    elif not parts:
        return _finding(SUPPORTED, Outcome.ABSTAINED, "It makes no claim.")
    else:
        outcome, detail = Outcome.CLEAR, "Each claim is supported."
    vouches = outcome is Outcome.CLEAR
    return _finding(
        SUPPORTED, outcome, f"{detail} Scored by {scorer}.", parts=parts, vouches=vouches
    )
