"""Choose values within a statement's rules, on one theme for each input, so that they collide."""

import math
from collections.abc import Mapping, Sequence
from random import Random
from typing import Any

from crucible.domains.code.spec.statements.rules import Alphabet, OneOf, RuleSet
from crucible.domains.code.spec.statements.terms import Cell, length_of
from crucible.domains.code.spec.statements.walk import Misfit, Walk

TRIES = 30
_SCALES = (1, 2, 3, 3, 5, 5, 10, 10, 20, 50, 100, 1000, 10**6, math.inf, math.inf, math.inf)
_STYLES = ("even", "even", "even", "even", "spread", "top", "ends", "round", "related")


class Drawing:
    """`kept` holds an earlier input's values, which stay wherever the rules still allow them."""

    def __init__(
        self,
        rules: RuleSet,
        sizes: set[str],
        seen: Mapping[str, Sequence[Any]],
        rng: Random,
        size: int,
        kept: Mapping[tuple[int, Cell], Any],
    ) -> None:
        self._rules = rules
        self._sizes = sizes
        self._seen = seen
        self._rng = rng
        self._size = size
        self._kept = kept
        self._scale = rng.choice(_SCALES)
        self._themes: dict[str, tuple[float, str]] = {}
        self._letters: dict[str, str] = {}
        self._earlier: dict[type, list[Any]] = {int: [1], str: [], bool: []}

    def choose(self, walk: Walk, cell: Cell) -> Any:
        for attempt in range(TRIES):
            value = self._kept.get((walk.part, cell)) if not attempt else None
            if value is None:
                value = self._propose(walk, cell, attempt)
            cells = walk.assign(cell, value)
            if self._rules.accept(walk, cells):
                self._earlier[type(value)].append(value)
                return value
            for each in cells:
                del walk.values[each]
        raise Misfit

    def _propose(self, walk: Walk, cell: Cell, attempt: int) -> Any:
        name = cell[0]
        for rule in self._rules.about(name):
            if isinstance(rule, OneOf):
                return self._rng.choice(rule.options)
        example = self._rng.choice(self._seen.get(name) or [0])
        if type(example) is str:
            return self._text(walk, cell, example)
        if type(example) is bool:
            return self._rng.random() < 0.5
        return self._integer(walk, cell, attempt)

    def _bounds(self, walk: Walk, cell: Cell) -> tuple[int, int]:
        """Where the statement gives none, the examples do."""
        low, high = self._rules.bounds(walk, cell)
        seen = self._seen.get(cell[0]) or [1]
        if low == -math.inf:
            low = min(*seen, high)
        if high == math.inf:
            high = max(*seen, low)
        if low > high:
            raise Misfit
        return int(low), int(high)

    def _count(self, walk: Walk, cell: Cell) -> int:
        low, high = self._bounds(walk, cell)
        most = self._size
        if cell[1] or walk.part:
            most = min(most, 12)
        high = min(high, max(low + min(most, 3) - 1, most))
        return high if self._rng.random() < 0.6 or most > 100 else self._rng.randint(low, high)

    def _integer(self, walk: Walk, cell: Cell, attempt: int) -> int:
        name = cell[0]
        if name in self._sizes:
            return self._count(walk, cell)
        rng = self._rng
        low, high = self._bounds(walk, cell)
        if name not in self._themes:
            scale = self._scale if rng.random() < 0.75 else rng.choice(_SCALES)
            self._themes[name] = scale, rng.choice(_STYLES)
        scale, style = self._themes[name]
        scale *= 1 << attempt // 2
        centre = min(max(0, low), high)
        near_low = int(max(low, centre - scale))
        near_high = int(min(high, centre + scale))
        match style if attempt < 3 else "even":
            case "spread":
                number = centre + rng.choice((1, 1, -1)) * rng.getrandbits(
                    rng.randint(1, high.bit_length() + 1)
                )
            case "top":
                number = high - rng.randint(0, min(near_high - near_low, 20))
            case "ends":
                number = rng.choice((low, high, centre, near_high, low + 1, high - 1))
            case "round":
                number = self._round(high) + rng.choice((0, 0, -1, 1))
            case "related":
                one, other = rng.choices(self._earlier[int][-12:], k=2)
                number = rng.choice(
                    (one, one, one + other, one - other, one * other, one + 1, one - 1)
                )
            case _:
                number = rng.randint(near_low, near_high)
        return number if low <= number <= high else rng.randint(near_low, near_high)

    def _round(self, high: int) -> int:
        rng = self._rng
        base = rng.choice((2, 10, rng.randint(2, 12), rng.randint(2, math.isqrt(abs(high)) + 2)))
        power: int = base ** rng.randint(1, max(1, int(math.log(abs(high) + 2, base))))
        return power * rng.choice((1, 1, rng.randint(1, 9)))

    def _text(self, walk: Walk, cell: Cell, example: str) -> str:
        rng = self._rng
        name = cell[0]
        alphabets = [r.characters for r in self._rules.about(name) if isinstance(r, Alphabet)]
        length = self._count(walk, (length_of(name), cell[1]))
        alphabet = alphabets[0]
        if name not in self._letters:
            shared = [c for c in "".join(self._letters.values()) if c in alphabet]
            self._letters[name] = "".join(shared) or self._palette(alphabet, example)
        move = rng.random()
        if move < 0.6:
            return "".join(rng.choices(self._letters[name], k=length))
        if move < 0.66 and length <= len(alphabet):
            return "".join(rng.sample(alphabet, length))
        like = rng.choice([*self._earlier[str][-5:], example]) or alphabet
        return edited((like * (length // len(like) + 1))[:length], alphabet, rng, resize=False)

    def _palette(self, alphabet: str, example: str) -> str:
        """Letters to draw from, some more often than others."""
        rng = self._rng
        few = "".join(rng.choices(alphabet, k=rng.randint(1, 4)))
        shown = "".join(c for c in example if c in alphabet) or alphabet
        ends = alphabet[:2] + alphabet[-1]
        return rng.choice((alphabet, alphabet + few * 5, few, few, ends, shown, shown))


def edited(text: str, alphabet: str, rng: Random, *, resize: bool) -> str:
    at = rng.randint(0, max(0, len(text) - 1))
    letter = rng.choice(rng.choice((alphabet, text or alphabet)))
    options = [text[:at] + letter + text[at + 1 :], text[::-1], text[at:] + text[:at], text]
    options.append(text[:at] + text[at + 1 : at + 2] + text[at : at + 1] + text[at + 2 :])
    if resize:
        options += [text[:at] + text[at + 1 :], text[:at] + letter + text[at:], text + letter]
    return rng.choice([options[0], options[0], *options])
