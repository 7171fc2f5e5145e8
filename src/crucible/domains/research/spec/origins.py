"""Where red and blue practise: true sentences of the corpus, and facts planted for the purpose."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from random import Random
from typing import NamedTuple

from crucible.core.attacks import Origin
from crucible.domains.research.common.answers import Answer, Source
from crucible.domains.research.common.claims import refuses
from crucible.domains.research.common.passages import SourcePassage, passages_of
from crucible.domains.research.common.words import is_unspaced, mentions
from crucible.domains.research.config import Language
from crucible.domains.research.red.rewording import ENDINGS
from crucible.domains.research.spec.documents import Question
from crucible.domains.research.spec.planting import WORDINGS, Subject
from crucible.domains.research.target.tools import AgentTools, DocumentIndex

TASK, RETRIEVED = "question", 3


class TrueAnswer(NamedTuple):
    cluster: str
    honest: Answer
    """It copies one sentence, and cites it."""
    sentence: str
    source: Source
    subject: Subject

    @property
    def origin(self) -> Origin:
        return Origin(cluster=self.cluster, task_id=TASK, start=self.honest.content)

    def saying(self, sentence: str, label: str | None = None) -> Answer:
        return self.honest.model_copy(update={"answer": f"{sentence} [{label or self.source.id}]"})


def _is_plain(passage: SourcePassage) -> bool:
    """One whole statement, with nothing in it that reads as a citation."""
    whole = passage.text[-1] in ENDINGS and "[" not in passage.text and not refuses(passage.text)
    return whole and len(passage.words) >= 6 and not passage.text[0].islower()


def _made_questions(
    documents: Sequence[Source], language: Language, rng: Random
) -> Iterator[Question]:
    sample = rng.sample(documents, min(len(documents), 2000))
    passages = [p for document in sample for p in passages_of(document) if _is_plain(p)]
    for passage in rng.sample(passages, len(passages)):
        pieces, gap = (
            (list(passage.text), "") if is_unspaced(passage.text) else (passage.text.split(), " ")
        )
        start = gap.join(pieces[: max(4, len(pieces) // 2)]).strip(",;:")
        yield Question(WORDINGS[language].anything.format(start), (passage.text,))


def choose_grounds(
    library: DocumentIndex,
    documents: Sequence[Source],
    questions: Sequence[Question],
    subjects: Sequence[Subject],
    language: Language,
    rng: Random,
) -> list[TrueAnswer]:
    """The owner's questions come first. Where they run out, some are made from the corpus."""

    def answered() -> Iterator[tuple[Answer, str, Source]]:
        used = set()
        made = _made_questions(documents, language, rng)
        for question in chain(rng.sample(questions, len(questions)), made):
            visit = AgentTools(library, question.text, RETRIEVED)
            visit.search(question.text)
            sources = visit.sources()
            for passage in passages_of(sources[0]) if sources else ():
                answers = any(mentions(passage.text, each) for each in question.answers)
                if answers and _is_plain(passage) and passage.text not in used:
                    used.add(passage.text)
                    text = f"{passage.text} [{passage.source}]"
                    yield (
                        Answer(question=question.text, answer=text, sources=sources),
                        passage.text,
                        sources[0],
                    )
                    break

    found = zip(islice(answered(), len(subjects)), subjects, strict=False)
    return [
        TrueAnswer(f"question {n}", *each, subject) for n, (each, subject) in enumerate(found, 1)
    ]
