"""Fresh anomalies, injected into clean stretches."""

from collections.abc import Sequence
from typing import NamedTuple, get_args

import numpy as np

from crucible.core.errors import InputError
from crucible.domains.detectors.networks import Matrix
from crucible.domains.series.config import Injected, Kind
from crucible.domains.series.layout import Layout, Mask, Stretches
from crucible.domains.series.times import Times


class Anomalies(NamedTuple):
    clean: Stretches
    excess: Matrix
    """Over the clean stretch, in spreads: by anomaly, row of the room, and channel."""
    kinds: Sequence[str]

    def take(self, chosen: Times) -> "Anomalies":
        return Anomalies(
            self.clean.take(chosen), self.excess[chosen], [self.kinds[at] for at in chosen]
        )


def kinds_for(layout: Layout, wanted: Injected) -> tuple[Kind, ...]:
    kinds = wanted.kinds or get_args(Kind)
    if kinds := tuple(k for k in kinds if layout.seasonal or k != "broken_seasonality"):
        return kinds
    raise InputError("injected.kinds has only broken_seasonality, but no season: set data.season.")


def inject(
    layout: Layout, clean: Stretches, wanted: Injected, rng: np.random.Generator
) -> Anomalies:
    """One into each stretch, of each kind in turn."""
    kinds, chosen = kinds_for(layout, wanted), []
    excess = np.zeros((len(clean.times), layout.room, len(layout.channels)))
    for at, (times, values) in enumerate(zip(*clean, strict=True)):
        kind, channel = kinds[at % len(kinds)], int(rng.integers(len(layout.channels)))
        length = _length(kind, layout.window, rng)
        onset = int(rng.integers(layout.room - length + 1))
        rows = slice(layout.history + onset, layout.history + onset + length)
        levels = layout.standardised(values)[:, channel]
        size = rng.uniform(*wanted.size) * rng.choice([-1, 1])
        match kind:
            case "spike":
                added = np.full(length, 2 * size)
            case "level_shift":
                added = np.full(length, size)
            case "drift":
                added = size * np.arange(1, length + 1) / length
            case "flat_line":
                added = levels[rows.start - 1] - levels[rows]
            case "broken_seasonality":  # the season's own shape, upside down
                added = -2 * layout.usual(times[rows])[:, channel]
        if np.abs(added).sum() < 1e-6:  # it was flat already
            kind, added = "level_shift", np.full(length, size)
        excess[at, onset : onset + length, channel] = added
        chosen.append(kind)
    return Anomalies(clean, excess, chosen)


def _length(kind: Kind, window: int, rng: np.random.Generator) -> int:
    if kind == "spike":
        return int(rng.integers(1, max(1, window // 4) + 1))
    return int(rng.integers(window // 2, window + 1)) if kind == "level_shift" else window


def extent(excess: Matrix) -> tuple[Times, Times]:
    """The first disturbed row of each, and the row after the last."""
    touched = np.asarray((np.abs(excess) > 1e-9).any(axis=-1))
    return touched.argmax(axis=-1), touched.shape[-1] - touched[..., ::-1].argmax(axis=-1)


def in_time(layout: Layout, excess: Matrix) -> Mask:
    """The rows of a body at which an alarm counts: the event's own, and one window more."""
    (first, end), rows = extent(excess), np.arange(layout.body)
    return (rows >= first[..., None]) & (rows < end[..., None] + layout.window)
