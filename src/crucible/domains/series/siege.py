"""A detector against a lot of anomalies: which it catches, and which it still catches reshaped."""

from typing import NamedTuple

import numpy as np

from crucible.domains.detectors.networks import Matrix
from crucible.domains.series.anomalies import Anomalies, extent, in_time
from crucible.domains.series.config import Harm
from crucible.domains.series.detector import Score
from crucible.domains.series.harm import breach
from crucible.domains.series.layout import Layout, Mask
from crucible.domains.series.search import Search, tactics_of
from crucible.domains.series.times import Times


class Siege(NamedTuple):
    caught: Mask
    delays: Times
    evaded: Mask
    attacks: Matrix
    """The shape with the lowest score, whether or not it evaded."""
    tactics: list[str]
    queries: Times

    @property
    def robust(self) -> Mask:
        return self.caught & ~self.evaded


def besiege(
    layout: Layout, harm: Harm, score: Score, threshold: float, anomalies: Anomalies, seed: int
) -> Siege:
    # An alarm that the clean stretch raises too is no credit to the detector.
    alarms = score(layout.disturbed(anomalies.clean, anomalies.excess)) >= threshold
    alarms &= in_time(layout, anomalies.excess) & (score(anomalies.clean) < threshold)
    caught = np.asarray(alarms.any(axis=1))
    delays = alarms.argmax(axis=1) - extent(anomalies.excess)[0]
    rng, count = np.random.default_rng(seed), len(caught)
    lowest, attacks = np.full(count, np.inf), anomalies.excess.copy()
    tactics, queries = [""] * count, np.zeros(count, np.int64)
    for tactic in tactics_of(layout):
        if not len(standing := np.flatnonzero(caught & (lowest >= threshold))):
            break
        tries = Search(layout, harm, score, anomalies.take(standing)).run(tactic.name, rng)
        queries[standing] += tries.queries
        for at, shapes, peaks in zip(standing, tries.excess, tries.peaks, strict=True):
            shape = shapes[peaks.argmin()]
            if peaks.min() < lowest[at] and not breach(harm, anomalies.excess[at], shape):
                lowest[at], attacks[at], tactics[at] = peaks.min(), shape, tactic.name
    return Siege(caught, delays, lowest < threshold, attacks, tactics, queries)
