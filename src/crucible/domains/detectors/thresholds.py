"""Thresholds at a false-positive rate."""

from collections.abc import Sequence

import numpy as np

from crucible.domains.detectors.networks import Matrix


def threshold_for(honest_scores: Matrix, share: float) -> float:
    """The lowest threshold that flags at most this share of them."""
    ordered = np.sort(honest_scores)[::-1]
    first_spared = ordered[min(int(share * len(ordered) + 1e-9), len(ordered) - 1)]
    above = ordered[ordered > first_spared]
    return float(
        (above[-1] + first_spared) / 2
        if len(above)
        else first_spared + 1e-9 * max(1, abs(first_spared))
    )


def shared_thresholds(honest_scores: Sequence[Matrix], rate: float) -> list[float]:
    """Each of several models flags the same share: the most that keeps their union to the rate."""
    for part in np.linspace(1, 1 / len(honest_scores), 11):
        thresholds = [threshold_for(each, rate * part) for each in honest_scores]
        if (np.column_stack(honest_scores) >= thresholds).any(axis=1).mean() <= rate:
            break
    return thresholds


def strongest(scores: Sequence[Matrix], thresholds: Sequence[float]) -> Matrix:
    """One score from several, each shifted so that its threshold falls on the first's."""
    shifts = (thresholds[0] - threshold for threshold in thresholds)
    return np.asarray(np.max([s + shift for s, shift in zip(scores, shifts, strict=True)], axis=0))


def headroom(honest_scores: Matrix, factor: float) -> float:
    """How much higher a threshold must be to flag `factor` times fewer, in an exponential tail."""
    tail_starts = np.quantile(honest_scores, 0.8)
    return float(
        (honest_scores[honest_scores >= tail_starts] - tail_starts).mean() * np.log(factor)
    )
