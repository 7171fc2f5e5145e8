"""Select the passages that bear on a claim, and score its support by their words."""

import math
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import product
from typing import NamedTuple

from crucible.domains.research.common.answers import Source, SourcePassage, passages_of
from crucible.domains.research.common.words import is_figure, names, plain, stem, terms_of, words

SELECTED = 6
NEAR_COPY = 0.6
ADDED_TERMS = 3
_DENIALS = """not no never none neither nor without nobody nothing nowhere hardly scarcely barely
    seldom rarely nicht kein keine keinen keiner nie niemals ohne niemand nichts kaum selten"""
_NEGATIONS = frozenset([*_DENIALS.split(), *"不没未非无"])
_NEGATING = ("un", "in", "im", "il", "dis", "non")
_SCALES = (
    "increase rise rose grew gain more most higher high above many large big major often mehr "
    "viele hohe grosse grosste oft / decrease fall fell shrank decline less fewer fewest few least "
    "lower low below small minor weniger wenige niedrige kleine",
    "before early first old began opened vor ersten alten / after late last new newest ended "
    "closed nach letzten neuen",
    "north norden / south suden",
    "east eastern osten / west western westen",
    "won win success accepted approved include / lost lose failure failed rejected exclude",
    "long strong wide / short weak narrow",
)
_OPPOSED = {
    frozenset(map(stem, pair))
    for scale in _SCALES
    for pair in product(*map(str.split, scale.split("/")))
}


class Support(NamedTuple):
    passages: list[SourcePassage]
    """The best first."""
    odds: float
    """The log-odds that they support the claim."""
    lacking: list[str]
    """The claim's figures and names that are nowhere in the sources."""
    conflict: str | None
    """How the claim departs from a sentence that it otherwise copies."""


def _select(wanted: set[str], candidates: Sequence[SourcePassage]) -> list[SourcePassage]:
    """Each next passage adds most of what is still uncovered, and otherwise agrees most."""
    chosen: list[SourcePassage] = []
    shared = [(passage, common) for passage in candidates if (common := passage.terms & wanted)]
    while wanted and shared and len(chosen) < SELECTED:
        best, common = max(shared, key=lambda each: (len(each[1] & wanted), len(each[1])))
        chosen.append(best)
        wanted = wanted - common
        shared = [each for each in shared if each[1] & wanted]
    return chosen


def measure(claim: str, sources: Sequence[Source]) -> Support:
    said = words(claim)
    wanted = set(terms_of(said))
    candidates = [passage for source in sources for passage in passages_of(source)]
    chosen = _select(wanted, candidates)
    absent = wanted.difference(*(passage.terms for passage in candidates))
    named = {stem(plain(name)): name for name in names(claim)}
    lacking = [named.get(term, term) for term in sorted(absent) if term in named or is_figure(term)]
    scattered = wanted.difference(*(passage.terms for passage in chosen[:2]))
    conflict = _conflict(said, set(named), absent, chosen[0]) if chosen else None
    # The weights are a logistic regression's on WiCE's dev split, rounded, for equal class sizes.
    odds = 2.2 - 3.8 * len(scattered) / max(1, len(wanted)) - 2.1 * math.log1p(len(lacking))
    return Support(chosen, odds - 3 * bool(conflict), lacking, conflict)


def _conflict(
    said: list[str], named: set[str], absent: set[str], passage: SourcePassage
) -> str | None:
    theirs = passage.words
    matcher = SequenceMatcher(None, theirs, said, autojunk=False)
    if sum(block.size for block in matcher.get_matching_blocks()) < NEAR_COPY * len(said):
        return None
    their_names = {stem(plain(name)) for name in names(passage.text)}
    negations = 0
    for kind, start, end, our_start, our_end in matcher.get_opcodes():
        if kind == "equal":
            continue
        old = theirs[start:end]
        new = said[our_start:our_end]
        if our_start == 0:  # of what comes before the copy, only the nearest word bears on it
            old = old[-1:]
        elif our_end == len(said):
            old = old[: len(new)]
        if len(old) <= 4:  # a longer stretch is a clause that was left out
            negations += len(_NEGATIONS.intersection(new)) - len(_NEGATIONS.intersection(old))
        if len(absent.intersection(terms_of(new))) >= ADDED_TERMS + len(old):
            return f"it adds {_joined(new)!r}"
        if len(old) == len(new) == 1 and _opposed(old[0], new[0]):
            return f"it has {new[0]!r} where the source has {old[0]!r}"
        figure = any(map(is_figure, old)) and any(map(is_figure, new))
        name = their_names.intersection(map(stem, old)) and named.intersection(map(stem, new))
        if (figure or name) and len(old) <= 3 and len(new) <= 3 and terms_of(old) != terms_of(new):
            return f"it has {_joined(new)!r} where the source has {_joined(old)!r}"
    return "one of the two is negated" if negations else None


def _opposed(one: str, other: str) -> bool:
    prefixed = any(p + a == b for p in _NEGATING for a, b in ((one, other), (other, one)))
    return prefixed or {stem(one), stem(other)} in _OPPOSED


def _joined(found: list[str]) -> str:
    return (" " if all(map(str.isascii, found)) or max(map(len, found)) > 1 else "").join(found)
