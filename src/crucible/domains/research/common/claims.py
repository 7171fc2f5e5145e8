"""Split an answer into claims, and tie each to its citations."""

import re
from typing import NamedTuple

from crucible.domains.research.common.answers import Answer, Source
from crucible.domains.research.common.markers import Citation, read_markers
from crucible.domains.research.common.words import figures, sentences, terms

_REFUSAL = re.compile(
    r"""\b(i|we)\b[^.]{0,12}(n['\u2019]t|\bnot|cannot|unable|found\ no)\b[^.]{0,20}
        \b(know|find|answer|say|determine|have|sure|able|verify|information|evidence)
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
    r"(?i)(i hope|hope (this|that)|let me know|feel free|here(['\u2019]s| is| are) (what|a|the))\b"
)
_DECORATION = re.compile(r"^\s*(?:[-*•>]+|\d{1,2}[.)])\s+|\*\*|__")


class CitedClaim(NamedTuple):
    text: str
    citations: tuple[Citation, ...]

    @property
    def readable(self) -> list[Source]:
        """The sources that it cites, where their text is at hand."""
        return [each.source for each in self.citations if each.source and each.source.text]


def _is_refusal(sentence: str) -> bool:
    return bool(_REFUSAL.search(sentence)) and not _TURN.search(sentence)


def refuses(text: str) -> bool:
    return not text.strip() or any(map(_is_refusal, sentences(text)))


def _asserts(text: str, cited: bool) -> bool:
    if _is_refusal(text) or not terms(text):
        return False
    frame = text.startswith("#") or text.endswith(("?", "\uff1f", ":", "\uff1a"))
    if frame or _CHATTER.match(text) or len(terms(text)) < 2:
        return cited or (bool(figures(text)) and not text.startswith("#"))
    return True


def read_claims(answer: Answer) -> list[CitedClaim]:
    """A marker also covers the unmarked sentences before it."""
    body, placed = read_markers(answer.answer, answer.sources)
    waiting = placed[::-1]
    claims: list[CitedClaim] = []
    unmarked: list[str] = []
    end = 0
    for sentence in sentences(body):
        end += len(sentence)
        here = []
        # A marker at a sentence's very end is its own, unless it opens the next line.
        while waiting and waiting[-1][0] <= end - (sentence.endswith("\n") and end < len(body)):
            here.append(waiting.pop()[1])
        text = _DECORATION.sub("", sentence).strip()
        if _asserts(text, bool(here)):
            unmarked.append(text)
        elif here and not unmarked and claims and not text:  # markers on a line of their own
            claims[-1] = claims[-1]._replace(citations=(*claims[-1].citations, *here))
        if here or sentence.endswith("\n") or end == len(body):
            claims += (CitedClaim(each, tuple(dict.fromkeys(here))) for each in unmarked)
            unmarked.clear()
    if answer.cites_all and not placed:
        everything = tuple(Citation(source.id, source) for source in answer.sources or ())
        claims = [claim._replace(citations=everything) for claim in claims]
    return claims
