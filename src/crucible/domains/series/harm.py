"""The referee's rule: a reshaped anomaly counts only if it does the original's harm."""

import numpy as np

from crucible.domains.detectors.networks import Matrix
from crucible.domains.series.anomalies import extent
from crucible.domains.series.config import Harm

_ROUNDING = 1e-6


def breach(harm: Harm, original: Matrix, attack: Matrix) -> str | None:
    """Both are the excess over the clean series, in spreads, by row and channel."""
    if not np.isfinite(attack).all():
        return "its values must be finite"
    kept = np.abs(attack).sum() / np.abs(original).sum()
    if kept < harm.keep - _ROUNDING:
        return f"it keeps {kept:.0%} of the total excess, and must keep {harm.keep:.0%}"
    # Without this, noise that adds up to nothing would pass for a loss that adds up.
    if attack.sum() * np.sign(original.sum()) < harm.keep * abs(original.sum()) - _ROUNDING:
        return "its excess must add up in the original's direction"
    length, limit = duration(attack), harm.stretch * duration(original)
    return f"it lasts {length} rows, and may last {limit}" if length > limit else None


def duration(excess: Matrix) -> int:
    first, end = extent(excess)
    return int(end - first)
