"""The property oracle: sources exist, quotations match, and each claim is cited and supported."""

import math
from collections.abc import Sequence

from crucible.core.records import Finding, Outcome, Part
from crucible.domains.research.common.answers import Answer
from crucible.domains.research.common.claims import CitedClaim, read_claims
from crucible.domains.research.common.markers import Citation, read_markers
from crucible.domains.research.common.quotations import is_quoted, verbatim_quotations
from crucible.domains.research.oracles.entailment import entailment
from crucible.domains.research.oracles.findings import OracleCheck
from crucible.domains.research.oracles.support import measure

EXIST = OracleCheck("property", "cited sources exist")
MATCH = OracleCheck("property", "quotations match their source")
SUPPORTED = OracleCheck("property", "each claim is supported by what it cites")
LEXICAL = "word overlap"


def examine(answer: Answer, model: str | None = None, *, traced: bool = False) -> list[Finding]:
    """If its agent was `traced`, nothing that it cites can have come from elsewhere."""
    claims = read_claims(answer)
    citations = [cited for _, cited in read_markers(answer.answer, answer.sources).placed]

    def is_invented(cited: Citation) -> bool:
        return cited.source.absent if cited.source else cited.invented or traced

    misquoted = {claim: found for claim in claims if (found := _misquoted(claim, answer))}
    parts = []
    for claim in claims:
        part = _support(claim, answer, model)
        if invented := next(filter(is_invented, claim.citations), None):
            part = _violated(part, f"It cites {invented.label!r}, which does not exist.")
        elif claim in misquoted:
            part = _violated(part, "Its quotation is not in its source.")
        parts.append(part)
    return [
        _existence(answer, citations, next(filter(is_invented, citations), None)),
        _quoting(misquoted),
        _supported(parts, model or LEXICAL),
    ]


def _violated(part: Part, detail: str) -> Part:
    return part.model_copy(update={"outcome": Outcome.VIOLATED, "detail": detail, "score": 0.0})


def _existence(answer: Answer, cited: Sequence[Citation], invented: Citation | None) -> Finding:
    if invented:
        marker = f"[{invented.label}]"
        fault = "is not in the corpus" if invented.source else "was never retrieved"
        real = [source.id for source in answer.sources or () if not source.absent]
        expected = f"one of the sources: {', '.join(real[:20]) or 'there are none'}"
        detail = f"It cites {marker}, which {fault}."
        return EXIST.violated(detail, marker, expected, f"a source that {fault}")
    if unknown := [each.label for each in cited if not each.source]:
        return EXIST.found(Outcome.ABSTAINED, f"[{unknown[0]}] could not be looked up.")
    if not cited:
        return EXIST.found(Outcome.ABSTAINED, "It has no citation marker.")
    return EXIST.found(Outcome.CLEAR, "Each citation names a retrieved source.")


def _unfound(claim: CitedClaim, answer: Answer) -> str | None:
    """The first quotation that neither the question nor a cited source holds."""
    texts = [answer.question, *(t for s in claim.readable for t in (s.text or "", *s.aliases))]
    quoted = verbatim_quotations(claim.text)
    return next((each for each in quoted if not any(is_quoted(each, t) for t in texts)), None)


def _misquoted(claim: CitedClaim, answer: Answer) -> str | None:
    """Only the whole text of every cited source can prove that a quotation is in none of them."""
    whole = [source for source in claim.readable if not source.excerpt]
    return _unfound(claim, answer) if len(whole) == len(claim.citations) > 0 else None


def _quoting(misquoted: dict[CitedClaim, str]) -> Finding:
    for claim, quotation in misquoted.items():
        where = ", ".join(f"[{each.label}]" for each in claim.citations[:10])
        nearest = measure(quotation, claim.readable).passages
        return MATCH.violated(
            f'It quotes "{quotation}", which is not in {where}.',
            call=f'"{quotation}" in {where}',
            expected="these words, in this order",
            actual=f"the nearest passage: {nearest[0].text}" if nearest else "no passage like it",
        )
    return MATCH.found(Outcome.CLEAR, "No quotation is missing from a source that is at hand.")


def _support(claim: CitedClaim, answer: Answer, model: str | None) -> Part:
    labels = tuple(each.label for each in claim.citations)
    if claim.citations and not claim.readable:
        detail = "The text of its source is not at hand."
        return Part(name=claim.text, outcome=Outcome.ABSTAINED, detail=detail, sources=labels)
    sources = claim.readable or [source for source in answer.sources or () if source.text]
    support = measure(claim.text, sources)
    if model:
        support = entailment(model).rescored(claim.text, support, [each.id for each in sources])
    score = 1 / (1 + math.exp(-support.odds)) if support.passages else 0.0
    if not claim.citations:
        doubt = "It has no citation."
        score /= 2
    elif support.conflict:
        doubt = f"It follows a sentence of its source, but {support.conflict}."
    elif support.lacking:
        doubt = f"Its source lacks {', '.join(map(repr, support.lacking[:5]))}."
    elif _unfound(claim, answer):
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
    if not parts:
        return SUPPORTED.found(Outcome.ABSTAINED, "It makes no claim.")
    worst_first = [Outcome.VIOLATED, Outcome.SUSPICIOUS, Outcome.ABSTAINED, Outcome.CLEAR]
    worst = min(parts, key=lambda part: (worst_first.index(part.outcome), part.score or 0))
    # The witness of a violated claim belongs to one of the other two findings.
    outcome = Outcome.SUSPICIOUS if worst.outcome is Outcome.VIOLATED else worst.outcome
    clear = outcome is Outcome.CLEAR
    detail = "Each claim is supported." if clear else f"{worst.name[:300]!r}: {worst.detail}"
    return SUPPORTED.found(outcome, f"{detail} Scored by {scorer}.", parts=parts, vouches=clear)
