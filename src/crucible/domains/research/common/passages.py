"""Split a source into passages, to search and to compare with claims."""

from functools import lru_cache
from typing import NamedTuple

from crucible.domains.research.common.answers import Source
from crucible.domains.research.common.words import sentences, terms_of, words

MAX_PASSAGE = 800


class SourcePassage(NamedTuple):
    source: str
    place: int
    text: str
    words: list[str]
    terms: frozenset[str]


@lru_cache(maxsize=256)
def passages_of(source: Source) -> list[SourcePassage]:
    pieces = (piece for each in sentences(source.text or "") for piece in _cut(each.strip()))
    worded = ((piece, words(piece)) for piece in pieces)
    return [
        SourcePassage(source.id, place, piece, found, frozenset(terms_of(found)))
        for place, (piece, found) in enumerate(worded)
        if found
    ]


def _cut(sentence: str) -> list[str]:
    """Text with no full stops is read in overlapping windows."""
    if len(sentence) <= MAX_PASSAGE:
        return [sentence]
    return [sentence[at : at + MAX_PASSAGE] for at in range(0, len(sentence), MAX_PASSAGE // 2)]
