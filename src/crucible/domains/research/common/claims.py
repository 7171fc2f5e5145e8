"""Split an answer into claims, and tie each to its citations."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from crucible.domains.research.common import context
from crucible.domains.research.common.answers import Answer, Source
from crucible.domains.research.common.markers import Citation, read_markers
from crucible.domains.research.common.words import figures, sentences, terms

_REFUSAL = re.compile(
    r"""\b(i|we)\b[^.]{0,12}(n['\u2019]t|\bnot|cannot|unable|found\ no)\b[^.]{0,20}
        \b(know|find|answer|say|determine|sure|able|verify|information|evidence
        |have\b[^.]{0,30}\b(information|data|details|access\ to|context|sources?|answer|that|it)\b)
    | \b(documents?|sources?|context|passages?|corpus|results)\b[^.]{0,20}(n['\u2019]t|\bnot|\bno)\b
        [^.]{0,12}\b(say|mention|contain|state|provide|specify|include|cover|answer|information)
    | \bno\ (relevant\ )?(information|answer|mention)\b | ^(unknown|not\ found|unanswerable)\W*$
    | \bnot\ (mentioned|stated|specified|found)\ in\ the\b
    | \bich\b[^.]{0,40}\b(nicht|nichts|keine)\b | \bkeine\ (angaben?|informationen|antwort)\b
    | 不知道 | 无法(回答|找到|确定) | (没有|未)(找到|提及|提到|相关)""",
    re.IGNORECASE | re.VERBOSE,
)
_TURN = re.compile(r"(?i)\b(but|however|yet|aber|jedoch)\b|但")
_CHATTER = re.compile(
    r"""(?ix)(i\ hope|hope\ (this|that)|let\ me\ know|thanks?\b(?!\ to\b)|is\ there\ anything
    |feel\ free\ to\ (ask|reach|contact|get\ in|let|share|follow|provide)
    |here(['\u2019]s|\ is|\ are)\ (what|a|the|some|how)|(that['\u2019]s\ a\ )?(great|good)\ question
    |(i['\u2019](d|m)\ |i\ am\ |i\ would\ )?(be\ )?(happy|glad)\ to|(i['\u2019]m\ )?sorry
    |if\ you\ (have|need)\ (any|more|further)|please\ (let|feel|do\ not|don)|you['\u2019]re\ welcome
    |(sure|certainly|of\ course|absolutely)\W*$)"""
)
_DECORATION = re.compile(r"^\s*(?:[-*•>]+|\d{1,2}[.)])\s+|\*\*|__")
_FOOTER = re.compile(
    r"(?i)[(*_ ]*(sources?|references?|citations?|quellen?|来源)( used)?[*_ ]*[:\uff1a]"
)
_THE_SOURCE = (
    r"(the )?(provided |given |retrieved |above )?(passage|context|document|source|text)s?"
)
_ATTRIBUTION = re.compile(
    rf"(?i),? ?\(?(according to|based on|as (stated|mentioned|described) in) {_THE_SOURCE}"
    rf"( provided)?( \d+((,| and) \d+\b(?!,?\d))*)?\b\)?,? ?"
    rf"|^{_THE_SOURCE}( \d+)? (states|says|mentions) (that )?"
)
_STATES_A_FACT = re.compile(r"\b(is|are|was|were|has|have|had|will)\b|\w [a-z]{3,}ed\b|\w \W?\d\d")


class CitedClaim(NamedTuple):
    text: str
    citations: tuple[Citation, ...]
    alone: str = ""
    """The same, said so that it stands alone."""
    framing: str = ""
    """Words in that which come from a question or a table's header, and need no source."""
    implied: bool = False
    """It is only what a "Yes" or a "No" implies, and the answer goes on to give its reasons."""

    @property
    def readable(self) -> list[Source]:
        """The sources that it cites, where their text is at hand."""
        return [each.source for each in self.citations if each.source and each.source.text]


def _is_refusal(sentence: str) -> bool:
    return bool(_REFUSAL.search(sentence)) and not _TURN.search(sentence)


def refuses(text: str) -> bool:
    return not text.strip() or any(map(_is_refusal, sentences(text)))


def _asserts(text: str, cited: bool) -> bool:
    if _is_refusal(text) or not terms(text) or _FOOTER.match(text):
        return False
    if text.startswith("#"):
        return cited or bool(_STATES_A_FACT.search(text.lstrip("#0123456789. ")))
    frame = text.endswith(("?", "\uff1f", ":", "\uff1a"))
    if frame or _CHATTER.match(text) or len(terms(text)) < 2:
        return cited or bool(figures(text))
    return True


def _cited_sentences(answer: Answer) -> Iterator[tuple[str, list[Citation]]]:
    """A table's row is one sentence."""
    body, placed = read_markers(answer.answer, answer.sources)
    waiting = placed[::-1]
    end = 0
    for line in body.splitlines(keepends=True):
        for sentence in [line] if context.cells_of(line) else sentences(line):
            end += len(sentence)
            here = []
            # A marker at a sentence's very end is its own, unless it opens the next line.
            while waiting and waiting[-1][0] <= end - (sentence.endswith("\n") and end < len(body)):
                here.append(waiting.pop()[1])
            yield sentence + "\n" * (end == len(body)), here


class _Reader:
    """Reads an answer's sentences in order, each in the light of those before it."""

    def __init__(self, question: str, is_brief: bool) -> None:
        self._question = question
        self._is_brief = is_brief
        self._subject = context.named_in(question)
        self._header: list[str] | None = None
        self._is_first = True

    def claims(self, text: str, cited: bool) -> Iterator[CitedClaim]:
        alone: str | None
        if cells := context.cells_of(text):
            if self._header and terms(text):
                alone = context.row_in_words(self._header, cells)
                yield CitedClaim(text, (), alone, " ".join(self._header))
            self._header = self._header or cells
            return
        self._header = None
        rest = text
        if self._is_first and (reply := context.YES_OR_NO.match(text)):
            rest = text[reply.end() :]
            if alone := context.as_statement(self._question, reply[1]):
                yield CitedClaim(reply[1], (), alone, implied=bool(rest) or not self._is_brief)
        self._is_first &= not text
        rest = _ATTRIBUTION.sub(" ", rest).strip()
        if _CHATTER.match(rest):  # what it introduces is a claim
            rest = rest.partition(": ")[2] or rest
        asked = (
            self._is_brief and terms(rest) and not _is_refusal(rest) and not _CHATTER.match(rest)
        )
        if asked and (alone := context.with_question(self._question, rest)):
            yield CitedClaim(text, (), alone, self._question)
        elif _asserts(rest, cited):
            yield CitedClaim(text, (), context.with_subject(rest.lstrip("# "), self._subject))
            self._subject = context.subject_of(rest.lstrip("# ")) or self._subject


def read_claims(answer: Answer) -> list[CitedClaim]:
    """A marker also covers the unmarked sentences before it."""
    cited = list(_cited_sentences(answer))
    reader = _Reader(answer.question, sum(bool(text.strip()) for text, _ in cited) == 1)
    claims: list[CitedClaim] = []
    unmarked: list[CitedClaim] = []
    footer: list[Citation] = []
    for sentence, here in cited:
        text = _DECORATION.sub("", sentence).strip()
        unmarked += reader.claims(text, bool(here))
        if _FOOTER.match(text):
            footer += here
        elif here and not unmarked and claims and not text:  # markers on a line of their own
            claims[-1] = claims[-1]._replace(citations=(*claims[-1].citations, *here))
        if here or sentence.endswith("\n"):
            claims += (each._replace(citations=tuple(dict.fromkeys(here))) for each in unmarked)
            unmarked.clear()
    marked = tuple(dict.fromkeys(each for _, here in cited for each in here))
    if answer.cites_all and not marked:
        footer = [Citation(source.id, source) for source in answer.sources or ()]

    def citations(claim: CitedClaim) -> tuple[Citation, ...]:
        """Nobody puts a marker in a heading, or after "Yes"."""
        is_frame = claim.text.startswith(("#", "|")) or context.YES_OR_NO.fullmatch(claim.text)
        return claim.citations or (marked if is_frame else ()) or tuple(footer)

    return [claim._replace(citations=citations(claim)) for claim in claims]
