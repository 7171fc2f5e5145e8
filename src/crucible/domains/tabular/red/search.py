"""A constrained beam search for the fewest edits that bring a row's score under the threshold.

It runs on many rows at once. A state is a few indices into one list of moves, padded with -1.
"""

from typing import NamedTuple

import numpy as np

from crucible.domains.detectors.common import Indices, Mask, Matrix, batches
from crucible.domains.detectors.target.detector import LoadedDetector
from crucible.domains.tabular.red.threat import Range, Threat

MOVES_IN_ALL = 66
MOST_CATEGORIES = 40
BEAM = 4
SWAPS = 3
TRIED_PER_LEVEL, TRIED_PER_SWAP = 60, 36
CELLS_AT_ONCE = 6_000_000


class Moves:
    """Each sets one column to one value: a category, a bound, or a value that honest rows have."""

    def __init__(self, threat: Threat, honest: Matrix) -> None:
        self.threat = threat
        count = int(np.clip(MOVES_IN_ALL // len(threat.ranges) + 2, 6, 24))
        pairs = [(at, v) for at, r in threat.ranges.items() for v in _grid(r, honest[:, at], count)]
        self.columns = np.array([at for at, _ in pairs], dtype=np.int64)
        self.values = np.array([value for _, value in pairs])
        self.signs = np.array([threat.ranges[at].sign for at, _ in pairs])

    def open_to(self, rows: Matrix) -> Mask:
        change = self.values - rows[:, self.columns]
        return np.asarray(np.where(self.signs != 0, change * self.signs > 0, change != 0))

    def apply(self, rows: Matrix, states: Indices) -> Matrix:
        edited = rows.copy()
        for moves in states.T:
            made = np.flatnonzero(moves >= 0)
            edited[made, self.columns[moves[made]]] = self.values[moves[made]]
        self.threat.derive(rows, edited)
        return edited

    def at_random(self, rows: Matrix, rng: np.random.Generator) -> Matrix:
        """Each row after some allowed edits, or as it was if those break a rule."""
        draws = np.where(self.open_to(rows), rng.random((len(rows), len(self.values))), -1)
        states = np.argsort(-draws, axis=1)[:, : self.threat.max_edits]
        edited = self.apply(rows, np.where(np.take_along_axis(draws, states, 1) < 0, -1, states))
        return np.where(self.threat.keeps_rules(rows, edited)[:, None], edited, rows)


def _grid(allowed: Range, honest: Matrix, count: int) -> list[float]:
    seen, often = np.unique(honest[np.isfinite(honest)], return_counts=True)
    if allowed.choices:
        frequency = dict(zip(seen.tolist(), often.tolist(), strict=True))
        commonest = sorted(allowed.choices, key=lambda choice: -frequency.get(choice, 0))
        values = np.array(commonest[:MOST_CATEGORIES])
    elif allowed.integer and allowed.high - allowed.low < 2 * count:
        values = np.arange(allowed.low, allowed.high + 1)
    else:
        inside = honest[(honest > allowed.low) & (honest < allowed.high)]
        inside = inside if len(inside) else np.linspace(allowed.low, allowed.high, count)
        typical = np.quantile(inside, np.linspace(0.05, 0.95, count - 2), method="nearest")
        values = np.concatenate([[allowed.low, allowed.high], typical])
        values = np.unique(np.round(values) if allowed.integer else values)
    return [value for value in values.tolist() if allowed.low <= value <= allowed.high]


class BestEdits(NamedTuple):
    """For each row, the best state that was seen, whether or not it evades."""

    states: Indices
    scores: Matrix
    queries: Indices


class BeamSearch:
    def __init__(self, moves: Moves, detector: LoadedDetector[Matrix]) -> None:
        self._moves = moves
        self._score = detector.score
        self._threshold = detector.threshold
        self._width = min(moves.threat.max_edits, len(moves.threat.ranges))
        self._keys = np.append(np.random.default_rng(0).integers(1, 2**56, len(moves.values)), 0)

    def run(
        self,
        rows: Matrix,
        *,
        allowed: Mask | None = None,
        required: Indices | None = None,
        deep: bool = False,
    ) -> BestEdits:
        """`required` names a column that each row must edit. `deep` goes on past an evasion."""
        if not len(rows):
            states = np.zeros((0, self._width), np.int64)
            return BestEdits(states, np.zeros(0), np.zeros(0, np.int64))
        allowed = self._moves.open_to(rows) & (True if allowed is None else allowed)
        required = np.full(len(rows), -1) if required is None else required
        size = CELLS_AT_ONCE // (rows.shape[1] * max(TRIED_PER_LEVEL, allowed.shape[1]))
        chunks = batches(len(rows), size)
        parts = [self._run(rows[c], allowed[c], required[c], deep) for c in chunks]
        return BestEdits(*map(np.concatenate, zip(*parts, strict=True)))

    def _run(self, rows: Matrix, allowed: Mask, required: Indices, deep: bool) -> BestEdits:
        columns = self._moves.columns
        self._rows = rows
        self._tried = np.zeros((len(rows), 0), np.int64)
        singles = np.full((len(rows), len(columns), self._width), -1)
        singles[:, :, 0] = np.arange(len(columns))
        base = self._score(rows)
        self._queries = np.ones(len(rows), np.int64)
        scores = self._evaluate(singles, allowed)
        # A move that breaks a rule alone may be fine beside another, so it counts as neutral.
        self._gains = np.where(np.isfinite(scores), _odds(scores) - _odds(base)[:, None], 0)
        on_tactic = (columns == required[:, None]) | (required[:, None] < 0)
        self._allowed = allowed & (on_tactic | (scores >= self._threshold))
        beam, beam_scores = _best(singles, np.where(on_tactic, scores, np.inf), BEAM)
        best = beam[:, 0].copy()
        lowest = beam_scores[:, 0].copy()
        for step in range(1, self._width + SWAPS * (self._width > 1)):
            going = np.isfinite(lowest) & (deep | (lowest >= self._threshold))
            if step < self._width:
                states, wanted = self._extend(beam, _odds(beam_scores), TRIED_PER_LEVEL)
            else:  # no edit can be added, so one is swapped
                fewer, estimates = self._without_one(best, lowest, required)
                states, wanted = self._extend(fewer, estimates, TRIED_PER_SWAP)
            beam, beam_scores = _best(states, self._evaluate(states, wanted & going[:, None]), BEAM)
            better = beam_scores[:, 0] < lowest
            best[better] = beam[better, 0]
            lowest[better] = beam_scores[better, 0]
        if not deep:
            self._reduce(best, lowest)
        return BestEdits(best, lowest, self._queries)

    def _evaluate(self, states: Indices, wanted: Mask) -> Matrix:
        """Infinite where a state is unwanted or breaks a rule. Only valid rows are ever queried."""
        self._tried = np.concatenate([self._tried, self._keys[states].sum(axis=2) * wanted], axis=1)
        row, slot = np.nonzero(wanted)
        originals = self._rows[row]
        edited = self._moves.apply(originals, states[row, slot])
        valid = self._moves.threat.keeps_rules(originals, edited)
        scores = np.full(wanted.shape, np.inf)
        scores[row[valid], slot[valid]] = self._score(edited if valid.all() else edited[valid])
        self._queries += np.bincount(row[valid], minlength=len(wanted))
        return scores

    def _extend(self, beam: Indices, estimates: Matrix, most: int) -> tuple[Indices, Mask]:
        """The untried one-move extensions that promise most, if the moves' gains added up."""
        columns = self._moves.columns
        edited = np.where(beam >= 0, columns[beam], -1)
        free = (edited[:, :, :, None] != columns).all(axis=2) & self._allowed[:, None]
        promise = np.where(free, estimates[:, :, None] + self._gains[:, None], np.inf)
        promise = promise.reshape(len(beam), -1)
        keys = (self._keys[beam].sum(axis=2)[:, :, None] + self._keys[:-1]).reshape(promise.shape)
        repeats = _repeats(np.concatenate([self._tried, keys], axis=1))
        promise[repeats[:, self._tried.shape[1] :]] = np.inf
        picks = np.argsort(promise, axis=1, kind="stable")[:, :most]
        states = np.sort(np.take_along_axis(beam, (picks // len(columns))[:, :, None], 1), axis=2)
        states[:, :, 0] = picks % len(columns)
        return states, np.isfinite(np.take_along_axis(promise, picks, 1))

    def _without_one(
        self, best: Indices, lowest: Matrix, required: Indices
    ) -> tuple[Indices, Matrix]:
        fewer = np.where(np.eye(self._width, dtype=bool), -1, best[:, None])
        lost = np.where(best >= 0, np.take_along_axis(self._gains, best, 1), 0)
        needed = (best >= 0) & (self._moves.columns[best] == required[:, None])
        return fewer, np.where(needed, np.inf, _odds(lowest)[:, None] - lost)

    def _reduce(self, best: Indices, lowest: Matrix) -> None:
        """Take back every edit that the evasion can do without."""
        for _ in range(self._width - 1):
            several = ((best >= 0).sum(axis=1) > 1) & (lowest < self._threshold)
            fewer = np.where(np.eye(self._width, dtype=bool), -1, best[:, None])
            states, scores = _best(fewer, self._evaluate(fewer, several[:, None] & (best >= 0)), 1)
            enough = scores[:, 0] < self._threshold
            best[enough] = states[enough, 0]
            lowest[enough] = scores[enough, 0]


def _best(states: Indices, scores: Matrix, count: int) -> tuple[Indices, Matrix]:
    order = np.argsort(scores, axis=1, kind="stable")[:, :count]
    return np.take_along_axis(states, order[:, :, None], 1), np.take_along_axis(scores, order, 1)


def _repeats(keys: Indices) -> Mask:
    """Where a key has already appeared in its row."""
    order = np.argsort(keys, axis=1, kind="stable")
    ordered = np.take_along_axis(keys, order, 1)
    repeats = np.zeros(keys.shape, bool)
    np.put_along_axis(repeats, order[:, 1:], ordered[:, 1:] == ordered[:, :-1], 1)
    return repeats


def _odds(scores: Matrix) -> Matrix:
    """Effects add up better in log odds. Scores that are no probabilities stay as they are."""
    finite = scores[np.isfinite(scores)]
    if len(finite) and (finite.min() < 0 or finite.max() > 1):
        return scores
    inside = np.clip(scores, 1e-9, 1 - 1e-9)
    return np.where(np.isfinite(scores), np.log(inside / (1 - inside)), np.inf)
