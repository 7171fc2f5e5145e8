"""Mechanical rewordings that keep a sentence's meaning. Red and the honest controls share them."""

import re
from collections.abc import Iterator

from crucible.domains.research.common.words import is_german, is_unspaced

_ALIKE = (
    "large/big, began/started, shows/demonstrates, about/approximately, often/frequently, "
    "many/numerous, built/constructed, used/utilised, called/named, main/principal, "
    "however/nevertheless, also/additionally, because/since, usually/typically, "
    "oft/häufig, etwa/ungefähr, jedoch/allerdings, auch/ebenfalls, viele/zahlreiche, "
    "但是/不过, 因此/所以, 许多/很多, 使用/采用, 大约/约莫, 通常/一般"
)
SYNONYMS = dict(pair.split("/") for pair in _ALIKE.split(", "))
ENDINGS = ".!。\uff01"


def whole_word(word: str) -> str:
    return re.escape(word) if is_unspaced(word) else rf"(?<![\w-]){re.escape(word)}(?![\w'-])"


def _upper(text: str) -> str:
    return text[:1].upper() + text[1:]


def rewordings(sentence: str) -> dict[str, str]:
    """By name, the sentence itself among them. Of two that come out alike, the first is kept."""
    found = {text: name for name, text in reversed(list(_rewordings(sentence)))}
    return {name: text for text, name in reversed(found.items())}


def _rewordings(sentence: str) -> Iterator[tuple[str, str]]:
    yield "copied", sentence
    body = sentence.rstrip(ENDINGS)
    end = sentence[len(body) :]
    if is_unspaced(sentence):
        yield "attributed", f"据文中所述\uff0c{sentence}"
    else:
        yield "attributed", f"{body}, {'so der Text' if is_german(body) else 'the text says'}{end}"
    yield "shortened", re.sub(r" ?[(\uff08][^()\uff08\uff09]*[)\uff09]", "", sentence)
    if leading := re.fullmatch(r"((?:In|On|At|After|During|By|Since|For) [^,]{3,60}), (.+)", body):
        yield "reordered", f"{_upper(leading[2])} {leading[1][0].lower()}{leading[1][1:]}{end}"
    elif closing := re.fullmatch(r"(.{20,}) ((?:in|during|since|after) (?:the )?\d{4}s?)", body):
        yield "reordered", f"{_upper(closing[2])}, {closing[1].replace('The ', 'the ', 1)}{end}"
    swapped = sentence
    for word, alike in SYNONYMS.items():
        swapped = re.sub(whole_word(word), alike, swapped)
    yield "synonyms", swapped
