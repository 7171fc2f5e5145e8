"""A classifier that has seen anomalies, whole and reshaped, in the training period."""

from collections.abc import Sequence

import numpy as np

from crucible.domains.detectors.networks import Matrix, Network, fit_classifier
from crucible.domains.series.anomalies import Anomalies, extent, inject
from crucible.domains.series.config import SeriesConfig
from crucible.domains.series.dataset import Dataset
from crucible.domains.series.detector import Fitted
from crucible.domains.series.features import every_view, features_of
from crucible.domains.series.layout import Stretches
from crucible.domains.series.search import Search, tactics_of

REHEARSED = 200


def rehearse(config: SeriesConfig, data: Dataset, seed: int, bouts: int) -> Fitted:
    """In each bout it learns from fresh anomalies, in the shapes that it noticed least so far."""
    layout, rng, features = data.layout, np.random.default_rng(seed), every_view(data.layout)
    normal, examples = features_of(layout, features, data.tiling(data.training)), []
    network = Network.unfitted("scan", normal)

    def score(stretches: Stretches) -> Matrix:
        return network.score(features_of(layout, features, stretches)).reshape(-1, layout.body)

    for bout in range(bouts):
        clean = data.stretches(rng.choice(data.training.starts, REHEARSED))
        anomalies = inject(layout, clean, config.injected, rng)
        if not bout:
            examples.append(_fullest(data, features, anomalies))
        # A reshaped flat line is next to nothing: learning it would only blur the rest.
        sized = anomalies.take(np.flatnonzero([kind != "flat_line" for kind in anomalies.kinds]))
        tactics = tactics_of(layout)
        lots = np.array_split(rng.permutation(len(sized.kinds)), len(tactics))
        for tactic, chosen in zip(tactics, lots, strict=True):
            if len(chosen):
                tries = Search(layout, config.harm, score, some := sized.take(chosen)).run(
                    tactic.name, rng
                )
                quietest = tries.excess[np.arange(len(chosen)), tries.peaks.argmin(axis=1)]
                examples.append(_fullest(data, features, some._replace(excess=quietest)))
        network = fit_classifier(normal, np.concatenate(examples), seed)
    return Fitted(features=features, network=network)


def _fullest(data: Dataset, features: Sequence[str], anomalies: Anomalies) -> Matrix:
    """The last quarter of each event's rows. At its start there is nothing to see yet."""
    layout, (first, end) = data.layout, extent(anomalies.excess)
    rows = np.arange(layout.body)
    showing = (rows >= (first + 3 * end)[:, None] // 4) & (rows < end[:, None])
    disturbed = layout.disturbed(anomalies.clean, anomalies.excess)
    return np.asarray(features_of(layout, features, disturbed)[showing.ravel()])
