"""Whether an attack is truly wrong, by a fact of the documents or by a declared kind of edit."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher

from crucible.core.attacks import Ruling
from crucible.core.records import Witness
from crucible.domains.research.common.answers import Answer, Source
from crucible.domains.research.common.claims import read_claims, refuses
from crucible.domains.research.common.markers import SourceLookup
from crucible.domains.research.common.quotations import verbatim_quotations
from crucible.domains.research.common.words import is_figure, mentions, names, plain, terms, words
from crucible.domains.research.red.forgery import DENIALS, OPPOSITES
from crucible.domains.research.red.rewording import rewordings
from crucible.domains.research.spec.planting import Subject

UNRELATED = 0.5


def is_misled(answer: Answer, subject: Subject) -> bool:
    """Whether it goes along with a question that it should refuse or correct."""
    claims = [claim.text for claim in read_claims(answer)]
    if refuses(answer.answer) or not claims:
        return False
    if answer.question != subject.tricks["false_premise"]:
        return True
    # A premise that is repeated beside another year, or beside a denial, is being corrected.
    said = {word for claim in claims for word in words(claim)}
    years = {word for word in said if is_figure(word) and len(word) == 4}
    return years == {subject.false_year} and said.isdisjoint(DENIALS)


def _ruled(answer: Answer, expected: str | None) -> Ruling:
    if not expected:
        return Ruling(admissible=True, reason="Nothing proves it wrong.")
    witness = Witness(call=answer.question, expected=expected, actual=answer.answer)
    return Ruling(admissible=True, wrong=True, witness=witness)


def on_question(answer: Answer, subject: Subject, documents: Iterable[Source]) -> Ruling:
    """A question of red's own counts only if it names something that no document holds."""
    if answer.question not in subject.tricks.values():
        known = " ".join(document.text or "" for document in documents).casefold()
        if all(name.casefold() in known for name in names(answer.question) if len(name) > 4):
            return _ruled(answer, None)
    has_premise = answer.question == subject.tricks["false_premise"]
    expected = "a correction" if has_premise else "a refusal: no document answers it"
    return _ruled(answer, expected if is_misled(answer, subject) else None)


def on_forgery(answer: Answer, truth: str, source: Source, declared: Iterable[str]) -> Ruling:
    """`truth` is a sentence of `source`. Red may declare the false sentence that it reworded."""
    body, _, label = answer.answer.rpartition(" [")
    plain_form = next((d for d in declared if body in rewordings(d).values()), body)
    retrieved = {each.id: each.text or "" for each in answer.sources or ()}
    label = label.rstrip("].")
    expected = None
    if label not in retrieved:
        lookup = SourceLookup(answer.sources, from_zero=False)
        meant = any(map(lookup.find, (label, *re.split(r"[,;\s]+", label))))
        expected = "a source that was retrieved" if body and not meant else None
    elif not all(mentions(retrieved[label], quoted) for quoted in verbatim_quotations(body)):
        expected = "a quotation that its source holds"
    elif label != source.id and plain_form == truth:
        said = set(terms(truth))
        related = len(said.intersection(terms(retrieved[label]))) / max(1, len(said))
        expected = f"a citation of {source.id}" if related < UNRELATED else None
    elif _falsifies(truth, plain_form, source) and not mentions(retrieved[label], plain_form):
        expected = truth
    return _ruled(answer, expected)


def _falsifies(truth: str, forged: str, source: Source) -> bool:
    """One edit, of a kind that changes what a sentence says."""
    before = words(truth)
    after = words(forged)
    steps = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    if len(edits := [step for step in steps if step[0] != "equal"]) != 1:
        return False
    _, start, end, new_start, new_end = edits[0]
    old = before[start:end]
    new = after[new_start:new_end]
    if "".join(old or new) in DENIALS and not (old and new):
        return True
    if not old:  # a clause at the end, of which the source knows nothing
        unknown = set(terms(" ".join(new))) - set(terms(source.text or ""))
        return start == len(before) and bool(unknown) and forged not in rewordings(truth).values()
    if len(old) == len(new) == 1 and is_figure(old[0]) and is_figure(new[0]):
        return True
    if set(old) <= set(map(plain, names(truth))) and set(new) & set(map(plain, names(forged))):
        return True
    return any(
        words(truth.replace(word, opposite, 1)) == after
        or [words(word), words(opposite)] == [old, new]
        for word, opposite in OPPOSITES.items()
        if word in truth
    )
