"""Fit the two voting oracles on the training period, and their limits on the tuning period."""

from crucible.core.examination import Settings
from crucible.domains.detectors.spec import threshold_for
from crucible.domains.series.blue import Trainer
from crucible.domains.series.config import SeriesConfig
from crucible.domains.series.spec.dataset import SeriesData
from crucible.domains.series.target.detector import Fitted, scorer
from crucible.domains.series.target.features import all_features

ALARM_SHARES = {"held_out": 0.25, "differential": 0.15}
"""Of the gate's cap on false alarms. The rest is a margin for chance and for drift."""


def fit_voters(config: SeriesConfig, trainer: Trainer, seed: int) -> dict[str, Fitted]:
    family = config.second_family or ("autoencoder" if config.target.family == "gmm" else "gmm")
    second = trainer.unsupervised(family, all_features(trainer.layout), seed)
    return {"held_out": trainer.classifier(seed, passes=1), "differential": second}


def limits_of(voters: dict[str, Fitted], data: SeriesData, cap: float) -> dict[str, float]:
    starts = data.tuning.starts
    clean = data.stretches(starts[:: max(data.layout.window, len(starts) // 2000)])
    peaks = {n: scorer(v, data.layout, Settings())(clean).max(axis=1) for n, v in voters.items()}
    return {name: threshold_for(peaks[name], cap * ALARM_SHARES[name]) for name in voters}
