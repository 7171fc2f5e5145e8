"""A pipeline of another family: it reads runs of letters, where the others read words.

It asks only whether what the agent retrieved can answer the question at all.
"""

from difflib import SequenceMatcher
from itertools import pairwise

from crucible.domains.research.common.answers import Answer
from crucible.domains.research.common.markers import read_markers
from crucible.domains.research.common.words import names, plain, terms, words

RUN = 4


def doubt(answer: Answer) -> str | None:
    texts = [" ".join(words(source.text or "")) for source in answer.sources or ()]
    if not answer.question or not texts:
        return None
    everything = " ".join(texts)
    for name in names(answer.question):
        # Less its ending, which may be inflected.
        if plain(name)[: max(RUN, len(name) - 2)] not in everything:
            return f"A second reader finds nothing about {name!r} in what was retrieved."
    question = " ".join(words(answer.question))
    said = " ".join(words(answer.answer))
    citations = read_markers(answer.answer, answer.sources).placed
    cited = " ".join(words(" ".join(c.source.text or "" for _, c in citations if c.source)))
    for first, second in pairwise(map(plain, names(answer.question))):
        if cited and f"{first} {second}" in question and first not in cited and second in said:
            return f"A second reader finds that it speaks of another {second!r} than {first!r}."
    shared = SequenceMatcher(None, question, said, autojunk=False).find_longest_match()
    subject = question[shared.a : shared.a + shared.size].strip()
    about = "".join(text + cited for text in texts if subject in text).replace(" ", "")
    asked = set(terms(question)) - set(terms(subject))
    named = any(plain(name) in subject for name in names(answer.question))
    if named and about and asked and not any(term[:RUN] in about for term in asked):
        return f"A second reader finds {subject!r} in the sources, but not what was asked about it."
    return None
