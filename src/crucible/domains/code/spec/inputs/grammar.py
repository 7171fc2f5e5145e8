"""Which texts a task allows, going by its examples' characters and their order."""

import re
import string
from collections.abc import Sequence
from itertools import pairwise

from crucible.domains.code.spec.inputs import traits
from crucible.domains.code.spec.inputs.formats import format_of
from crucible.domains.code.spec.inputs.traits import Standing

_CLASSES = {
    string.ascii_lowercase: r"lower.?case|case\b|letters",
    string.ascii_uppercase: r"upper.?case|capital|case\b",
    string.digits: r"digit|numer",
    " ": r"space|\bwords\b|sentence",
    "\t\n\r": r"whitespace|white space|newline|\btab\b",
    string.punctuation: r"punctuation|special char|symbol|(any|every|all) other char",
}
_OPEN = r"unicode|non-ascii|accent"
_RUNS = re.compile(r"([0-9]+)|([A-Za-z]+)|(.)", re.S)


def skeleton(text: str) -> str:
    return re.sub(r"\d+", "9", text)


def _neighbours(text: str) -> set[tuple[str, str]]:
    kinds = ["9" if digits else "a" if word else mark for digits, word, mark in _RUNS.findall(text)]
    return set(pairwise(["start", *kinds, "end"]))


class Grammar:
    def __init__(self, texts: Sequence[str], prompt: str, *, strict: bool) -> None:
        self._prompt = prompt
        self.format = format_of(texts)
        self._seen = set("".join(texts))
        self._standings = dict.fromkeys(self._seen, Standing.VALID)
        distinct = set(texts)
        letters = sum(map(len, distinct))
        # A few characters that each recur many times are all that there is, as in '0110' or '(())'.
        closed = letters >= 6 * len(self._seen) and len(self._seen) < 8
        self._closed = strict or closed
        self._rules = traits.rules(traits.TEXT, [(text,) for text in texts], prompt)
        words = [word for text in distinct for word in text.split()]
        if (
            len(words) >= 2.5 * len(vocabulary := set(words))
            and max(map(len, words), default=0) > 1
        ):
            self._rules.insert(
                0, (lambda text: vocabulary.issuperset(text.split()), Standing.MALFORMED)
            )
        skeletons = set(map(skeleton, distinct))
        if len(distinct) >= 3 * len(skeletons):
            self._rules.insert(0, (lambda text: skeleton(text) in skeletons, Standing.MALFORMED))
        is_notation = bool(self._seen & set(string.digits)) and not any(
            " " in text for text in texts
        )
        self._neighbours = set().union(*map(_neighbours, distinct)) if is_notation else None

    def standing(self, text: str) -> Standing:
        if self.format:
            return Standing.VALID if traits.holds(self.format.allows, text) else Standing.MALFORMED
        found = max(map(self._of_character, set(text)), default=Standing.VALID)
        if self._neighbours is not None and text:
            unseen = len(_neighbours(text) - self._neighbours)
            found = max(found, Standing(min(unseen, Standing.UNLIKELY)))
        return max(found, traits.worst(self._rules, text))

    def _of_character(self, character: str) -> Standing:
        if character not in self._standings:
            self._standings[character] = self._of_new(character)
        return self._standings[character]

    def _of_new(self, character: str) -> Standing:
        quoted = any(f"{mark}{character}{mark}" in self._prompt for mark in "'\"`")
        if self._closed:
            return Standing.DOUBTFUL if quoted else Standing.MALFORMED
        kind = next((each for each in _CLASSES if character in each), None)
        if not kind:
            allowed = re.search(_OPEN, self._prompt, re.I) or not "".join(self._seen).isascii()
            return Standing.DOUBTFUL if allowed else Standing.MALFORMED
        shown = len(self._seen.intersection(kind))
        if character.isalnum() and shown:
            return Standing.VALID
        if quoted or re.search(_CLASSES[kind], self._prompt, re.I):
            return Standing.DOUBTFUL
        is_free = " " in self._seen or shown > 2
        return Standing.DOUBTFUL if is_free and character.isprintable() else Standing.UNLIKELY
