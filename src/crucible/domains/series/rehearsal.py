"""A classifier that has seen anomalies, whole and reshaped, in the training period."""

from collections.abc import Sequence

import numpy as np

from crucible.domains.detectors.networks import Matrix, fit_classifier
from crucible.domains.series.anomalies import Anomalies, extent, inject
from crucible.domains.series.config import SeriesConfig
from crucible.domains.series.dataset import Dataset
from crucible.domains.series.detector import Fitted, Score
from crucible.domains.series.features import every_view, features_of
from crucible.domains.series.search import Search, tactics_of

REHEARSED = 300


def rehearse(config: SeriesConfig, data: Dataset, score: Score, seed: int) -> Fitted:
    """Each anomaly is learnt as injected, and in the shape that `score` notices least."""
    layout, rng = data.layout, np.random.default_rng(seed)
    clean = data.stretches(rng.choice(data.training.starts, REHEARSED))
    anomalies, features = inject(layout, clean, config.injected, rng), every_view(layout)
    examples = [_fullest(data, features, anomalies)]
    tactics = tactics_of(layout)
    for tactic, chosen in zip(
        tactics, np.array_split(rng.permutation(REHEARSED), len(tactics)), strict=True
    ):
        tries = Search(layout, config.harm, score, some := anomalies.take(chosen)).run(
            tactic.name, rng
        )
        quietest = tries.excess[np.arange(len(chosen)), tries.peaks.argmin(axis=1)]
        examples.append(_fullest(data, features, some._replace(excess=quietest)))
    normal = features_of(layout, features, data.tiling(data.training))
    return Fitted(features=features, network=fit_classifier(normal, np.concatenate(examples), seed))


def _fullest(data: Dataset, features: Sequence[str], anomalies: Anomalies) -> Matrix:
    """The later half of each event's rows. At its start there is nothing to see yet."""
    layout, (first, end) = data.layout, extent(anomalies.excess)
    rows = np.arange(layout.body)
    showing = (rows >= (first + end)[:, None] // 2) & (rows < end[:, None])
    disturbed = layout.disturbed(anomalies.clean, anomalies.excess)
    return np.asarray(features_of(layout, features, disturbed)[showing.ravel()])
