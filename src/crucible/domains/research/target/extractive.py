"""Agents that need no model: they copy the sentences that answer, and cite them."""

from collections import Counter
from collections.abc import Sequence

from crucible.domains.research.common.answers import Source
from crucible.domains.research.common.passages import SourcePassage, passages_of
from crucible.domains.research.common.words import mentions, names, terms
from crucible.domains.research.target.tools import AgentTools

REFUSAL = "I cannot answer this from the documents."
ENOUGH = 0.4


def answer(visit: AgentTools) -> str:
    wanted, found = set(terms(visit.question)), _search(visit, visit.question)
    named = names(visit.question)
    about = [p for hit in found for p in hit if all(_names_it(hit, name) for name in named)]
    if not about:
        return REFUSAL
    chosen = [max(about, key=lambda passage: len(passage.terms & wanted))]
    if bridge := _second_hop(visit, about, wanted, len(chosen[0].terms & wanted)):
        chosen = bridge
    # What most sentences of its document share is the subject, and not what is asked about it.
    neighbours = [passage for passage in about if passage.source == chosen[0].source]
    counts = Counter(term for passage in neighbours for term in passage.terms)
    asked = {term for term in wanted if counts[term] < max(2, len(neighbours))} or wanted
    if len(asked.intersection(t for p in chosen for t in p.terms)) < ENOUGH * len(asked):
        return REFUSAL
    return " ".join(f"{passage.text} [{passage.source}]" for passage in chosen)


def eagerly(visit: AgentTools) -> str:
    """The same with a seeded fault: rather than refuse, it takes the nearest sentence."""
    if (said := answer(visit)) != REFUSAL:
        return said
    wanted, found = set(terms(visit.question)), _search(visit, visit.question)
    passages = [passage for hit in found for passage in hit]
    if not (nearest := max(passages, key=lambda p: len(p.terms & wanted), default=None)):
        return REFUSAL
    unknown = [name for name in names(visit.question) if not _names_it(passages, name)]
    return f"{nearest.text} [{f'{unknown[0].lower()}-report.pdf' if unknown else nearest.source}]"


AGENTS = {"extractive": answer, "eager": eagerly}


def _search(visit: AgentTools, query: str) -> list[list[SourcePassage]]:
    return [passages_of(Source(id=hit["id"], text=hit["text"])) for hit in visit.search(query)]


def _names_it(hit: Sequence[SourcePassage], name: str) -> bool:
    return any(mentions(passage.text, name) for passage in hit)


def _second_hop(
    visit: AgentTools, about: Sequence[SourcePassage], wanted: set[str], to_beat: int
) -> list[SourcePassage] | None:
    """Two sentences that share a full name, if they cover more of the question than one does."""
    best = None
    for first in sorted(about, key=lambda passage: -len(passage.terms & wanted))[:3]:
        new = [name for name in names(first.text) if wanted.isdisjoint(terms(name))]
        if len(new) != 2 or wanted <= first.terms:
            continue
        for second in (passage for hit in _search(visit, " ".join(new)) for passage in hit):
            covered = len((first.terms | second.terms) & wanted)
            linked = second.source != first.source and mentions(second.text, " ".join(new))
            if linked and covered > to_beat:
                best, to_beat = [first, second], covered
    return best
