"""Red's search: shapes that carry an anomaly's harm, tried against the detector's own scores."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from crucible.core.attacks import Tactic
from crucible.domains.detectors.networks import Matrix
from crucible.domains.series.anomalies import Anomalies, in_time
from crucible.domains.series.config import Harm
from crucible.domains.series.detector import Score
from crucible.domains.series.harm import duration
from crucible.domains.series.layout import Layout, Stretches
from crucible.domains.series.times import Times

TACTICS = {
    "slow_ramp": "Deliver the same excess gently, over as long as is allowed.",
    "split_bursts": "Split the excess into bursts, with clean rows between them.",
    "seasonal_cover": "Put the excess where the season explains it: on a peak, or in a trough.",
    "spread_channels": "Share the excess among all the channels.",
    "score_guided": "Move the excess, step by step, away from the rows that score high.",
}
PLACES, GUIDED_STEPS = 4, 16


def tactics_of(layout: Layout) -> list[Tactic]:
    impossible = {
        "seasonal_cover": not layout.seasonal,
        "spread_channels": len(layout.channels) < 2,
    }
    return [
        Tactic(name=n, description=text) for n, text in TACTICS.items() if not impossible.get(n)
    ]


class Tries(NamedTuple):
    """By anomaly, and then by shape."""

    variants: list[str]
    excess: Matrix
    peaks: Matrix
    """The highest score at which an alarm would count."""
    queries: int
    """For each anomaly."""


def normalised(weights: Matrix) -> Matrix:
    return np.asarray(weights / weights.sum(axis=(-2, -1), keepdims=True).clip(1e-300))


class Search:
    """It works in weights: the share of the harm that falls on each row and channel."""

    def __init__(self, layout: Layout, harm: Harm, score: Score, anomalies: Anomalies) -> None:
        self._layout, self._score, self._clean = layout, score, anomalies.clean
        excess = anomalies.excess
        self._signs = np.where(excess.sum(axis=(1, 2)) < 0, -1, 1)[:, None, None]
        self._harm = self._signs * harm.keep * np.abs(excess).sum(axis=(1, 2), keepdims=True)
        self._own = (np.abs(excess).sum(axis=1, keepdims=True) > 0).astype(float)
        self._lengths = np.array([harm.stretch * duration(each) for each in excess])[:, None, None]

    def run(self, tactic: str, rng: np.random.Generator) -> Tries:
        if tactic == "score_guided":
            return self._guided(rng)
        shapes = [shape for rows in self._places(rng) for shape in self._shapes(tactic, rows)]
        weights = np.stack([normalised(weights) for _, weights in shapes], axis=1)
        peaks = self._scores(weights).max(axis=2)
        return Tries(
            [name for name, _ in shapes], self._harm[:, None] * weights, peaks, len(shapes)
        )

    def _places(self, rng: np.random.Generator) -> Iterator[Times]:
        """Rows counted from the attack's start, for starts spread over the room."""
        slack = self._layout.room - self._lengths + 1
        for place in range(PLACES):
            starts = ((place + rng.random(slack.shape)) / PLACES * slack).astype(np.int64)
            yield np.arange(self._layout.room)[:, None] - starts

    def _shapes(self, tactic: str, rows: Times) -> Iterator[tuple[str, Matrix]]:
        inside = (rows >= 0) & (rows < self._lengths)
        flat, along = inside * self._own, (rows + 0.5) / self._lengths
        eased = np.minimum(np.minimum(along, 1 - along), 0.2)
        if tactic == "slow_ramp":
            yield from {"level": flat, "eased": flat * eased, "rising": flat * along}.items()
        elif tactic == "split_bursts":
            yield "every other row", flat * (rows % 2 == 0)
            yield "two rows in three", flat * (rows % 3 != 1)
            yield "three bursts", flat * ((along * 8).astype(int) % 3 != 2)
        elif tactic == "spread_channels":
            everywhere = inside * np.ones_like(self._own)
            yield from {
                "all channels": everywhere,
                "all channels, eased": everywhere * eased,
            }.items()
        else:
            usual = self._signs * self._layout.usual(self._room(self._clean).times)
            yield "on the peak", self._filling(-usual, flat)
            yield "in the trough", self._filling(usual, flat)

    def _room(self, stretches: Stretches) -> Stretches:
        rows = slice(self._layout.history, self._layout.history + self._layout.room)
        return Stretches(stretches.times[:, rows], stretches.values[:, rows])

    def _filling(self, ground: Matrix, allowed: Matrix) -> Matrix:
        """As water would: most where the ground is lowest."""
        low = np.full(self._harm.shape, ground.min())
        high = ground.max() + np.abs(self._harm)
        for _ in range(20):
            level = (low + high) / 2
            poured = (allowed * (level - ground).clip(0)).sum(axis=(1, 2), keepdims=True)
            enough = poured >= np.abs(self._harm)
            low, high = np.where(enough, low, level), np.where(enough, level, high)
        return np.asarray(allowed * (high - ground).clip(0))

    def _guided(self, rng: np.random.Generator) -> Tries:
        """Starts where the clean series leaves most headroom, and keeps each step that helps."""
        layout, room, everyone = self._layout, self._room(self._clean), np.arange(len(self._harm))
        residuals = self._signs * (layout.standardised(room.values) - layout.usual(room.times))
        starts = []
        for rows in self._places(rng):
            allowed = ((rows >= 0) & (rows < self._lengths)) * np.ones_like(self._own)
            starts += [normalised(allowed), normalised(self._filling(residuals, allowed))]
        scores = self._scores(weights := np.stack(starts, axis=1))
        best = scores.max(axis=2).argmin(axis=1)
        weights, scores = weights[everyone, best], scores[everyone, best]
        for step in range(GUIDED_STEPS):
            # A row's score comes from it and from the rows before it.
            behind = scores.argmax(axis=1)[:, None, None] - np.arange(layout.room)[:, None]
            reach = np.exp(rng.uniform(0, np.log(2 * layout.window), self._harm.shape))
            blame = np.exp(-np.square(behind / reach)) * (behind >= -(step % 2) * reach)
            strength = rng.uniform(-0.2, 0.7, self._own.shape)
            proposed = normalised(weights * (1 - strength * blame))
            theirs = self._scores(proposed[:, None])[:, 0]
            better = theirs.max(axis=1) < scores.max(axis=1)
            weights[better], scores[better] = proposed[better], theirs[better]
        excess, peaks = (self._harm * weights)[:, None], scores.max(axis=1)[:, None]
        return Tries(["guided"], excess, peaks, len(starts) + GUIDED_STEPS)

    def _scores(self, weights: Matrix) -> Matrix:
        """By anomaly, shape and row; minus infinity where an alarm would not count."""
        layout, scores = self._layout, []
        for shape in weights.swapaxes(0, 1):
            theirs = self._score(layout.disturbed(self._clean, excess := self._harm * shape))
            scores.append(np.where(in_time(layout, excess), theirs, -np.inf))
        return np.stack(scores, axis=1)
