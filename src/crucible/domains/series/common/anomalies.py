"""Anomalies as their excess over a clean stretch, and the rows at which an alarm counts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from crucible.domains.detectors.common import Indices, Matrix
from crucible.domains.series.common.layout import Layout, Score, Stretches


@dataclass(frozen=True)
class Anomalies:
    layout: Layout
    clean: Stretches
    excess: Matrix
    """Over the clean stretch, in spreads: by anomaly, row of the room, and channel."""
    kinds: Sequence[str]

    def take(self, chosen: Sequence[int]) -> "Anomalies":
        kinds = [self.kinds[at] for at in chosen]
        return Anomalies(self.layout, self.clean.take(chosen), self.excess[chosen], kinds)

    def reshaped(self, excess: Matrix) -> "Anomalies":
        return replace(self, excess=excess)

    def stretches(self) -> Stretches:
        values = self.clean.values.copy()
        values[:, self.layout.room_rows] += self.excess * self.layout.spread
        return Stretches(self.clean.times, values)

    def counted_scores(self, score: Score) -> Matrix:
        """An alarm counts during the event, or a window later. Elsewhere it is minus infinity."""
        first, end = extent(self.excess)
        rows = np.arange(self.layout.body)
        in_time = (rows >= first[:, None]) & (rows < end[:, None] + self.layout.window)
        return np.where(in_time, score(self.stretches()), -np.inf)


def extent(excess: Matrix) -> tuple[Indices, Indices]:
    """The first disturbed row of each, and the row after the last."""
    touched = np.asarray((np.abs(excess) > 1e-9).any(axis=-1))
    return touched.argmax(axis=-1), touched.shape[-1] - touched[..., ::-1].argmax(axis=-1)


def duration(excess: Matrix) -> int:
    first, end = extent(excess)
    return int(end - first)
