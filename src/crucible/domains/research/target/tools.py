"""The documents, and the two tools through which an agent reads them while we watch."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import bm25s

from crucible.domains.research.common.answers import Source
from crucible.domains.research.common.passages import passages_of
from crucible.domains.research.common.words import terms

CHUNK, MAX_READ, MAX_STEPS = 1500, 100_000, 200


class Chunk(NamedTuple):
    document: str
    text: str


def _chunks(document: Source) -> list[Chunk]:
    if len(document.text or "") <= CHUNK:
        return [Chunk(document.id, document.text or "")]
    texts = [""]
    for passage in passages_of(document):
        if len(texts[-1]) + len(passage.text) > CHUNK:
            texts.append("")
        texts[-1] += passage.text + "\n"
    return [Chunk(document.id, text.strip()) for text in texts]


class DocumentIndex:
    def __init__(self, documents: Sequence[Source]) -> None:
        self.documents = {document.id: document for document in documents}
        self.chunks = [chunk for document in documents for chunk in _chunks(document)]
        self._index = bm25s.BM25()
        self._index.index([terms(chunk.text) for chunk in self.chunks], show_progress=False)

    def best(self, query: str, count: int) -> list[Chunk]:
        if not (wanted := terms(query)):
            return []
        scores = self._index.get_scores(wanted)
        return [
            self.chunks[at] for at in (-scores).argsort(kind="stable")[:count] if scores[at] > 0
        ]


@dataclass
class AgentTools:
    """One question's use of the library, which may be shown with a fact changed or removed."""

    library: DocumentIndex
    question: str
    top_k: int
    change: tuple[str, str] | None = None
    removed: str | None = None
    steps: list[str] = field(default_factory=list)
    _seen: dict[str, dict[str, None]] = field(default_factory=dict)

    def search(self, query: str) -> list[dict[str, str]]:
        best = self.library.best(query[:2000], self.top_k + bool(self.removed))
        hits = [chunk for chunk in best if chunk.document != self.removed][: self.top_k]
        self._note(f"search {query[:200]!r}: {', '.join(c.document for c in hits) or 'nothing'}")
        return [{"id": chunk.document, "text": self._show(*chunk)} for chunk in hits]

    def read(self, name: str) -> str | None:
        document = None if name == self.removed else self.library.documents.get(name)
        self._note(f"read {name[:200]!r}" + ("" if document else ": there is no such document"))
        return self._show(name, (document.text or "")[:MAX_READ]) if document else None

    def _note(self, step: str) -> None:
        if len(self.steps) < MAX_STEPS:
            self.steps.append(step)

    def _show(self, name: str, text: str) -> str:
        if self.change:
            old, new = self.change
            text = re.sub(rf"(?<![0-9A-Za-z]){re.escape(old)}(?![0-9a-z])", new, text)
        seen = self._seen.setdefault(name, {})
        self._seen[name] = {piece: None for piece in seen if piece not in text} | {text: None}
        return text

    def sources(self) -> tuple[Source, ...]:
        """All that the agent was shown."""
        return tuple(
            self.library.documents[name].model_copy(update={"text": "\n".join(pieces)})
            for name, pieces in self._seen.items()
        )
