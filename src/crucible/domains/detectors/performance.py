"""How well a patched detector does its work."""

from typing import Any

from crucible.core.assessment import Performance
from crucible.core.rates import share


def performance_of(
    robust: Any, caught: Any, caught_at_first: Any, max_recall_loss: float
) -> Performance:
    """Each mask is over the positives of one split."""
    loss = caught_at_first.mean() - caught.mean()
    return Performance(
        quality=share(robust),
        label="robust recall",
        more={"clean recall": share(caught)},
        harm=f"it costs {100 * loss:.1f} points of clean recall"
        if loss > max_recall_loss
        else None,
    )
