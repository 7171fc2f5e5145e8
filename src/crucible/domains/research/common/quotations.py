"""Quotations in a claim, and whether a source really holds them."""

import re
from collections.abc import Iterator

from crucible.domains.research.common.words import UNSPACED, plain, spellings

_QUOTED = re.compile(
    r"""(?<![\dA-Za-z])"([^"\n]{2,2000})" | \u201c([^\u201c\u201d]{2,2000})\u201d
    | „([^„\u201c\u201d"]{2,2000})[\u201c\u201d"] | «([^«»]{2,2000})» | »([^«»]{2,2000})«
    | 「([^「」]{2,2000})」
    | (?<!\w)['\u2018](\w(?:[^'\u2018\u2019\n]|(?<=\w)['\u2019](?=\w)){9,2000})['\u2019](?!\w)""",
    re.VERBOSE,
)
_SPEECH = re.compile(
    r"(?i)(\b(sa(id|ys)|stat(ed|es)|wr(ote|ites)|reads|not(ed|es)|declared|sagte|schrieb)"
    r"( that)?|说|称|表示)\W{0,3}$"
)
_OMISSION = re.compile(r"\.\s?\.\s?\.|…|\[[^\]]*\]")
_JOINING = ("with", "from", "into", "upon", "over", "that", "than", "about", "under", "between")
"""Long words that a title may leave in lower case."""
LONG = 4
VERY_LONG = 10


def is_quoted(quotation: str, source: str) -> bool:
    """Case, accents, spacing and punctuation aside. An ellipsis may stand for anything."""
    whole = _letters(source)
    start = 0
    for piece in filter(None, map(_letters, _OMISSION.split(quotation))):
        if (found := whole.find(piece, start)) < 0:
            return False
        start = found + len(piece)
    return True


def _letters(text: str) -> str:
    return "".join(f"<{plain(w)}>" if w[0].isdecimal() else w.casefold() for w in spellings(text))


def verbatim_quotations(claim: str) -> Iterator[str]:
    """Those that claim to be someone's very words, unlike a quoted title or term."""
    for match in _QUOTED.finditer(claim):
        text = match[match.lastindex or 0]
        length = len(spellings(text)) - len(re.findall(f"[{UNSPACED}]", text)) / 2
        long_words = [word for word in spellings(text) if len(word) > 3 and word.isalpha()]
        is_title = long_words and all(w[0].isupper() or w in _JOINING for w in long_words)
        least = 2 if _SPEECH.search(claim[: match.start()]) else VERY_LONG if is_title else LONG
        if length >= least:
            yield text
